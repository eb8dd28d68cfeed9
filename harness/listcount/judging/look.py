"""One look at a case: the evidence that its claim is given, and what the claim measures on it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from listcount.analysis.estimates import Cells, Estimate
from listcount.analysis.generations import Generations
from listcount.experiments.evidence import Evidence
from listcount.experiments.experiment import Study
from listcount.experiments.registry import with_needs
from listcount.verdicts.rules import Measured, labelled


class Step(NamedTuple):
    """An experiment, and the study that says which lists it is done on."""

    experiment: str
    study: Study

    @property
    def key(self) -> Hashable:
        return self.experiment, self.study.key


@dataclass
class Look:
    evidence: Mapping[str, Evidence]  # by model
    study: Study  # of the first look
    experiments: list[str]  # those that must be complete
    grown: dict[str, Study] = field(default_factory=dict)  # the experiments that have more lists than at first
    tracing: bool = False  # whether estimates are to know their cells
    estimates: dict[str, Estimate] | None = None  # once the claim has given them

    def next(self, size: int, cells: Cells | None, everything: list[str]) -> "Look":
        """With more lists in some cells; or, if it is not known which, in all of `everything`."""
        whole = self.study.at(size)
        if cells is None:
            grown = dict.fromkeys(everything, whole)
        else:
            by_name: dict[str, set[tuple[str, str, int]]] = {}
            for cell in cells:
                for name in with_needs([cell.experiment]) or [cell.experiment]:
                    by_name.setdefault(name, set()).add(cell[1:])
            grown = {
                name: replace(whole, growing=frozenset(growing), first_size=self.study.size)
                for name, growing in sorted(by_name.items())
            }
        return Look(self.evidence, self.study, list(grown), grown, self.tracing)

    @property
    def steps(self) -> list[Step]:
        return [Step(name, self.grown.get(name, self.study)) for name in self.experiments]

    @property
    def stored(self) -> bool:
        return all(own.under(study).has(name) for own in self.evidence.values() for name, study in self.steps)

    def of(self, model: str, name: str) -> Evidence:
        return self.evidence[model].under(self.grown.get(name, self.study))

    def __getitem__(self, name: str) -> Any:
        """An experiment's evidence: a dict of it by model, if there are several."""
        each = {model: self.of(model, name)[name] for model in self.evidence}
        each = {model: _traced(found, name) for model, found in each.items()} if self.tracing else each
        return each if len(each) > 1 else each.popitem()[1]

    def answers(self, names: Iterable[str]) -> list[tuple[str, Generations]]:
        """The sets of answers that gates apply to, each with a name. A model's lattice comes first."""
        return [
            (model if name == "generations" else f"{model} ({name})", answers)
            for model, own in self.evidence.items()
            for name in sorted(names, key=lambda name: name != "generations")
            if own.experiments[name].gated
            for _, answers in self.of(model, name).answers([name])
        ]

    def expect(self, **measured: Measured) -> None:
        """Judges the claim on the measures given by name. Call it once, last."""
        if self.estimates is not None:
            raise RuntimeError("a claim calls expect once, with all of its measures")
        self.estimates = labelled(measured)


def _traced(found: Any, name: str) -> Any:
    """Only plain answers grow cell by cell. A probe or an intervention needs its whole set."""
    if isinstance(found, dict):
        return {key: _traced(value, name) for key, value in found.items()}
    return found.traced(name) if isinstance(found, Generations) else found
