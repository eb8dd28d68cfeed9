"""A served model: what stands in for its engine, which can only answer, and for its weights."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from listcount.errors import Unavailable
from listcount.prompts.lattice import word_lists
from listcount.prompts.protocol import Enumeration, Protocol
from listcount.recipes.generations import KIND
from listcount.recipes.supply import Supplier
from listcount.sources.server import RequestFailed, Server
from listcount.store.files import digest
from listcount.store.records import Variant

CONCURRENCY = 16
RECHECKED, MOST_CHANGED = 8, 2  # a server that batches can tip a few near-ties


@dataclass(frozen=True)
class ServedTurn:
    index: int
    text: str
    answer: int | None
    truncated: bool

    def tokenized(self, items: str) -> dict[str, Any]:
        return {"item_tokens": 0}


class ServedEngine:
    fallback = "it is served, so its weights are out of reach"

    def __init__(self, server: Server, protocol: Protocol) -> None:
        self.server = server
        self.name = server.greet(word_lists(protocol, 1)[0].text).model

    @property
    def facts(self) -> dict[str, Any]:
        """Its part of a manifest."""
        penalties = "off" if self.server.extra else "as the server sets them"
        device = f"{self.server.model.endpoint}, which calls it {self.name or 'nothing'}, with penalties {penalties}"
        return {"architecture": "unknown", "device": device, "versions": {"openai": version("openai")}}

    def answer(
        self, prompts: list[str], plain: bool = False, enumeration: Enumeration | None = None
    ) -> Iterator[ServedTurn]:
        how = (plain, enumeration.budget, enumeration.marker) if enumeration else (plain, None, None)
        pool = ThreadPoolExecutor(CONCURRENCY)
        try:
            asked = {pool.submit(self.server.ask, prompt, *how): index for index, prompt in enumerate(prompts)}
            for done in as_completed(asked):
                reply = done.result()
                yield ServedTurn(asked[done], reply.text, reply.answer, reply.truncated)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


class ServedSupplier(Supplier):
    listed = False  # whether the server was reached

    def _identify(self) -> None:
        model, decoding = self.model, self.study.protocol.decoding
        if self.reach != "hub":
            raise Unavailable(f"run with --models={self.name}, without --no-compute.")
        place = f"{model.endpoint} {model.source} {model.revision} {Server(model, decoding, retries=2).listing()}"
        self.variant, self.listed = Variant.of(model, f"served-{digest(place.encode())}", None, decoding), True

    def _closed(self) -> str:
        return ServedEngine.fallback

    def doubt(self) -> str | None:
        """Nothing proves what is behind a URL, so some of the longer stored prompts are asked again."""
        stored = sorted(self.shelf.by_prompt(KIND).values(), key=lambda one: -len(one["prompt"]))
        some, protocol = stored[:: max(len(stored) // 2 // RECHECKED, 1)][:RECHECKED], self.study.protocol
        if self.listed and some:
            with suppress(RequestFailed):  # like a server that is down: the stored answers stand
                engine = ServedEngine(Server(self.model, protocol.decoding, retries=2), protocol)
                turns = engine.answer([one["prompt"] for one in some])
                if (changed := sum(turn.answer != some[turn.index]["answer"] for turn in turns)) > MOST_CHANGED:
                    return (
                        f"the server now answers {changed} of {len(some)} stored prompts differently, so it holds "
                        "another model or is not greedy. Use another --evidence folder, or a new revision=."
                    )
        return None
