"""Residuals at the answer position: of the probe set, and of its controls."""

import json
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from listcount.analysis.generations import Generations
from listcount.analysis.residuals import Residuals
from listcount.experiments import answers
from listcount.experiments.answers import absent, contexts, record_of, stored
from listcount.experiments.experiment import Experiment, Study, Tick, batches
from listcount.protocol.padding import padded
from listcount.protocol.prompts import Prompt
from listcount.protocol.schema import WORDS
from listcount.store.files import digest
from listcount.store.store import ModelStore, Record

if TYPE_CHECKING:
    from listcount.engine.engine import Engine
    from listcount.engine.sequence import Sequence

KIND = "residuals"


def assemble(store: ModelStore, prompts: list[Prompt], records: list[Record]) -> Residuals:
    places = [(record["array"], record["row"]) for record in records]
    arrays = {name: array for name in {name for name, _ in places} if name and (array := store.array(name)) is not None}
    given = Generations.of(prompts, records)
    key = digest(json.dumps([places, given.length.tolist(), given.answer.tolist()]).encode())
    return Residuals(given, arrays, places, key)


class ProbeSet(Experiment[Residuals]):
    """Answers and captures in one forward pass. The answers serve the lattice too."""

    layers = slice(None)

    def kind(self, study: Study) -> str:
        return KIND

    def prompts(self, study: Study) -> list[Prompt]:
        return study.probe_set

    def read(self, store: ModelStore, study: Study) -> Residuals:
        return assemble(store, prompts := self.prompts(study), stored(store, self.kind(study), prompts))

    def pending(self, store: ModelStore, study: Study) -> list[Prompt]:
        return absent(store, self.kind(study), self.prompts(study))

    def covers(self, study: Study, item: Prompt) -> list[Hashable]:
        return [(self.kind(study), item.text), (answers.KIND, item.text)]

    def compute(self, backend: "Engine", store: ModelStore, study: Study, work: list[Prompt], tick: Tick) -> None:
        answered = store.by_prompt(answers.KIND)
        for sequences in batches(backend.capture([prompt.text for prompt in work]), tick):
            records = [record_of(work[sequence.index], sequence) for sequence in sequences]
            store.add(self.kind(study), self.with_states(backend, store, records, sequences))
            store.add(answers.KIND, [record for record in records if record["prompt"] not in answered])

    def with_states(
        self, engine: "Engine", store: ModelStore, records: list[Record], sequences: list["Sequence"]
    ) -> list[Record]:
        """Stores one array [layer, row, hidden] for the batch, and points each record that has a state into it."""
        kept = [sequence for sequence in sequences if sequence.states is not None]
        array = store.add_array(np.stack([engine.residuals(each)[self.layers] for each in kept], 1)) if kept else None
        places = {sequence: {"array": array, "row": row} for row, sequence in enumerate(kept)}
        for sequence in kept:
            sequence.states = None
        nowhere = {"array": None, "row": None}
        return [record | places.get(sequence, nowhere) for record, sequence in zip(records, sequences, strict=True)]


class OtherConditions(ProbeSet):
    layers = slice(-1, None)  # transfer is measured at the last layer only
    gated = False

    def kind(self, study: Study) -> str:
        return "others"

    def prompts(self, study: Study) -> list[Prompt]:
        return [prompt for prompt in study.lattice if prompt.condition != WORDS]


