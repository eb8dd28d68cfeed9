"""What an experiment may ask of any model, local or served."""

from collections.abc import Iterator
from typing import Any, Protocol

from listcount.architectures import Lacks


class Reply(Protocol):
    @property
    def index(self) -> int:
        """The place of its prompt among those asked."""

    def reply(self) -> dict[str, Any]:
        """What a record keeps of its text and its reading."""

    def tokenized(self, items: str) -> dict[str, Any]:
        """What a record keeps of its tokens, and of those of the prompt's list."""


class Backend(Protocol):
    """Every backend can answer. An engine.Engine also captures, edits and looks inside, unless it lacks that."""

    @property
    def lacks(self) -> Lacks:
        """The capabilities that it has not got."""

    @property
    def failure(self) -> str | None:
        """What went wrong, if it lacks them through a fault and not by its build."""

    @property
    def facts(self) -> dict[str, Any]:
        """Its part of a manifest."""

    def answer(self, prompts: list[str], plain: bool = False, enumerating: bool = False) -> Iterator[Reply]:
        """The greedy reply to each prompt, in the order of finishing."""
