"""Greedy replies from an OpenAI-compatible server."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from listcount.backends.client import TRIES, Client, Outage, Refused, RequestFailed
from listcount.backends.completions import CUT, ENDED, Completion, Listed, Listing
from listcount.errors import Broken
from listcount.model import Model
from listcount.protocol.parsing import Reader, Reading
from listcount.protocol.prompts import word_lists
from listcount.protocol.schema import Protocol

# A server can apply any of these penalties even at temperature 0. The last two are outside the OpenAI interface.
GREEDY = {"temperature": 0, "presence_penalty": 0, "frequency_penalty": 0, "repetition_penalty": 1, "repeat_penalty": 1}
STRIKES = 4  # empty replies to one prompt, while another is answered, before it counts as refused
SECONDS = 30  # a request's first time limit, besides that for its tokens
# For each token of the budget: a guess until a reply has come, then a few times the slowest pace seen, up to a cap.
GUESSED_PACE, SLACK, SLOWEST_PACE = 0.05, 4, 0.25


class Withheld(Outage):
    """The reply is empty or filtered."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    reading: Reading = Reading(True, "refused")  # noqa: RUF009 (it is frozen)
    budgets: tuple[str, ...] = ("budget",)  # the names of those that it was asked under
    used: int = 0
    cut: bool = False  # its budget ended it before it could be read
    unfinished: bool = False  # its budget ended it, maybe after its answer
    redo: bool = False  # the server, not the model, kept it from being read, so a later run asks again


def _template_fields(model: Model) -> dict[str, Any]:
    """vLLM, SGLang and llama.cpp take any template argument. OpenAI's own interface has the reasoning effort alone."""
    given = model.template_args or {}
    effort = {"reasoning_effort": given["reasoning_effort"]} if "reasoning_effort" in given else {}
    return {"chat_template_kwargs": given, **effort} if given else {}


