"""The parts of a server's JSON that are read."""

from typing import Any

from pydantic import BaseModel, Field

from listcount.protocol.parsing import THINK

CUT = ("length", "max_tokens", "model_length")
ENDED = ("stop", "eos", "eos_token", "stop_sequence", "end_turn", None)


class Listed(BaseModel):
    """An entry of /models. llama.cpp gives `meta`, and vLLM `root`."""

    id: str
    root: str | None = None
    meta: dict[str, Any] | None = None

    @property
    def identity(self) -> list[Any]:
        """What it says of the weights, and nothing of how the server was started."""
        return [self.root, *((self.meta or {}).get(key) for key in ("n_params", "size", "n_vocab", "n_embd"))]


class Listing(BaseModel):
    data: list[Listed]


class Message(BaseModel):
    content: Any = None  # a text, or a list of chunks
    reasoning_content: Any = None
    reasoning: Any = None
    refusal: Any = None


class Choice(BaseModel):
    message: Message = Message()
    text: Any = None  # in place of the message, from /completions
    finish_reason: str | None = None

    @property
    def finish(self) -> str | None:
        return self.finish_reason.lower() if self.finish_reason else None

    @property
    def whole_text(self) -> str:
        """With any separate reasoning put back in front."""
        message = self.message
        text = _joined(message.content, "text") or _joined(self.text, "text")
        thought = _joined(message.reasoning_content or message.reasoning, "text")
        if not (
            thought := thought or _joined(message.content if isinstance(message.content, list) else "", "thinking")
        ):
            return text
        return f"{THINK[0]}{thought}{THINK[1] * bool(text or self.finish not in CUT)}{text}"


class Usage(BaseModel):
    completion_tokens: int | None = None


class Completion(BaseModel):
    model: Any = None
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None

    @property
    def tokens(self) -> int | None:
        return self.usage.completion_tokens if self.usage else None


def _joined(content: Any, key: str) -> str:
    """A text, or what a list of chunks holds under one key."""
    if isinstance(content, list):
        chunks = [chunk if isinstance(chunk, dict) else {"text": chunk} for chunk in content]
        wanted = [
            chunk for chunk in chunks if ("thinking" in chunk or chunk.get("type") == "reasoning") == (key != "text")
        ]
        return "".join(_joined(chunk.get(key) or chunk.get("text"), "text") for chunk in wanted)
    return content if isinstance(content, str) else ""
