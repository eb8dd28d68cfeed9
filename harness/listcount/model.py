"""What a user says about a model."""

import json
import os
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from listcount.errors import InputError

Precision = Literal["fp32", "bf16", "fp16", "nf4"]
PRECISIONS: tuple[Precision, ...] = get_args(Precision)
SET_BY_THE_SUITE = {"messages", "conversation", "tokenize", "add_generation_prompt", "continue_final_message"}


@dataclass(frozen=True)
class Model:
    """A causal language model: a Hub id, a local folder or a name on a server, and how to run it."""

    source: str
    _: KW_ONLY
    family: str | None = None
    # Earlier checkpoints of the same model, for the stage claims: fixture names, Hub ids or folders.
    base: str | None = None
    sft: str | None = None
    dpo: str | None = None
    revision: str = "main"
    precision: Precision | None = None  # None: bf16 on a GPU, fp32 on a CPU
    chat: bool = True  # use the chat template if there is one; False for a base model
    # The markers around its reasoning, if they are unusual or the opening one never shows. True means <think>.
    reasoning: bool | tuple[str, str] = False
    tokenizer: str | None = None  # a Hub id or folder to take the tokenizer and chat template from
    adapter: str | None = None  # a Hub id or folder with a PEFT adapter to apply
    template_args: dict[str, Any] | None = None  # for the chat template, such as {"enable_thinking": False}
    system: str | None = None  # a system prompt, in place of any that the template supplies
    device_map: str | dict[str, int | str] | None = None  # None: "auto" on a GPU
    trust_remote_code: bool = False
    endpoint: str | None = field(default=None, repr=False)  # an OpenAI-compatible server; its path may hold a token
    # These two only let a run say what the model would take without asking the Hub.
    billions: float | None = None
    gated: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "source", os.fspath(self.source))
        for part in ("tokenizer", "adapter"):
            if (name := getattr(self, part)) is not None:
                object.__setattr__(self, part, os.fspath(name))
        object.__setattr__(self, "template_args", checked_template_args(self.template_args))
        if not isinstance(self.system, str | None):
            raise InputError(f"system= takes the text of a system prompt, not {self.system!r}.")
        if not self.chat and (self.template_args or self.system is not None):
            raise InputError("template_args= and system= need the chat template, which a base model does not use.")
        if self.endpoint is not None and self.adapter:
            raise InputError("adapter= cannot reach a server. Serve the adapter, and name it as the server does.")
        if self.reasoning not in (True, False):
            object.__setattr__(self, "reasoning", checked_markers(self.reasoning))
        if self.endpoint is not None:
            object.__setattr__(self, "endpoint", checked_url(self.endpoint))
        if self.precision not in (None, *PRECISIONS):
            raise InputError(f"precision {self.precision!r} is not one of {', '.join(PRECISIONS)}.")

    def messages(self, prompt: str) -> list[dict[str, str]]:
        system = [] if self.system is None else [{"role": "system", "content": self.system}]
        return [*system, {"role": "user", "content": prompt}]

    @property
    def prompting(self) -> str:
        """What it changes in the chat template's prompt, as its fixture would say it."""
        given = {"template_args": self.template_args, "system": self.system}
        return " and ".join(f"{name}={value!r}" for name, value in given.items() if value is not None)

    @property
    def partners(self) -> dict[str, str]:
        return {stage: os.fspath(name) for stage in ("base", "sft", "dpo") if (name := getattr(self, stage))}


def checked_markers(markers: object) -> tuple[str, str]:
    match markers:
        case [str(opening), str(closing)] if opening.strip() and closing.strip() and opening != closing:
            return opening, closing
    raise InputError(f'reasoning= takes True or two different markers, as in ("<think>", "</think>"), not {markers!r}.')


def checked_template_args(given: object) -> dict[str, Any] | None:
    """A copy, as the store will give it back."""
    if given is None:
        return None
    try:
        if not isinstance(given, dict):
            raise TypeError
        copy: dict[str, Any] = json.loads(json.dumps(given, sort_keys=True, allow_nan=False))
    except (TypeError, ValueError):
        raise InputError(
            f'template_args= takes plain values by name, as in {{"enable_thinking": False}}, not {given!r}.'
        ) from None
    if taken := sorted(copy.keys() & SET_BY_THE_SUITE):
        raise InputError(f"template_args= cannot set {taken[0]}, which the suite sets itself.")
    return copy or None


def checked_url(url: str) -> str:
    """No message quotes it, since it may hold a key."""
    try:
        parts = urlsplit(url.strip())
        parts.port  # noqa: B018 (reading it checks it)
    except ValueError:
        raise InputError("the endpoint is not a URL.") from None
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "the endpoint goes into reports, so it may hold no login or query. Put a key in LISTCOUNT_API_KEY."
        )
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError("the endpoint must be a URL such as http://localhost:8000/v1.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix('/chat/completions') or '/v1'}"
