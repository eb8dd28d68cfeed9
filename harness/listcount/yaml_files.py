"""Reading the YAML files that users edit, with errors that name the place."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from listcount.errors import InputError, one_line, suggest

LARGEST_YAML = 250_000  # bytes; also characters, once every alias is written out
DEEPEST_YAML = 32


def _no_yes_or_no(value: object) -> object:
    return str(value) if isinstance(value, bool) else value  # or YAML's `yes` would pass as 1


Number = Annotated[float, BeforeValidator(_no_yes_or_no)]
Whole = Annotated[int, BeforeValidator(_no_yes_or_no)]
Share = Annotated[Number, Field(ge=0, le=1)]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        """Measures the document first: a few lines of aliases can stand for billions of values, or for a loop."""
        size, pending = 0, [(node, 0)]
        while pending:
            current, depth = pending.pop()
            size += 1 + len(current.value)
            if size > LARGEST_YAML:
                raise yaml.YAMLError(f"with its aliases written out, it has over {LARGEST_YAML:,} characters")
            if depth > DEEPEST_YAML:
                raise RecursionError
            if isinstance(current, yaml.CollectionNode):
                inside = chain.from_iterable(current.value) if isinstance(current, yaml.MappingNode) else current.value
                pending += [(child, depth + 1) for child in inside]
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML lets a repeated key replace the first in silence."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} appears twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_at_most(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if len(content) > limit:
        raise InputError(f"{path} is too large: the limit is {limit:,} bytes. Is it the right file?")
    return content


def read_yaml(path: Path) -> Any:
    content = read_at_most(path, LARGEST_YAML)
    try:
        return yaml.load(content, _Loader)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply: the limit is {DEEPEST_YAML} levels.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}.") from None
    except Exception as error:  # not UTF-8, an impossible date, or a value that does not suit its !!tag
        raise InputError(f"{path}: {one_line(error)}.") from None


def merged(base: Any, changes: Any) -> Any:
    """One document laid over another, key by key."""
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: merged(base.get(key), value) for key, value in changes.items()}
    return changes


@contextmanager
def validating(path: Path, reserved: tuple[str, ...] = ()) -> Iterator[None]:
    """Turns a schema's complaint into one message. `reserved` is the fixed key at each level of free names."""
    try:
        yield
    except ValidationError as error:
        # A mistyped key is also a missing one; the typo is the better lead.
        first = min(error.errors(), key=lambda complaint: complaint["type"] == "missing")
        kind, place = first["type"], [str(key) for key in first["loc"]]
        # A mistyped reserved key is taken for a free name, and fails further in.
        for depth, (key, meant) in enumerate(zip(place[:-1], reserved, strict=False)):
            if key != meant and get_close_matches(key.lower(), [meant], cutoff=0.75):
                kind, place = "extra_forbidden", place[: depth + 1]
        if kind == "extra_forbidden":
            keys = {key for schema in Strict.__subclasses__() for key in schema.model_fields}
            problem = f"unknown key. {suggest(place[-1], keys - {place[-1]})}"
        elif kind == "model_type":
            given = reprlib.repr(first["input"])
            problem = f"expected a mapping of keys, not {given:.40}. Is a key mistyped or badly indented?"
        else:
            problem = f"{first['msg'].removeprefix('Value error, ')}."
        raise InputError(f"{path}: {'.'.join(place) or 'the file'}: {problem}") from None
