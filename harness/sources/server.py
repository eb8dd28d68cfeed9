"""Greedy replies from an OpenAI-compatible server."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import openai

from listcount.errors import Unavailable, one_line
from listcount.model import Model
from listcount.prompts.protocol import Decoding
from listcount.prompts.reading import THINK_CLOSE, THINK_OPEN, read_answer, reasons

RETRIES = 6  # with the client's back-off, about half a minute
# Outside the OpenAI interface. Without them, vLLM and llama.cpp can apply a penalty even at temperature 0.
NO_PENALTY = {"repetition_penalty": 1.0, "repeat_penalty": 1.0}
REFUSED = (openai.BadRequestError, openai.UnprocessableEntityError)
FINISHED = ("stop", "length", "eos", "eos_token", "stop_sequence")
SHORTEST_SECRET = 8  # a shorter key is a placeholder, and could be part of any reply


class RequestFailed(OSError):
    """No reply came, which is not a wrong answer."""


@dataclass(frozen=True)
class Reply:
    text: str  # with any separate reasoning put back in front
    answer: int | None
    cut: bool  # it used the whole budget
    reasoned: bool
    model: str  # as the server names it

    @property
    def truncated(self) -> bool:
        return self.cut and self.answer is None


class Server:
    def __init__(self, model: Model, decoding: Decoding, retries: int = RETRIES) -> None:
        self.model, self.decoding = model, decoding
        self.key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise Unavailable("OPENAI_API_KEY holds a character that no request header can.")
        self.client = openai.OpenAI(base_url=model.endpoint, api_key=self.key or "none", max_retries=retries)
        self.extra: dict[str, float] = dict(NO_PENALTY)
        self.reasons = model.reasoning

    def listing(self) -> str:
        """What the server says of the model's weights, less what changes at each start."""
        try:
            listed = [one.model_dump(warnings=False) for one in self.client.with_options(timeout=30).models.list().data]
        except (openai.APIConnectionError, openai.AuthenticationError) as error:
            raise Unavailable(self._explained(error)) from None
        except (openai.APIError, ValueError, AttributeError, TypeError):  # it need not offer a list
            return ""
        ours = [one for one in listed if one.get("id") == self.model.source or len(listed) == 1]
        return json.dumps(
            [[one.get(key) for key in ("root", "meta")] for one in ours if one.get("root") or one.get("meta")]
        )

    def greet(self, prompt: str) -> Reply:
        """A first request, which shows whether the server takes the extra settings and whether the model reasons."""
        try:
            reply = self._request(prompt, self.decoding.budget)
        except RequestFailed as failure:
            if not isinstance(failure.__cause__, REFUSED):
                raise
            self.extra = {}
            reply = self._request(prompt, self.decoding.budget)
        if not reply.reasoned and reply.cut:
            with suppress(RequestFailed):  # the budget may exceed a small server's context
                reply = self._request(prompt, self.decoding.reasoning_budget)
        self.reasons |= reply.reasoned
        return reply

    def ask(self, prompt: str, plain: bool = False, budget: int | None = None, marker: str | None = None) -> Reply:
        short, long = budget or self.decoding.budget, max(budget or 0, self.decoding.reasoning_budget)
        if plain or not self.reasons:
            reply = self._request(prompt, short, plain, marker)
            if not (reply.reasoned and reply.truncated):
                return reply
        return self._request(prompt, long, plain, marker)

    def _request(self, prompt: str, budget: int, plain: bool = False, marker: str | None = None) -> Reply:
        settings: Any = {"model": self.model.source, "temperature": 0, "max_tokens": budget, "extra_body": self.extra}
        response: Any
        try:
            if plain or not self.model.chat:
                response = self.client.completions.create(prompt=prompt + self.decoding.plain_suffix, **settings)
                text, thought = response.choices[0].text, None
            else:
                response = self.client.chat.completions.create(
                    messages=[{"role": "user", "content": prompt}], **settings
                )
                message = response.choices[0].message
                text = message.content
                thought = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None)
            finish = response.choices[0].finish_reason
            if finish not in FINISHED and (finish or not text):
                raise ValueError(f"the reply ended with {finish!r}")
            text = self._hidden(text or "")
        except (openai.APIError, ValueError, AttributeError, TypeError, IndexError) as error:
            raise RequestFailed(self._explained(error)) from error
        ended = finish != "length"
        if thought:
            text = f"{THINK_OPEN}{self._hidden(str(thought))}{THINK_CLOSE * bool(text or ended)}{text}"
        # A template may have opened the reasoning, and then only its end shows.
        opened = THINK_CLOSE in text or (self.reasons and not plain and not ended)
        answer = read_answer(text, opened, ended, marker)
        name = self._hidden(str(getattr(response, "model", "")))
        return Reply(text, answer, not ended, reasons(text, opened), name)

    def _hidden(self, text: str) -> str:
        return text.replace(self.key, "[key]") if len(self.key) >= SHORTEST_SECRET else text

    def _explained(self, error: Exception) -> str:
        where = f"the server at {self.model.endpoint}"
        if isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
            return f"{where} refused the key (HTTP {error.status_code}). Set OPENAI_API_KEY."
        if isinstance(error, openai.APIConnectionError):
            return f"{where} does not answer."
        hint = " Check the model's name, and that the URL ends in /v1" * isinstance(error, openai.NotFoundError)
        return f"{where} gave no reply to read: {one_line(Exception(self._hidden(str(error))))}.{hint}"
