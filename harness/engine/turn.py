"""Between text and tokens: rendering a prompt, and following a turn until its answer is complete."""

import datetime
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import numpy as np
from jinja2 import TemplateError
from numpy.typing import NDArray
from torch import Tensor
from transformers.utils import chat_template_utils

from listcount.edits import Edit
from listcount.model import Model
from listcount.prompts.protocol import Protocol
from listcount.prompts.reading import MARKER, Progress, Reader, Reading, opening_marker

# Checks the fast path, and fingerprints the tokenizer in the store: a change orphans stored evidence.
SAMPLE = "How many items are there? Items: [apple Löffel 苹果 qzkvwjx 11]"


class Codec:
    """A tokenizer, with the way in which its model is prompted and stopped."""

    def __init__(
        self,
        tokenizer: Any,
        model: Model,
        protocol: Protocol,
        end_ids: list[int],
        plain: bool = False,
        enumerating: bool = False,
    ) -> None:
        self.tokenizer, self.protocol, self.decoding = tokenizer, protocol, protocol.decoding
        self.budgets, self.least_budget = protocol.budgets, "counting_budget" if enumerating else "budget"
        self.chat = model.chat and not plain and tokenizer.chat_template is not None
        opening = opening_marker(self.render([""])[0]) if self.chat else ""
        self.reader = Reader.of(
            not plain and model.reasoning, opening, protocol.enumeration.marker if enumerating else None
        )
        special = {id_: str(token) for id_, token in tokenizer.added_tokens_decoder.items() if token.special}
        self.end_ids = {*end_ids, tokenizer.eos_token_id} - {None}
        self.turn_ends = self.end_ids | self._template_ends(special)
        # Special tokens stay in the text, where the reader must be able to tell them from words.
        markers = "".join(marker for pair in self.reader.markers for marker in pair)
        self.disguised = [name for name in special.values() if not MARKER.fullmatch(name) and name not in markers]

    def _template_ends(self, special: dict[int, str]) -> set[int]:
        """The token that the template puts after a reply, which a checkpoint's settings may not list."""
        exchange = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "REPLY"}]
        try:
            after = (
                self.tokenizer.apply_chat_template(exchange, tokenize=False).partition("REPLY")[2] if self.chat else ""
            )
        except TemplateError:  # it takes no replies
            return set()
        return {id_ for id_, name in special.items() if name.strip() and after.lstrip().startswith(name)}

    @property
    def facts(self) -> dict[str, Any]:
        """Its part of a manifest."""
        return {
            "plain_prompt": not self.chat,
            "reads_date": self.chat and "strftime_now" in str(self.tokenizer.chat_template),
            "sample_text": self.render([SAMPLE])[0],
            "sample_tokens": self.encode([SAMPLE])[0],
        }

    @property
    def usual_budget(self) -> int:
        """How long a reply is likely to get at most."""
        reasons = self.reader.read("", "going").reasoned
        return max(self.budgets[self.least_budget], self.budgets["reasoning_budget"] * reasons)

    def render(self, prompts: list[str]) -> list[str]:
        if not self.chat:
            return [prompt + self.decoding.plain_suffix for prompt in prompts]
        turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
        # Some templates insert today's date, and transformers has no argument to set it.
        with mock.patch.object(chat_template_utils, "datetime") as clock:
            clock.now.return_value = datetime.datetime.combine(self.decoding.date, datetime.time())
            return list(self.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True))

    def encode(self, prompts: list[str]) -> list[list[int]]:
        # A chat template writes its own BOS.
        return list(self.tokenizer(self.render(prompts), add_special_tokens=not self.chat)["input_ids"])

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: list[int]) -> str:
        text = str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))
        for name in self.disguised:
            text = text.replace(name, f"<|token_{re.sub(r'[<>◁▷ ]', '', name).strip()[:40]}|>")
        return text

    def spell(self, number: int, like: list[int] | None = None) -> list[int]:
        """The tokens of a number, with any space that the last of `like` puts before its first digit."""
        piece = self.decode(like)[len(self.decode(like[:-1])) :] if like else ""
        lead = re.split(r"\d", piece)[0]
        # After an anchor, as some tokenizers treat the start of a text specially.
        anchor, whole = (self.tokenizer.encode(text, add_special_tokens=False) for text in ("x", f"x{lead}{number}"))
        return list(whole[len(anchor) :])

    def turns(self, prompts: list[str]) -> list["Turn"]:
        return [Turn(self, index, tokens) for index, tokens in enumerate(self.encode(prompts))]

    def resumed(self, contexts: list[list[int]]) -> list["Turn"]:
        """Turns that go on from an answer position, so past any reasoning."""
        return [Turn(self, index, tokens, resumed=True) for index, tokens in enumerate(contexts)]


