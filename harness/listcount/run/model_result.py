"""What a run has to say of one model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from listcount.analysis.generations import Generations
from listcount.experiments.evidence import Evidence
from listcount.model import Model
from listcount.paper import PAPER
from listcount.run import glossary
from listcount.run.status import ModelStatus
from listcount.verdicts.gates import unreadable
from listcount.verdicts.thresholds import Rules


@dataclass
class ModelResult:
    name: str
    model: Model
    status: ModelStatus
    evidence: Evidence | None
    rules: Rules

    def get(self, experiment: str) -> Any:
        """A kind of evidence, or None if this run has none of it."""
        return self.evidence[experiment] if self.evidence and experiment in self.status.done else None

    @property
    def short_name(self) -> str:
        return self.name if len(self.name) <= 40 else f"…{self.name[-39:]}"

    @property
    def in_paper(self) -> bool:
        return self.name in PAPER and not self.status.stand_in

    @cached_property
    def answers_by_experiment(self) -> list[tuple[str, Generations]]:
        return self.evidence.answers(self.status.done) if self.evidence else []

    @property
    def answer_sets(self) -> list[Generations]:
        return [answers for _, answers in self.answers_by_experiment]

    @cached_property
    def unreadable(self) -> str | None:
        return unreadable(self.answer_sets[0], self.rules.gates) if self.answer_sets else None

    @cached_property
    def cautions(self) -> list[str]:
        found = list(self.status.cautions)
        if share := self.facts.get("counted_aloud"):
            found.append(
                f"{self.name} counted or thought aloud in {share:.1%} of its replies; there its total is read."
            )
        return found

    @cached_property
    def classes(self) -> list[str] | None:
        if self.unreadable or self.get("generations") is None:
            return None
        return self.rules.modes.classes(self.get("generations"), self.rules.confidence.holds)

    @property
    def mode(self) -> str:
        if self.classes is None:
            return "unreadable" if self.unreadable else "not classed" if self.evidence else "not run"
        return ", ".join(self.classes) or "no class"

    @property
    def class_terms(self) -> list[glossary.Term]:
        return [glossary.mode_class(name, self.rules.modes) for name in self.classes or []]

    @property
    def plain_mode(self) -> str:
        return ", ".join(term.name for term in self.class_terms) or self.mode

    @cached_property
    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"source": self.model.source, "family": self.model.family}
        facts |= {"problem": self.status.problem, "mode_class": self.classes}
        facts["manifests"] = [manifest.model_dump(mode="json") for manifest in self.status.manifests]
        for answers in self.answer_sets[:1]:
            facts["prompts"], facts["accuracy"] = len(answers), float(answers.right.mean())
            facts["no_integer"] = float((~answers.answered & ~answers.truncated).mean())
            aloud = (answers.form == "counted") & answers.answered
            facts["counted_aloud"] = float(aloud.mean())
            facts["cut_off"] = float(answers.truncated.mean())
        if lever := self.get("lever"):
            facts["lever_layer"] = lever.best_layer
            if self.classes is not None:
                facts["concentration_rule"] = self.rules.modes.forecast(self.get("generations"), lever.fix_rate())
        return facts
