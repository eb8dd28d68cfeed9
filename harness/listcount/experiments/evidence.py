"""A model's stored evidence, for reading."""

from collections.abc import Hashable, Iterable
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
    complete: dict[str, bool] = field(default_factory=dict)
    views: dict[Hashable, "Evidence"] = field(default_factory=dict)  # of the same store, by the key of their study

    def under(self, study: Study) -> "Evidence":
        """The same model's evidence in another study."""
        self.views.setdefault(self.study.key, self)
        if study.key not in self.views:
            self.views[study.key] = self._view(study)
        return self.views[study.key]

    def _view(self, study: Study) -> "Evidence":
        return Evidence(self.store.under(study.settings, self.store.strict), study, views=self.views)

    def has(self, name: str) -> bool:
        """Whether an experiment has no work left, as of the first time that this was asked."""
        if name not in self.complete:
            self.complete[name] = self.is_ready(name) and not self.experiments[name].pending(self.store, self.study)
        return self.complete[name]

    def is_ready(self, name: str) -> bool:
        """Whether all that an experiment needs is there."""
        return bool(self.store.manifests()) and all(map(self.has, self.experiments[name].needs))

    @property
    def reasons(self) -> bool:
        """Whether any of its residuals was taken after reasoning."""
        return any(record["position"] for record in self.store.read("residuals"))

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