@dataclass(eq=False)
class Turn:
    """One prompt's reply, a token at a time. Both decoding paths stop by this rule."""

    codec: Codec
    index: int
    prompt: list[int]
    resumed: bool = False
    brief: bool = False  # no larger budget, whatever the reply looks like: an edit can set a model babbling
    one_token: bool = False
    edit: Edit | None = None
    vector: NDArray[np.float32] | None = None  # what the edit pushes by

    tokens: list[int] = field(default_factory=list)
    text: str = ""
    reading: Reading = field(default=Reading(final=False))
    earned: set[str] = field(default_factory=set)  # the budgets that its looks have given it so far
    cut: bool = False  # it was stopped by its budget
    done: bool = False
    answer_at: int | None = None  # the token that holds the answer's first digit
    states: Tensor | None = None  # [stream, layer, hidden] at the answer position, if watched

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
    def budgets(self) -> list[str]:
        """The names of those that apply to it. It gets the largest."""
        return sorted({self.codec.least_budget, *self.earned})

    def reply(self) -> dict[str, Any]:
        """What a record keeps of any reply."""
        read = {"text": self.text, "answer": self.answer, "truncated": self.truncated, "form": self.reading.form}
        return read | {"budgets": self.budgets, "used": len(self.tokens), "cut": self.cut}

    def tokenized(self, items: str) -> dict[str, Any]:
        """What a record keeps of the tokens: those of the prompt's list, and the turn's own."""
        own = {"tokens": self.tokens, "answer_at": self.answer_at, "position": self.position}
        return {"item_tokens": self.codec.count_tokens(f" {items}"), **own}

    def push(self, token: int) -> None:
        codec, closing = self.codec, self.reading.awaits
        self.tokens.append(token)
        if self.one_token:
            self.done = True
            return
        # Within reasoning, a template's end-of-turn token may only end a section of it.
        ended = token in (codec.end_ids if closing else codec.turn_ends)
        # Only the tail of reasoning is decoded, so that a long turn is not quadratic.
        if closing and not ended and not self._spent and closing not in codec.decode(self.tokens[-len(closing) :]):
            return
        self.text = codec.decode(self.tokens[:-1] if ended else self.tokens)
        self._read("ended" if ended else "going")
        if not self.reading.final and self._spent:
            self.cut = True
            self._read("cut")
        self.done = self.reading.final

    @property
    def _spent(self) -> bool:
        return len(self.tokens) >= max(self.codec.budgets[name] for name in self.budgets)

    def _read(self, progress: Progress) -> None:
        reader, before, position = self.codec.reader, self.reading, self.position
        self.reading = (Reader() if self.resumed else reader).read(self.text, progress)
        if not self.brief and not self.reading.final and self.reading.budget != "budget":
            self.earned.add(self.reading.budget)
        if (at := self.reading.at) != before.at:
            ends = range(1, len(self.tokens) + 1)
            self.answer_at = (
                None
                if at is None
                else bisect_right(ends, at, key=lambda end: len(self.codec.decode(self.tokens[:end])))
            )
        if self.position != position:
            self.states = None
