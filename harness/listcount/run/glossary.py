"""Plain words for claims, measures and mode classes, from claims/glossary.yaml."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from listcount.analysis.modes import Modes
from listcount.paths import CLAIMS
from listcount.verdicts.result import Heading
from listcount.yaml_files import read_yaml


@dataclass(frozen=True)
class Term:
    name: str
    definition: str = ""
    sides: tuple[str, ...] = ()  # of a difference: what it is the difference of
    key: str = ""  # which of several estimates under one measure

    @property
    def label(self) -> str:
        return f"{self.name} ({self.key})" if self.key else self.name


@cache
def entries() -> dict[str, dict[str, Any]]:
    return dict(read_yaml(CLAIMS / "glossary.yaml"))


def title(claim: Heading) -> str:
    """A user's own claim goes by its docstring, or else by its id."""
    return str(entries()["claims"].get(claim.id, {}).get("title") or claim.statement.rstrip(".") or claim.id)


def measure(claim: str, name: str) -> Term:
    """`name` may have a key, as in lead[qwen_32b]. A user's own measure goes by its name."""
    base, _, key = name.removesuffix("]").partition("[")
    if base == "title" or not (entry := entries()["claims"].get(claim, {}).get(base)):
        return Term((base[:1].upper() + base[1:]).replace("_", " "), key=key)
    plain, definition, *sides = entry.split(" | ")
    return Term(plain, definition, tuple(side.format(key=key) for side in sides), key)


def mode_class(name: str, modes: Modes) -> Term:
    return Term(*entries()["classes"][name].format(**dict(modes)).split(" | "))


def ask(name: str) -> str:
    return str(entries()["asks"].get(name, name))


def listed(names: Iterable[str], most: int | None = None, noun: str = "models") -> str:
    """Such as "a, b and c"; or "7 models", if there are more than `most`."""
    *others, last = distinct = list(dict.fromkeys(names))
    if most and len(distinct) > most:
        return f"{len(distinct)} {noun}"
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
