"""Reading the shipped protocol, a user's changes to it, and the word pools."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from listcount import shipped
from listcount.declare import Prompts
from listcount.errors import InputError, suggest
from listcount.protocol.prompts import PromptSet
from listcount.protocol.schema import PAPER_SIZE, Lengths, Protocol, Wording
from listcount.protocol.variations import Alternative, Variation
from listcount.yaml_files import Strict, merged, read_yaml, validating

MOST_ITEMS, LONGEST_ITEM = 100_000, 40
NUMBER_WORDS = frozenset(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "  # noqa: SIM905
    "seventeen eighteen nineteen twenty thirty forty fifty hundred thousand dozen".split()
)
POOLS = ("pools", "second_pools")


class Choice(Strict):
    item: str
    basis: Literal["stated", "derived", "assumed"]
    choice: str
    keys: list[str]
    behind: list[str] = Field(default_factory=list)  # the evidence or the claims that rest on it; all, if none is named
    served: str | None = None  # what is known in its place for a served model
    alternatives: list[Alternative] = Field(default_factory=list)
    changed: list[str] = Field(default_factory=list)  # the keys that differ from the shipped protocol

    def as_run(self, served: list[bool], size: int, auto: bool = False) -> "Choice":
        """`served` says for each model of a run whether it is. A number in braces is one that scales with the size."""
        scaled = re.sub(
            r"{(\d+)}", lambda paper: f"{int(paper[1]) * size // PAPER_SIZE:,}{' or more' * auto}", self.choice
        )
        if self.served and any(served):
            scaled = self.served if all(served) else f"{scaled} {self.served}"
        return self.model_copy(update={"choice": scaled})


def read_protocol(folder: Path, changes: Path | None = None) -> Protocol:
    """The protocol in a folder, with any keys of a user's file laid over it."""
    path = folder / "protocol.yaml"
    settings = _anchored(read_yaml(path), path)
    if changes:
        own = _anchored(read_yaml(changes) or {}, changes)
        for kind in POOLS:
            for name in own.get(kind, {}).keys() - settings[kind].keys():
                raise InputError(f"{changes}: {kind}.{name}: unknown key. {suggest(str(name), settings[kind])}")
        for name, corpus in own.get("corpora", {}).items():
            if "source" in corpus and name in settings["corpora"]:  # a subset belongs to its source
                settings["corpora"][name].pop("subset", None)
        settings = merged(settings, own)
    with validating(changes or path):
        protocol = Protocol.model_validate(settings | {kind: {} for kind in POOLS})
    fewest = protocol.longest  # no item is repeated within a list
    pools = {kind: {name: read_pool(file, fewest) for name, file in settings[kind].items()} for kind in POOLS}
    for name, second in pools["second_pools"].items():
        # The audit needs other words, so any that a user's first pool has taken are left out.
        taken = {item.casefold() for item in pools["pools"][name]}
        second[:] = [item for item in second if item.casefold() not in taken]
        if len(second) < fewest:
            raise InputError(
                f"{changes}: second_pools.{name} has only {len(second)} items that are not in pools.{name}. "
                f"Give it a file with at least {fewest} others."
            )
    return protocol.model_copy(update=pools)