class Padded(ProbeSet):
    """The padding depends on the tokenizer and the pool, so a record is filed under the list that it was made from."""

    gated = False
    label = "padded"

    def kind(self, study: Study) -> str:
        return f"padded-{max(study.protocol.lengths)}"  # the longest list sets the token counts

    def read(self, store: ModelStore, study: Study) -> Residuals:
        records = [record | {"prompt": record["asked"]} for record in stored(store, self.kind(study), study.probe_set)]
        return assemble(store, [replace(prompt, condition="padded_words") for prompt in study.probe_set], records)

    def covers(self, study: Study, item: Prompt) -> list[Hashable]:
        return [(self.kind(study), item.text, study.settings["pool"])]

    def compute(self, backend: "Engine", store: ModelStore, study: Study, work: list[Prompt], tick: Tick) -> None:
        asked = padded(study.protocol, work, backend.chat_format.count_tokens)
        for sequences in batches(backend.capture([prompt.text for prompt in asked]), tick):
            records = [
                record_of(asked[sequence.index], sequence)
                | {"prompt": work[sequence.index].text, "asked": asked[sequence.index].text}
                | study.given("pool")
                for sequence in sequences
            ]
            store.add(self.kind(study), self.with_states(backend, store, records, sequences))


class Rerun(ProbeSet):
    """Captures again on the probe set's stored replies, which stay the answers."""

    needs = ("residuals",)
    gated = False
    only_if = "array"  # a reply whose record has nothing under this key stays as it is

    def read(self, store: ModelStore, study: Study) -> Residuals:
        again, first = store.by_prompt(self.kind(study)), stored(store, KIND, study.probe_set)
        return assemble(
            store,
            study.probe_set,
            [record | again[record["prompt"]] if record[self.only_if] else record for record in first],
        )

    def pending(self, store: ModelStore, study: Study) -> list[Prompt]:
        first = store.by_prompt(KIND)
        return [prompt for prompt in super().pending(store, study) if first[prompt.text][self.only_if]]

    def capture(
        self, engine: "Engine", store: ModelStore, study: Study, records: list[Record], until: str, tick: Tick
    ) -> None:
        for sequences in batches(engine.look(contexts(engine, records, until), ("residual",)), tick):
            prompts = [{"prompt": records[sequence.index]["prompt"]} for sequence in sequences]
            store.add(self.kind(study), self.with_states(engine, store, prompts, sequences))

    def max_work(self, study: Study, layers: int) -> int:
        return len(study.probe_set)


class DecidingDigit(Rerun):
    """At the position that predicts the answer's last digit. If that is the answer position, it is reused."""

    layers = slice(-1, None)
    in_first_release = False

    def kind(self, study: Study) -> str:
        return "deciding"

    def compute(self, backend: "Engine", store: ModelStore, study: Study, work: list[Prompt], tick: Tick) -> None:
        later, same = [], []
        for record in stored(store, KIND, work):
            last = record["position"] if record["answer"] is None else backend.chat_format.last_digit(record)
            if last == record["position"]:
                same.append({key: record[key] for key in ("prompt", "array", "row")})
            else:
                later.append(record | {"last_digit": last})
        for records in batches(same, tick):
            store.add(self.kind(study), records)
        self.capture(backend, store, study, later, "last_digit", tick)


class BeforeReasoning(Rerun):
    """At the last prompt token, for the replies whose answer position is a later one."""

    only_if = "position"

    def kind(self, study: Study) -> str:
        return "before-reasoning"

    def compute(self, backend: "Engine", store: ModelStore, study: Study, work: list[Prompt], tick: Tick) -> None:
        self.capture(
            backend, store, study, [record | {"start": 0} for record in stored(store, KIND, work)], "start", tick
        )


class Untrained(Rerun):
    """The same tokens through random weights. This destroys the model, so it runs last."""

    def __init__(self, seed: int) -> None:
        self.seed, self.in_first_release = seed, not seed
        self.layers = slice(-1 if seed else None, None)  # one seed is enough for the chart by layer

    def kind(self, study: Study) -> str:
        return f"untrained-{self.seed}" if self.seed else "untrained"

    def compute(self, backend: "Engine", store: ModelStore, study: Study, work: list[Prompt], tick: Tick) -> None:
        backend.reinitialize(self.seed)
        self.capture(backend, store, study, stored(store, KIND, work), "position", tick)


UNTRAINED = {"untrained_residuals": Untrained(0), "untrained_1": Untrained(1), "untrained_2": Untrained(2)}
