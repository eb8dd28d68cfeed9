"""Between text and tokens: rendering a prompt, and following a turn until its answer is complete."""

import datetime
import re
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from transformers.utils import chat_template_utils

from listcount.edits import Edit
from listcount.model import Model
from listcount.prompts.protocol import Decoding, Enumeration
from listcount.prompts.reading import THINK_CLOSE, THINK_OPEN, first_integer, read_answer, reasons


class Codec:
    """A tokenizer, with the way in which its model is prompted and stopped."""

    def __init__(
        self,
        tokenizer: Any,
        model: Model,
        decoding: Decoding,
        end_ids: list[int],
        enumeration: Enumeration | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.decoding = decoding
        self.end_ids = set(end_ids)
        self.chat = model.chat and tokenizer.chat_template is not None
        self.opened = model.reasoning or self.render([""])[0].rstrip().endswith(THINK_OPEN)
        added = tokenizer.added_tokens_decoder
        may_reason = self.opened or THINK_CLOSE in f"{tokenizer.chat_template}{[*map(str, added.values())]}"
        self.marker = enumeration.marker if enumeration else None
        self.budget = (enumeration or decoding).budget
        self.longest_turn = max(self.budget, decoding.reasoning_budget if may_reason else 0)
        # Special tokens are not text, and some have digits in their names (<unused12>).
        self.hidden = self.end_ids | {
            id_ for id_, token in added.items() if token.special and str(token) not in (THINK_OPEN, THINK_CLOSE)
        }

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
        shown = [token for token in tokens if token not in self.hidden]
        return str(self.tokenizer.decode(shown, clean_up_tokenization_spaces=False))

    def spell(self, number: int, like: list[int] | None = None) -> list[int]:
        """The tokens of a number, with any space that the last of `like` puts before its first digit."""
        piece = self.decode(like)[len(self.decode(like[:-1])) :] if like else ""
        lead = re.split(r"\d", piece)[0]
        # After an anchor, as some tokenizers treat the start of a text specially.
        anchor, whole = (self.tokenizer.encode(text, add_special_tokens=False) for text in ("x", f"x{lead}{number}"))
        return list(whole[len(anchor) :])

    def turns(self, prompts: list[str]) -> list["Turn"]:
        return [Turn(self, index, tokens, self.opened) for index, tokens in enumerate(self.encode(prompts))]

    def resumed(self, contexts: list[list[int]]) -> list["Turn"]:
        """Turns that go on from an answer position, so past any reasoning."""
        return [Turn(self, index, tokens) for index, tokens in enumerate(contexts)]


@dataclass(eq=False)
class Turn:
    """One prompt's reply, a token at a time. Both decoding paths stop by this rule."""

    codec: Codec
    index: int
    prompt: list[int]
    opened: bool = False  # the prompt leaves it reasoning
    one_token: bool = False
    edit: Edit | None = None
    vector: NDArray[np.float32] | None = None  # what the edit pushes by

    tokens: list[int] = field(default_factory=list)
    text: str = ""
    answer: int | None = None
    truncated: bool = False
    done: bool = False
    reasoned: bool = False
    thinking: bool = False
    answer_at: int | None = None  # the token that holds the answer's first digit
    states: Tensor | None = None  # [stream, layer, hidden] at the answer position, if watched

    @property
    def position(self) -> int | None:
        """The answer position, as the token that it predicts: the first, or after reasoning the integer's."""
        return self.answer_at if self.reasoned else 0

    def tokenized(self, items: str) -> dict[str, Any]:
        """What a record keeps of the tokens: those of the prompt's list, and the turn's own."""
        own = {"tokens": self.tokens, "answer_at": self.answer_at, "position": self.position}
        return {"item_tokens": self.codec.count_tokens(f" {items}"), **own}

    def push(self, token: int) -> None:
        codec, opened = self.codec, self.opened
        self.tokens.append(token)
        if self.one_token:
            self.done = True
            return
        ended = token in codec.end_ids
        # Inside reasoning only the tail is decoded, so that a long turn is not quadratic.
        if self.thinking and not ended and len(self.tokens) < codec.longest_turn:
            self.thinking = THINK_CLOSE not in codec.decode(self.tokens[-len(THINK_CLOSE) :])
            if self.thinking:
                return
        self.text = codec.decode(self.tokens)
        self.reasoned = reasons(self.text, opened)
        self.thinking = self.reasoned and THINK_CLOSE not in self.text
        if self.answer_at is None and first_integer(self.text, opened, True, codec.marker):
            self.answer_at = len(self.tokens) - 1
        if ended or first_integer(self.text, opened, ended, codec.marker):
            self.answer, self.done = read_answer(self.text, opened, ended, codec.marker), True
        elif len(self.tokens) >= (codec.longest_turn if self.reasoned else codec.budget):
            self.truncated = self.done = True
        if self.position is None:
            self.states = None
