"""A served model: what stands in for its engine, which can only answer, and for its weights."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any

from listcount.errors import Broken, Unavailable
from listcount.prompts.lattice import Prompt
from listcount.recipes.generations import KIND
from listcount.recipes.supply import Supplier
from listcount.secrets import public_url
from listcount.sources.client import Outage, RequestFailed
from listcount.sources.server import GREEDY, Reply, Server
from listcount.store.files import digest
from listcount.store.records import Manifest, Served, Variant

CONCURRENCY = 16
QUICK_TRIES = 3  # before a run starts, a server that is down should not hold it up
# Stored answers are asked again: a few, and more if any has changed.
RECHECKED = (8, 64)  # wrong ones, and as many right ones
# A server that batches can tip near-ties, and wrong answers are near-ties more often than right ones.
MOST_CHANGED = {"wrong": 1 / 3, "right": 1 / 10}
ANOTHER_STORE = "Use another --evidence folder, or a new revision= in its fixture."


@dataclass(frozen=True)
class ServedTurn:
    index: int
    given: Reply

    def reply(self) -> dict[str, Any]:
        given, answer = self.given, self.given.reading.answer
        read = {"text": given.text, "answer": answer, "truncated": given.cut and answer is None}
        spent = {"budgets": given.budgets, "used": given.used, "cut": given.cut}
        return read | {"form": given.reading.form} | spent | ({"redo": True} if given.redo else {})

    def tokenized(self, items: str) -> dict[str, Any]:
        return {"item_tokens": 0}


class ServedEngine:
    fallback = "it is served, so its weights are out of reach"
    failure = None

    def __init__(self, server: Server) -> None:
        self.server = server
        server.greet()

    @property
    def facts(self) -> dict[str, Any]:
        """Its part of a manifest."""
        server, listed = self.server, self.server.listed()
        size = ((listed and listed.meta) or {}).get("n_params")
        served = Served(
            name=server.name or "",
            listed=[server.client.public(name) for name in (listed.id, listed.root) if name] if listed else [],
            parameters=size if isinstance(size, int) else None,
            refused=[name for name in GREEDY if name not in server.settings],
        )
        facts = {"architecture": "unknown", "fallback": self.fallback, "served": served, "versions": {}}
        prompting = {"plain_prompt": not server.model.chat, "reads_date": False}
        return facts | prompting | {"device": public_url(server.client.endpoint)}

    def answer(self, prompts: list[str], plain: bool = False, enumerating: bool = False) -> Iterator[ServedTurn]:
        pool = ThreadPoolExecutor(CONCURRENCY)
        try:
            asked = {pool.submit(self.server.ask, prompt, plain, enumerating): at for at, prompt in enumerate(prompts)}
            for done in as_completed(asked):
                yield ServedTurn(asked[done], done.result())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


class ServedSupplier(Supplier):
    engine: ServedEngine

    def _identify(self) -> None:
        model = self.model
        if self.reach != "hub":
            raise Unavailable(f"run with --models={self.name}, without --no-compute.")
        server = Server(model, self.study.protocol, QUICK_TRIES)
        try:
            self.engine = ServedEngine(server)
        except RequestFailed as failure:
            raise (Unavailable if isinstance(failure, Outage) else Broken)(str(failure)) from None
        listed = server.listed()
        place = digest(json.dumps([model.endpoint, model.source, model.revision]).encode())
        said = digest(json.dumps(listed.identity).encode()) if listed else ""
        content = f"{place} {said}"
        self.variant = Variant.of(
            model, f"served-{digest(content.encode())}", content, None, self.study.protocol.decoding
        )

    def _is_of_these_weights(self, manifest: Manifest) -> bool:
        """A list of models that could not be had, then or now, is no sign of other weights."""
        assert self.variant
        stored, current = manifest.variant.content or "?", self.variant.content or "?"
        return stored.startswith(current) or current.startswith(stored)

    def _closed(self) -> str:
        return ServedEngine.fallback

    def verify(self) -> None:
        """Nothing proves what is behind a URL, so its name and some stored answers are compared with today's."""
        name = self.engine.server.name
        for served in filter(None, (manifest.served for manifest in self.shelf.manifests())):
            if served.name != name:
                raise Broken(f"its server holds another model: {name!r}, where it had {served.name!r}. {ANOTHER_STORE}")
        stored = self.shelf.under(self.study.settings, strict=True).by_prompt(KIND)
        long_first = sorted(self.study.lattice, key=lambda prompt: (prompt.length < 10, digest(prompt.text.encode())))
        answers = {prompt: stored[prompt.text]["answer"] for prompt in long_first if prompt.text in stored}
        groups = {
            "wrong": [prompt for prompt, answer in answers.items() if answer != prompt.length],
            "right": [prompt for prompt, answer in answers.items() if answer == prompt.length],
        }
        for count in RECHECKED:
            asked = {"wrong": groups["wrong"][:count]}
            asked["right"] = groups["right"][: 2 * count - len(asked["wrong"])]
            changed = {kind: self._changed(prompts, answers) for kind, prompts in asked.items()}
            if not any(changed.values()):
                return
        for kind, count in changed.items():
            if count > max(MOST_CHANGED[kind] * len(asked[kind]), 2):
                raise Broken(
                    f"the server now gives other answers to {count} of {len(asked[kind])} prompts that it got {kind}, "
                    f"so it holds another model or is not greedy. {ANOTHER_STORE}"
                )

    def _changed(self, prompts: list[Prompt], answers: dict[Prompt, int | None]) -> int:
        try:
            turns = [turn for turn in self.engine.answer([prompt.text for prompt in prompts]) if not turn.given.redo]
        except RequestFailed as failure:
            raise (Unavailable if isinstance(failure, Outage) else Broken)(str(failure)) from None
        return sum(turn.given.reading.answer != answers[prompts[turn.index]] for turn in turns)
