"""What the store knows about a model."""

import json
from typing import Any

from pydantic import BaseModel

from listcount.architectures import Lacks
from listcount.model import Model
from listcount.protocol.parsing import STOP_RULE, Markers
from listcount.protocol.schema import Decoding
from listcount.store.files import digest


class Variant(BaseModel, frozen=True):
    """A model and the settings that it was run with."""

    weights: str  # the name to ask for it by: a Hub commit, or a hash for a folder or a server
    content: str | None = None  # the hash of the files that can change an answer; None from release 0.1
    precision: str | None  # None for a served model
    chat: bool
    reasoning: bool | Markers
    remote_code: bool
    template_args: dict[str, Any] | None = None
    system: str | None = None
    decoding: Decoding
    stop_rule: int

    @classmethod
    def of(cls, model: Model, weights: str, content: str, precision: str | None, decoding: Decoding) -> "Variant":
        return cls(
            weights=weights,
            content=content,
            precision=precision,
            chat=model.chat,
            reasoning=model.reasoning,
            remote_code=model.trust_remote_code,
            template_args=model.template_args,
            system=model.system,
            decoding=decoding,
            stop_rule=STOP_RULE,
        )

    @property
    def settings(self) -> dict[str, Any]:
        """Those that can change any answer. Each reply says for itself which token budgets it stands under."""
        ours = self.model_dump(mode="json", include={"precision", "chat", "reasoning", "remote_code"})
        ours |= self.model_dump(mode="json", include={"template_args", "system"}, exclude_none=True)
        return ours | self.decoding.model_dump(mode="json", include={"plain_suffix", "date"})

    @property
    def key(self) -> str:
        """The name of a new folder for its evidence."""
        return digest(json.dumps([self.content, self.stop_rule, self.settings], sort_keys=True).encode())


class Served(BaseModel, frozen=True):
    """What a server says of its model. None of it can be verified."""

    name: str  # in its replies
    listed: list[str] = []  # its name and path in the server's list of models
    parameters: int | None = None
    refused: list[str] = []  # the settings that the server would not take


class Manifest(BaseModel, frozen=True):
    """What a reader needs in place of the weights and tokenizer. One for each set-up that wrote evidence."""

    variant: Variant
    name: str | None = None  # in --models
    source: str
    revision: str
    tokenizer: str | None = None  # if it comes from another checkpoint
    adapter: str | None = None  # likewise
    adapter_id: str | None = None  # the hash of the files of an adapter that is kept apart from its base
    endpoint: str | None = None  # without any secret in its path
    served: Served | None = None
    architecture: str
    parameters: int | None = None
    prequantised: bool = False  # then `variant.precision` is the checkpoint's own, whatever was asked for
    adapted: bool = False
    rotary: str = "default"
    fallback: str | None  # why the packed path was not used
    lacks: Lacks = {}
    anatomy: int = 0  # architectures.ANATOMY when `lacks` was found; 0 if it was not
    layers: int = 0
    post_norm: bool = False
    own_settings: dict[str, Any] = {}  # the penalties that the checkpoint ships, which the suite leaves off
    plain_prompt: bool | None = None  # whether it is asked without a chat template; None if that is not known
    reads_date: bool | None = None
    sample_text: str = ""  # one prompt, rendered...
    sample_tokens: list[int] = []  # ...and tokenized
    device: str
    versions: dict[str, str]
    synthetic: bool = False  # made up to test the suite; every report of it says so

    def answers_as(self, wanted: Variant) -> bool:
        """Whether its model would answer the same with those settings."""
        idle = {"precision": self.prequantised, "plain_suffix": self.plain_prompt is False}
        idle["date"] = self.reads_date is False
        ours, theirs = self.variant.settings, wanted.settings
        return all(ours.get(name) == theirs.get(name) or idle.get(name) for name in ours | theirs)
