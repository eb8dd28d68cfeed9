"""The evidence of a served model, whose weights can only be guessed at from what its server says."""

import json

from listcount.architectures import Lacks
from listcount.backends.client import Outage, RequestFailed
from listcount.backends.served import ServedBackend
from listcount.backends.server import Server
from listcount.errors import Broken, Unavailable
from listcount.experiments.answers import KIND
from listcount.protocol.prompts import Prompt
from listcount.run.provider import Provider
from listcount.store.files import digest
from listcount.store.records import Manifest, Variant

QUICK_TRIES = 3  # before a run starts, a server that is down should not hold it up
# Stored answers are asked again: a few, and more if any has changed.
RECHECKED = (8, 64)  # wrong ones, and as many right ones
# A server that batches can tip near-ties, and wrong answers are near-ties more often than right ones.
MOST_CHANGED = {"wrong": 1 / 3, "right": 1 / 10}
ANOTHER_STORE = "Use another --evidence folder, or a new revision= in its fixture."


class ServedProvider(Provider):
    backend: ServedBackend

    def _identify(self) -> None:
        model = self.model
        if self.reach != "hub":
            raise Unavailable(f"run with --models={self.name}, without --no-compute.")
        server = Server(model, self.study.protocol, QUICK_TRIES)
        try:
            self.backend = ServedBackend(server)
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

    def lacks(self) -> Lacks:
        return ServedBackend.lacks

    def verify(self) -> None:
        """Nothing proves what is behind a URL, so its name and some stored answers are compared with today's."""
        name = self.backend.server.name
        for served in filter(None, (manifest.served for manifest in self.model_store.manifests())):
            if served.name != name:
                raise Broken(f"its server holds another model: {name!r}, where it had {served.name!r}. {ANOTHER_STORE}")
        stored = self.model_store.under(self.study.settings, strict=True).by_prompt(KIND)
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
            replies = [
                reply for reply in self.backend.answer([prompt.text for prompt in prompts]) if not reply.given.redo
            ]
        except RequestFailed as failure:
            raise (Unavailable if isinstance(failure, Outage) else Broken)(str(failure)) from None
        return sum(reply.given.reading.answer != answers[prompts[reply.index]] for reply in replies)
