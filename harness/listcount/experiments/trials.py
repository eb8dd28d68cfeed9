"""Intervened answers. Each is stored under its prompt and its edit, so no sweep repeats another's work."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from listcount.analysis.generations import Generations
from listcount.analysis.interventions import Outcomes
from listcount.edits import UNCHANGED, Edit
from listcount.experiments.answers import contexts
from listcount.experiments.experiment import Experiment, Result, Study, Tick, batches
from listcount.store.files import digest
from listcount.store.store import ModelStore, Record

if TYPE_CHECKING:
    from listcount.engine.engine import Engine

KIND = "interventions"
Vectors = Callable[[str], NDArray[np.float32]]  # from the name in Edit.push


@dataclass(frozen=True)
class Sweep:
    """Some lists, and the same number of edits for each."""

    lists: Generations
    records: list[Record]  # the un-intervened reply of each list in the set, by id
    settings: int
    edits: Callable[[int], list[Edit]]  # by list id
    vectors: Vectors | None = None

    def rows(self) -> list[list["Trial"]]:
        """For each list, an unchanged rerun and then its edits. In bf16 a rerun can differ from the first answer."""
        rows = []
        for id_ in self.lists.id.tolist():
            record = self.records[id_]
            context = digest(f"{record['prompt']}{record['tokens'][: record['position']]}".encode())
            edits = [UNCHANGED, *self.edits(id_)]
            rows.append([Trial(f"{context} {edit.key}", record, edit, self.vectors) for edit in edits])
        return rows


@dataclass(frozen=True)
class Trial:
    key: str
    record: Record
    edit: Edit
    vectors: Vectors | None = field(repr=False)


class Intervention(Experiment[Result]):
    """An experiment whose work is the trials of some sweeps."""

    needs: tuple[str, ...] = ("residuals",)
    requires = "writes"

    @abstractmethod
    def sweeps(self, store: ModelStore, study: Study) -> list[Sweep]: ...

    def outcomes(self, store: ModelStore, study: Study) -> list[Outcomes]:
        """Of each sweep."""
        given, found = _answers(store), []
        for sweep in self.sweeps(store, study):
            table = np.array([[given[trial.key] for trial in row] for row in sweep.rows()], dtype=float)
            right = table.reshape(len(sweep.lists), 1 + sweep.settings) == sweep.lists.length[:, None]
            found.append(Outcomes(sweep.lists, right[:, 0], right[:, 1:]))
        return found

    def pending(self, store: ModelStore, study: Study) -> list[Trial]:
        done = _answers(store)
        trials = (trial for sweep in self.sweeps(store, study) for row in sweep.rows() for trial in row)
        return list({trial.key: trial for trial in trials if trial.key not in done}.values())

    def covers(self, study: Study, item: Trial) -> list[Hashable]:
        return [item.key]

    def compute(self, backend: "Engine", store: ModelStore, study: Study, work: list[Trial], tick: Tick) -> None:
        sequences = backend.chat_format.resumed(contexts(backend, [trial.record for trial in work]))
        for sequence, trial in zip(sequences, work, strict=True):
            sequence.edit, sequence.brief = trial.edit, len(trial.record["tokens"]) <= study.protocol.decoding.budget
            sequence.vector = trial.vectors(trial.edit.push) if trial.vectors and trial.edit.push else None
        for finished in batches(backend.run(sequences), tick):
            store.add(KIND, [{"key": work[sequence.index].key, **sequence.reply()} for sequence in finished])


def _answers(store: ModelStore) -> dict[str, int | None]:
    return {record["key"]: record["answer"] for record in store.read(KIND)}
