"""A model's stored evidence, for reading."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from listcount.analysis.generations import Generations
from listcount.analysis.residuals import Residuals
from listcount.experiments.experiment import Experiment, Study
from listcount.experiments.registry import experiments_of
from listcount.store.store import ModelStore


@dataclass
class Evidence:
    """Indexed by the name of an experiment; each is read once."""

    store: ModelStore
    study: Study
    seen: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def experiments(self) -> dict[str, Experiment[Any]]:
        return experiments_of(self.study)

    def __getitem__(self, name: str) -> Any:
        if name not in self.seen:
            self.seen[name] = self.experiments[name].read(self.store, self.study)
        return self.seen[name]

    def answers(self, names: Iterable[str]) -> list[tuple[str, Generations]]:
        """The un-intervened answers that some experiments hold, with the name of each. The lattice's come first."""
        found = []
        for name in sorted(names, key=lambda name: name != "generations"):
            held = self[name].answers if isinstance(self[name], Residuals) else self[name]
            several = held.values() if isinstance(held, dict) else [held]
            found += [(name, answers) for answers in several if isinstance(answers, Generations)]
        return found