def _anchored(settings: Any, path: Path) -> dict[str, Any]:
    """The settings, with each file name taken as relative to the file that gives it."""

    def mapping(value: Any, place: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise InputError(f"{path}: {place}: expected a mapping of keys, not {value!r:.40}.")
        return value

    for kind in POOLS:
        for name, file in mapping(mapping(settings, "the file").get(kind, {}), kind).items():
            settings[kind][name] = path.parent / Path(str(file)).expanduser()
    for name, corpus in mapping(settings.get("corpora", {}), "corpora").items():
        source = str(mapping(corpus, f"corpora.{name}").get("source", ""))
        local = path.parent / Path(source).expanduser()
        # What is not owner/name cannot be on the Hub, so it is a path even if nothing is there.
        if source and (local.exists() or source.count("/") != 1 or source[0] in "./~"):
            corpus["source"] = str(local.resolve())
    return dict(settings)


def read_prompt_set(name: str, prompts: Prompts, folder: Path, protocol: Protocol) -> PromptSet:
    """`folder` is that of the claim which brings it."""
    try:
        wording = TypeAdapter(Wording).validate_python(dict(protocol.asks).get(prompts.ask, prompts.ask))
        lengths = TypeAdapter(Lengths).validate_python(list(prompts.lengths or protocol.lengths))
    except ValidationError as error:
        raise InputError(f"The prompts of {name}: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
    if not prompts.separator or any(map(str.isalnum, prompts.separator)):
        raise InputError(f"The prompts of {name}: the separator must be spaces or punctuation.")
    file = folder / Path(prompts.pool).expanduser()
    if not (pool := protocol.pools.get(str(prompts.pool))) and not file.suffix and not file.exists():
        raise InputError(
            f"The prompts of {name}: there is no pool {prompts.pool}. {suggest(file.name, protocol.pools)}"
        )
    if len(items := pool or read_pool(file, fewest=max(lengths))) < max(lengths):
        raise InputError(
            f"The prompts of {name}: the pool {prompts.pool} has fewer items than a list of {max(lengths)}."
        )
    return PromptSet(name, wording, file.stem, tuple(items), prompts.separator, tuple(lengths))


def read_pool(path: Path, fewest: int = 1) -> list[str]:
    """One item a line. Blank lines and the space around an item do not count."""
    try:
        if path.stat().st_size > MOST_ITEMS * LONGEST_ITEM:
            raise InputError(f"{path} is too large: a pool has at most {MOST_ITEMS:,} items.")
        lines = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig")).split("\n")
    except OSError as error:
        raise InputError(f"The pool {path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"The pool {path} is not UTF-8 text. Save it as UTF-8.") from None
    seen: dict[str, tuple[int, str]] = {}
    for number, item in enumerate(map(str.strip, lines), start=1):
        if fault := item and _fault(item, seen):
            raise InputError(f"{path}, line {number}: {item[:LONGEST_ITEM]!r} {fault}.")
        if item:
            seen[item.casefold()] = number, item
    if not fewest <= len(seen) <= MOST_ITEMS:
        needed = f"{fewest} to {MOST_ITEMS:,}"
        raise InputError(f"{path}, line {len(lines)}: the pool ends with {len(seen)} items, and needs {needed}.")
    return [item for _, item in seen.values()]


def _fault(item: str, seen: dict[str, tuple[int, str]]) -> str | None:
    if any(letter.isdigit() for letter in item):
        return "holds a digit"
    if item.casefold() in NUMBER_WORDS:
        return "is a number word"
    if len(item.split()) > 1:
        return "holds a space; give one item a line"
    if odd := [letter for letter in item if unicodedata.category(letter)[0] not in "LM" and letter not in "-'’"]:
        return f"holds {odd[0]!r}, which is no letter"
    if len(item) > LONGEST_ITEM:
        return f"is longer than {LONGEST_ITEM} letters"
    return f"repeats line {seen[item.casefold()][0]}" if item.casefold() in seen else None


def read_choices(folder: Path, protocol: Protocol) -> list[Choice]:
    """The choices behind the shipped protocol, each marked with what this protocol changes."""
    changed, path = shipped.changes("protocol", protocol), folder / "choices.yaml"
    with validating(path):
        choices = TypeAdapter(list[Choice]).validate_python(read_yaml(path))

    def its_own(choice: Choice) -> list[str]:
        return [key for key in changed if f"{key}.".startswith(tuple(f"{own}." for own in choice.keys))]

    return [choice.model_copy(update={"changed": its_own(choice)}) for choice in choices]


def read_variations(folder: Path, protocol: Protocol, experiments: Collection[str]) -> list[Variation]:
    """Each alternative in choices.yaml, applied to this protocol."""
    path, found = folder / "choices.yaml", {}
    for alternative in (each for choice in read_choices(folder, protocol) for each in choice.alternatives):
        for name in {*alternative.behind, *alternative.not_for} - {*experiments}:
            raise InputError(f"{path}: {alternative.name}: there is no evidence {name}. {suggest(name, experiments)}")
        if alternative.name in found:
            raise InputError(f"{path}: two alternatives are called {alternative.name}.")
        with validating(path):
            found[alternative.name] = variation = alternative.of(protocol)
        if variation.protocol and variation.protocol.decoding != protocol.decoding:
            raise InputError(
                f"{path}: {alternative.name}: `decoding` is part of a model's key, so it cannot be varied."
            )
    return list(found.values())
