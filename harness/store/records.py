"""What the store knows about a model."""

import json
from typing import Any

from pydantic import BaseModel

from listcount.model import Model, Precision
from listcount.prompts.protocol import Decoding
from listcount.prompts.reading import STOP_RULE
from listcount.store.files import digest


class Variant(BaseModel, frozen=True):
    """All that can change an answer, but for the prompt."""

    weights: str  # a Hub commit or a folder's content hash; either covers the tokenizer and template
    precision: Precision | None  # None for a served model, whose `weights` only say where it was served
    chat: bool
    reasoning: bool
    remote_code: bool
    decoding: Decoding
    stop_rule: int

    @classmethod
    def of(cls, model: Model, weights: str, precision: Precision | None, decoding: Decoding) -> "Variant":
        return cls(
            weights=weights,
            precision=precision,
            chat=model.chat,
            reasoning=model.reasoning,
            remote_code=model.trust_remote_code,
            decoding=decoding,
            stop_rule=STOP_RULE,
        )

    @property
    def key(self) -> str:
        return digest(json.dumps(self.model_dump(mode="json"), sort_keys=True).encode())


class Manifest(BaseModel, frozen=True):
    """What a reader needs in place of the weights and tokenizer. One for each set-up that wrote evidence."""

    variant: Variant
    source: str
    revision: str
    endpoint: str | None = None
    architecture: str
    fallback: str | None  # why the fast path was not used
    layers: int = 0  # 0 with a fallback
    post_norm: bool = False
    own_settings: dict[str, Any] = {}  # the penalties that the checkpoint ships, which the suite leaves off
    sample_text: str = ""  # one prompt, rendered...
    sample_tokens: list[int] = []  # ...and tokenized
    device: str
    versions: dict[str, str]
    synthetic: bool = False  # made up to test the suite; every report of it says so
