"""Intervened answers. Each is stored under its prompt and its edit, so no sweep repeats another's work."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from listcount.analysis.generations import Generations
from listcount.analysis.interventions import Outcomes
from listcount.edits import UNCHANGED, Edit
from listcount.recipes.generations import contexts
from listcount.recipes.recipe import Recipe, Study, Tick, batches
from listcount.store.files import digest
from listcount.store.store import Record, Shelf

if TYPE_CHECKING:
    from listcount.engine.engine import Engine

KIND = "interventions"
Vectors = Callable[[str], NDArray[np.float32]]  # from the name in Edit.push


@dataclass(frozen=True)
class Sweep:
    """Some lists, and the same number of edits for each."""

    lists: Generations
    records: list[Record]  # the un-intervened turn of each list in the set, by id
    settings: int
    edits: Callable[[int], list[Edit]]  # by list id
    vectors: Vectors | None = None

    def rows(self) -> list[list["Trial"]]:
        """For each list, an unchanged rerun and then its edits. In bf16 a rerun can differ from the first answer."""
        rows = []
        for id_ in self.lists.id.tolist():
            one = self.records[id_]
            context = digest(f"{one['prompt']}{one['tokens'][: one['position']]}".encode())
            edits = [UNCHANGED, *self.edits(id_)]
            rows.append([Trial(f"{context} {edit.key}", one, edit, self.vectors) for edit in edits])
        return rows


@dataclass(frozen=True)
class Trial:
    key: str
    record: Record
    edit: Edit
    vectors: Vectors | None = field(repr=False)


def answers(shelf: Shelf) -> dict[str, int | None]:
    return {one["key"]: one["answer"] for one in shelf.read(KIND)}


def outcomes(shelf: Shelf, sweep: Sweep) -> Outcomes:
    given = answers(shelf)
    table = np.array([[given[trial.key] for trial in row] for row in sweep.rows()], dtype=float)
    right = table.reshape(len(sweep.lists), 1 + sweep.settings) == sweep.lists.length[:, None]
    return Outcomes(sweep.lists, right[:, 0], right[:, 1:])


def _is_brief(record: Record, study: Study) -> bool:
    """Whether the reply with no edit kept to the budget of a direct answer."""
    return len(record["tokens"]) <= study.protocol.decoding.budget


def make(engine: "Engine", shelf: Shelf, study: Study, trials: list[Trial], tick: Tick) -> None:
    turns = engine.codec.resumed(contexts(engine, [trial.record for trial in trials]))
    for turn, trial in zip(turns, trials, strict=True):
        turn.edit, turn.brief = trial.edit, _is_brief(trial.record, study)
        turn.vector = trial.vectors(trial.edit.push) if trial.vectors and trial.edit.push else None
    for finished in batches(engine.run(turns), tick):
        shelf.add(KIND, [{"key": trials[turn.index].key, **turn.reply()} for turn in finished])


def recipe(
    sweeps: Callable[[Shelf, Study], list[Sweep]],
    read: Callable[[Shelf, Study], Any],
    most: Callable[[Study, int], int],
    *needs: str,
) -> Recipe:
    def todo(shelf: Shelf, study: Study) -> list[Trial]:
        done = answers(shelf)
        trials = (trial for sweep in sweeps(shelf, study) for row in sweep.rows() for trial in row)
        return list({trial.key: trial for trial in trials if trial.key not in done}.values())

    return Recipe(read, todo, make, needs, most=most)
