"""A served model as a Backend. It can only answer."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any

from listcount.architectures import CAPABILITIES
from listcount.backends.server import GREEDY, Reply, Server
from listcount.secrets import public_url
from listcount.store.records import Served

CONCURRENCY = 16
OUT_OF_REACH = "it is served, so its weights are out of reach"


@dataclass(frozen=True)
class ServedReply:
    index: int
    given: Reply

    def reply(self) -> dict[str, Any]:
        given, answer = self.given, self.given.reading.answer
        read = {"text": given.text, "answer": answer, "truncated": given.cut and answer is None}
        spent = {"budgets": given.budgets, "used": given.used, "cut": given.cut}
        return read | {"form": given.reading.form} | spent | ({"redo": True} if given.redo else {})

    def tokenized(self, items: str) -> dict[str, Any]:
        return {"item_tokens": 0}


class ServedBackend:
    lacks = dict.fromkeys(CAPABILITIES, OUT_OF_REACH)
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
        facts = {"architecture": "unknown", "fallback": OUT_OF_REACH, "served": served, "versions": {}}
        prompting = {"plain_prompt": not server.model.chat, "reads_date": False}
        return facts | prompting | {"device": public_url(server.client.endpoint)}

    def answer(self, prompts: list[str], plain: bool = False, enumerating: bool = False) -> Iterator[ServedReply]:
        pool = ThreadPoolExecutor(CONCURRENCY)
        try:
            asked = {pool.submit(self.server.ask, prompt, plain, enumerating): at for at, prompt in enumerate(prompts)}
            for done in as_completed(asked):
                yield ServedReply(asked[done], done.result())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
