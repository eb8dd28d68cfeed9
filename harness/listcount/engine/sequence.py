"""Following one reply, a token at a time, until its answer is certain."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from listcount.edits import Edit
from listcount.engine.drafter import Drafter
from listcount.protocol.parsing import Progress, Reader, Reading

if TYPE_CHECKING:
    from listcount.engine.capture import Stream
    from listcount.engine.chat_format import ChatFormat


@dataclass(eq=False)
class Sequence:
    """One prompt's reply, a token at a time. Every decoding path stops by this rule."""

    chat_format: "ChatFormat"
    index: int
    prompt: list[int]
    resumed: bool = False
    brief: bool = False  # no larger budget, whatever the reply looks like: an edit can set a model babbling
    one_token: bool = False
    edit: Edit | None = None
    vector: NDArray[np.float32] | None = None  # what the edit pushes by
    expected: list[int] = field(default_factory=list)  # a guess at the whole reply, to draft from
    penalty: float = 1  # on repeated tokens
    streams: tuple["Stream", ...] = ()  # those to capture
    drafter: Drafter = field(default_factory=Drafter, repr=False)  # shared by the sequences that are decoded together

    tokens: list[int] = field(default_factory=list)
    text: str = ""
    reading: Reading = field(default=Reading(final=False))
    earned: set[str] = field(default_factory=set)  # the budgets that its looks have given it so far
    cut: bool = False  # it was stopped by its budget
    done: bool = False
    answer_at: int | None = None  # the token that holds the answer's first digit
    states: Tensor | None = None  # [stream, layer, hidden] at the answer position, if captured

    @property
    def answer(self) -> int | None:
        return self.reading.answer

    @property
    def truncated(self) -> bool:
        return self.cut and self.answer is None

    @property
    def position(self) -> int | None:
        """The answer position, as the token that it predicts: the first, or after reasoning the integer's."""
        return self.answer_at if self.reading.reasoned else 0

    @property
    def prompt_edit(self) -> str:
        """The edit that reaches the prompt before its last token, if any."""
        return self.edit.key if self.edit and self.edit.everywhere else ""

    @property
    def budgets(self) -> list[str]:
        """The names of those that apply to it. It gets the largest."""
        return sorted({self.chat_format.least_budget, *self.earned})

    def reply(self) -> dict[str, Any]:
        """What a record keeps of any reply."""
        read = {"text": self.text, "answer": self.answer, "truncated": self.truncated, "form": self.reading.form}
        return read | {"budgets": self.budgets, "used": len(self.tokens), "cut": self.cut}

    def tokenized(self, items: str) -> dict[str, Any]:
        """What a record keeps of the tokens: those of the prompt's list, and the sequence's own."""
        own = {"tokens": self.tokens, "answer_at": self.answer_at, "position": self.position}
        return {"item_tokens": self.chat_format.count_tokens(f" {items}"), **own}

    def push(self, token: int) -> None:
        chat_format, closing = self.chat_format, self.reading.awaits
        self.tokens.append(token)
        if self.one_token:
            self.done = True
            return
        # Within reasoning, a template's end-of-turn token may only end a section of it.
        ended = token in (chat_format.end_ids if closing else chat_format.turn_ends)
        # Only the tail of reasoning is decoded, so that a long sequence is not quadratic.
        if (
            closing
            and not ended
            and not self._spent
            and closing not in chat_format.decode(self.tokens[-len(closing) :])
        ):
            return
        self.text = chat_format.decode(self.tokens[:-1] if ended else self.tokens)
        self._read("ended" if ended else "going")
        if not self.reading.final and self._spent:
            self.cut = True
            self._read("cut")
        self.done = self.reading.final

    @property
    def _spent(self) -> bool:
        return len(self.tokens) >= max(self.chat_format.budgets[name] for name in self.budgets)

    def _read(self, progress: Progress) -> None:
        reader, before, position = self.chat_format.reader, self.reading, self.position
        self.reading = (Reader() if self.resumed else reader).read(self.text, progress)
        if not self.brief and not self.reading.final and self.reading.budget != "budget":
            self.earned.add(self.reading.budget)
        if (at := self.reading.at) != before.at:
            ends = range(1, len(self.tokens) + 1)
            self.answer_at = (
                None
                if at is None
                else bisect_right(ends, at, key=lambda end: len(self.chat_format.decode(self.tokens[:end])))
            )
        if self.position != position:
            self.states = None
