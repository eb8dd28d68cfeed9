"""Second looks at stored replies: at the token where one goes wrong, and after a forced digit."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from listcount.analysis.readout import Digits, ForcedDigit, Traces
from listcount.experiments import residuals
from listcount.experiments.answers import contexts, stored
from listcount.experiments.experiment import Experiment, Result, Study, Tick, batches
from listcount.protocol.schema import LONG, ODD
from listcount.store.files import digest
from listcount.store.store import ModelStore, Record

if TYPE_CHECKING:
    from listcount.engine.engine import Engine
    from listcount.engine.sequence import Sequence

FORCED_LENGTH = 11
Look = tuple[list[int], list[int]]  # tokens to add after the answer's context, and tokens to read there


def results(store: ModelStore, kind: str) -> dict[str, Any]:
    """By key. None where the measurement is undefined."""
    return {record["key"]: record["result"] for record in store.read(kind)}


class SecondLook(Experiment[Result]):
    """Runs some of the probe set's replies again, as far as one token, and measures something there."""

    needs = ("residuals",)
    kind: str
    lengths: tuple[int, ...]

    def wants(self, length: int, answer: int) -> bool:
        return length in self.lengths

    @abstractmethod
    def locate(self, engine: "Engine", record: Record) -> Look | None:
        """None if the measurement is undefined for this reply."""

    @abstractmethod
    def measure(self, engine: "Engine", sequences: list["Sequence"], tokens: list[list[int]]) -> list[Any]: ...

    def replies(self, store: ModelStore, study: Study) -> list[Record]:
        """Each with a key that covers its own tokens."""
        return [
            record | {"length": prompt.length, "key": digest(f"{record['prompt']}{record['tokens']}".encode())}
            for prompt, record in zip(study.probe_set, stored(store, residuals.KIND, study.probe_set), strict=True)
            if record["answer"] is not None and self.wants(prompt.length, record["answer"])
        ]

    def measured(self, store: ModelStore, study: Study) -> list[Any]:
        done = results(store, self.kind)
        return [done[record["key"]] for record in self.replies(store, study)]

    def pending(self, store: ModelStore, study: Study) -> list[Record]:
        done = results(store, self.kind)
        return [record for record in self.replies(store, study) if record["key"] not in done]

    def covers(self, study: Study, item: Record) -> list[Hashable]:
        return [(self.kind, item["key"])]

    def compute(self, backend: "Engine", store: ModelStore, study: Study, work: list[Record], tick: Tick) -> None:
        keys, prefixes, tokens, undefined = [], [], [], []
        for record, context in zip(work, contexts(backend, work, "answer_at"), strict=True):
            if look := self.locate(backend, record):
                keys.append(record["key"])
                prefixes.append(context + look[0])
                tokens.append(look[1])
            else:
                undefined.append({"key": record["key"], "result": None})
        for records in batches(undefined, tick):
            store.add(self.kind, records)
        for sequences in filter(None, batches(backend.look(prefixes), tick)):
            places = [sequence.index for sequence in sequences]
            found = self.measure(backend, sequences, [tokens[at] for at in places])
            store.add(
                self.kind, [{"key": keys[at], "result": result} for at, result in zip(places, found, strict=True)]
            )

    def max_work(self, study: Study, layers: int) -> int:
        return study.probed(self.lengths)


def _spelled(engine: "Engine", number: int, record: Record) -> list[int]:
    """The tokens of a number, as it would stand in place of the reply's answer."""
    return engine.chat_format.spell(number, like=record["tokens"][: record["answer_at"] + 1])


class Tracing(SecondLook[Traces]):
    """The logit lens and each block's writes, at the first wrong token of each cliff failure."""

    kind, requires = "traces", "writes"
    lengths: tuple[int, ...] = ODD

    def wants(self, length: int, answer: int) -> bool:
        return length in ODD and answer != length

    def rival(self, length: int) -> int:
        """The integer that lost to the answer."""
        return length

    def locate(self, engine: "Engine", record: Record) -> Look | None:
        """An answer such as "111" has no wrong digit, only one too many."""
        emitted = record["tokens"][record["answer_at"] :]
        pairs = enumerate(zip(_spelled(engine, self.rival(record["length"]), record), emitted, strict=False))
        return next(((emitted[:at], [right, wrong]) for at, (right, wrong) in pairs if right != wrong), None)

    def measure(self, engine: "Engine", sequences: list["Sequence"], tokens: list[list[int]]) -> list[Any]:
        return engine.traces(sequences, tokens)

    def read(self, store: ModelStore, study: Study) -> Traces:
        found, layers = list(filter(None, self.measured(store, study))), store.layers
        parts = ("right", "wrong", "attention", "mlp")
        right, wrong, attention, mlp = (
            np.array([trace[part] for trace in found]).reshape(-1, layers) for part in parts
        )
        return Traces(right, wrong, attention, mlp, study.protocol.interventions.late_layers(layers))


class RightTracing(Tracing):
    """The same on long lists that were counted rightly, with a neighbour of the count in the place of the loser."""

    kind, lengths, in_first_release = "right-traces", LONG, False

    def wants(self, length: int, answer: int) -> bool:
        return length in LONG and answer == length

    def rival(self, length: int) -> int:
        return length + 1 if length % 2 or length == LONG[0] else length - 1  # it differs in the last digit alone


class UntrainedTracing(Tracing):
    """The same through random weights. This destroys the model."""

    kind, in_first_release = "untrained-traces", False

    def compute(self, backend: "Engine", store: ModelStore, study: Study, work: list[Record], tick: Tick) -> None:
        backend.reinitialize(seed=0)
        super().compute(backend, store, study, work, tick)

    def read(self, store: ModelStore, study: Study) -> Traces:
        return super().read(store, study).as_it_chose()


class Forcing(SecondLook[ForcedDigit]):
    """What follows a forced "1" on lists of 11."""

    kind, lengths = "forced", (FORCED_LENGTH,)

    def locate(self, engine: "Engine", record: Record) -> Look | None:
        eleven, twelve = _spelled(engine, 11, record), _spelled(engine, 12, record)
        split = len(eleven) == len(twelve) > 1 and eleven[:-1] == twelve[:-1]
        return (eleven[:-1], [eleven[-1], twelve[-1]]) if split else None

    def measure(self, engine: "Engine", sequences: list["Sequence"], tokens: list[list[int]]) -> list[Any]:
        return engine.chances(sequences, tokens)

    def read(self, store: ModelStore, study: Study) -> ForcedDigit:
        found = list(filter(None, measured := self.measured(store, study)))
        return ForcedDigit(None if measured and not found else np.array(found).reshape(-1, 2))


class DigitCosines(Experiment[Digits]):
    kind = "digits"

    def read(self, store: ModelStore, study: Study) -> Digits:
        cosines = results(store, self.kind)["cosines"]
        return Digits(np.array(cosines) if cosines else None)

    def pending(self, store: ModelStore, study: Study) -> list[Record]:
        return [] if results(store, self.kind) else [{"key": "cosines"}]

    def compute(self, backend: "Engine", store: ModelStore, study: Study, work: list[Record], tick: Tick) -> None:
        tokens = [spelled[0] for spelled in map(backend.chat_format.spell, range(10)) if len(spelled) == 1]
        cosines = backend.cosines(tokens).tolist() if len({*tokens}) == 10 else None
        store.add(self.kind, [work[0] | {"result": cosines}])
        tick()