class Server:
    def __init__(self, model: Model, protocol: Protocol, tries: int = TRIES) -> None:
        assert model.endpoint
        self.model, self.protocol, self.client = model, protocol, Client(model.endpoint, tries)
        self.settings, self.budget_field = dict(GREEDY), "max_tokens"
        self.template_fields = _template_fields(model)
        self.most_tokens: int | None = None  # the largest budget that fits its context, once one has not
        self.pace: float | None = None  # the most seconds that a token has taken
        self.reasoning = model.reasoning
        self.name: str | None = None  # what its replies call the model
        self.control: str | None = None  # a prompt that it is known to answer

    def listed(self) -> Listed | None:
        """The model's entry in the server's list, which it need not offer."""
        try:
            entries = Listing.model_validate(
                self.client.retried(partial(self.client.send, "models", None), SECONDS)
            ).data
        except (RequestFailed, ValidationError):
            return None
        return next((entry for entry in entries if entry.id == self.model.source or len(entries) == 1), None)

    def greet(self) -> None:
        """Finds out what settings the server takes, what it calls the model, and whether that reasons."""
        *others, last = [prompt.text for prompt in word_lists(self.protocol, 2, self.protocol.lengths[:1])]
        for prompt in (*others, last):  # one may be filtered
            try:
                reply = self._first_reply(prompt)
                break
            except (Withheld, Refused):
                if prompt == last:
                    raise
        self.control = prompt
        if reply.unfinished and self.model.chat:  # a template may have opened the reasoning, so that only its end shows
            reply = self._ask(prompt, Reader.of(self.reasoning), {"budget", "reasoning_budget"}, plain=False)
        if reply.reading.reasoned or reply.reading.form == "unknown_markers":
            self.reasoning = self.reasoning or True

    def _first_reply(self, prompt: str) -> Reply:
        """Leaves out each setting that the server refuses."""
        while True:
            try:
                return self.ask(prompt)
            except Refused as refusal:
                named = [name for name in self.settings if name in str(refusal)]
                if self.budget_field == "max_tokens" and "max_completion_tokens" in str(refusal):
                    self.budget_field = "max_completion_tokens"
                elif spare := self._spare_field(str(refusal)):
                    del self.template_fields[spare]
                elif unwanted := named or [name for name in self.settings if name.startswith("repe")]:
                    self.settings = {name: value for name, value in self.settings.items() if name not in unwanted}
                else:
                    self.settings, self.budget_field = dict(GREEDY), "max_tokens"
                    raise

    def _spare_field(self, refusal: str) -> str | None:
        """A refused one of the two that carry the reasoning effort, if the other says all that it says."""
        if len(self.template_fields) < 2:
            return None
        if "chat_template_kwargs" in refusal:
            return "chat_template_kwargs" if len(self.template_fields["chat_template_kwargs"]) == 1 else None
        return "reasoning_effort" if "reasoning_effort" in refusal else None

    def ask(self, prompt: str, plain: bool = False, enumerating: bool = False) -> Reply:
        reasoning, marker = not plain and self.reasoning, self.protocol.enumeration.marker if enumerating else None
        budgets = {"counting_budget" if enumerating else "budget", *["reasoning_budget"] * bool(reasoning)}
        return self._ask(prompt, Reader.of(reasoning, answer_marker=marker), budgets, plain)

    def _ask(self, prompt: str, reader: Reader, budgets: set[str], plain: bool) -> Reply:
        """Asks again, under a larger budget, for as long as the reply's looks earn one."""
        limit = max(self.protocol.budgets[name] for name in budgets)
        if not (completion := self._complete(prompt, limit, plain)):
            return Reply(redo=True)
        choice, granted = completion.choices[0], min(limit, self.most_tokens or limit)
        text, unfinished = self.client.public(choice.whole_text), choice.finish in CUT
        reading = reader.read(text, "going" if unfinished else "ended")
        reply = Reply(
            text, reading, tuple(sorted(budgets)), min(completion.tokens or limit, limit), unfinished=unfinished
        )
        if reading.final:
            return reply
        # With fewer characters than tokens, the rest went to reasoning that is not shown.
        earned = "reasoning_budget" if len(text) < granted and not plain else reading.budget
        if self.protocol.budgets[earned] > limit:
            return self._ask(prompt, reader, budgets | {earned}, plain)
        return replace(reply, reading=reader.read(text, "cut"), used=limit, cut=True, redo=granted < limit)

    def _complete(self, prompt: str, limit: int, plain: bool) -> Completion | None:
        """None if the server withholds the reply to this prompt, while it answers another."""
        strikes = 0

        def attempt(seconds: float) -> Completion | None:
            nonlocal strikes
            while strikes < STRIKES:
                try:
                    return self._within_context(prompt, limit, plain, seconds)
                except (Withheld, Refused):
                    if not self.control:
                        raise
                    self._request(self.control, self.protocol.decoding.budget, False, seconds)
                    strikes += 1
            return None

        pace = GUESSED_PACE if self.pace is None else min(SLACK * self.pace, SLOWEST_PACE)
        return self.client.retried(attempt, SECONDS + pace * limit)

    def _within_context(self, prompt: str, limit: int, plain: bool, seconds: float) -> Completion:
        """A refused budget is lowered until it fits beside the prompt, and the next request starts from there."""
        budget = first = min(limit, self.most_tokens or limit)
        while True:
            try:
                completion = self._request(prompt, budget, plain, seconds)
            except Refused:
                if (budget := budget * 7 // 8) <= self.protocol.decoding.budget:
                    raise
            else:
                if budget < first:
                    self.most_tokens = min(budget, self.most_tokens or budget)
                return completion

    def _request(self, prompt: str, budget: int, plain: bool, seconds: float) -> Completion:
        body: dict[str, Any] = {"model": self.model.source, **self.settings}
        if plain or not self.model.chat:
            path, asked = "completions", {"prompt": prompt + self.protocol.decoding.plain_suffix, "max_tokens": budget}
        else:
            path = "chat/completions"
            asked = {"messages": self.model.messages(prompt), **self.template_fields, self.budget_field: budget}
        where, start = self.client.where, time.monotonic()
        try:
            completion = Completion.model_validate(self.client.send(path, body | asked, seconds))
        except ValidationError:
            raise Outage(f"{where} gave a reply that holds no completion.") from None
        choice = completion.choices[0]
        if choice.finish == "content_filter" or (choice.finish in ENDED and not choice.whole_text):
            raise Withheld(f"{where} gives empty or filtered replies.")
        if choice.finish not in CUT + ENDED:
            raise Outage(f"{where} ended a reply with {self.client.public(choice.finish or '')[:40]!r}.")
        tokens = max(
            completion.tokens or 0, self.protocol.decoding.budget
        )  # a short reply's time is mostly its prompt's
        self.pace = max(self.pace or 0, (time.monotonic() - start) / tokens)
        name = self.client.public(str(completion.model or ""))
        self.name = name if self.name is None else self.name
        if name != self.name:
            raise Broken(f"{where} called its model {self.name!r}, and now calls it {name!r}.")
        return completion
