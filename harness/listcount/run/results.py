"""All that a run has to say, from which every form of the report is made."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from listcount import shipped
from listcount.analysis.generations import Generations
from listcount.experiments.corpora import Counted
from listcount.judging.look import Step
from listcount.paths import FIXTURES
from listcount.protocol.loading import read_choices
from listcount.protocol.schema import PAPER_SIZE
from listcount.run.findings import Finding, findings
from listcount.run.model_result import ModelResult
from listcount.run.provenance import provenance
from listcount.run.settings import Settings, shipped_claims
from listcount.verdicts.baseline import departures
from listcount.verdicts.result import PANEL, ClaimResult


@dataclass(kw_only=True)
class Results:
    settings: Settings
    rows: list[ClaimResult]
    models: dict[str, ModelResult]
    corpora: dict[str, Counted]
    further: dict[str, list[Step]]  # by model: what --size=auto drew beyond its first size
    judging: bool  # false with --compute-only
    finished: bool
    command: str
    selection: list[str]  # what left some claims out
    damaged: list[Path]
    notes: list[str] = field(default_factory=list)  # on how the report itself was written

    def __post_init__(self) -> None:
        self.study, self.thresholds = self.settings.study, self.settings.thresholds
        self.baseline = self.settings.baseline if self.judging else None
        self.provenance = provenance(self.command, self.settings.options.folder, self.study, self.thresholds)
        served = [bool(model.model.endpoint) for model in self.ran]
        choices = read_choices(FIXTURES, self.study.protocol)
        self.choices = [choice.as_run(served, self.study.size, self.settings.options.auto) for choice in choices]
        self.provenance |= {"looks": self.thresholds.rules.auto.looks} if self.settings.options.auto else {}
        places = {claim: at for at, claim in enumerate(self.thresholds.claims)}  # the paper's order
        ordered = sorted(self.rows, key=lambda row: places[row.id])
        self.rows = [row.model_copy(update={"cautions": self._cautions_on(row)}) for row in ordered]

    def _cautions_on(self, row: ClaimResult) -> list[str]:
        models = [self.models[name] for name in row.models if name in self.models]
        found = self.threshold_changes(row) + [caution for model in models for caution in model.cautions]
        return found + (self._rule_misfits() if row.id == "mistral_prediction_miss" and row.scope == "paper" else [])

    def _rule_misfits(self) -> list[str]:
        """A miss on Mistral says little if our reading of the rule misses the models that it came from."""
        fits = [measure for row in self.rows if row.scope == "paper" for measure in row.measures]
        missed = [
            measure.name[9:-1] for measure in fits if measure.name.startswith("rule_fit[") and (measure.value or 0) < 0
        ]
        return [
            f"Our reading of the concentration rule also misses {' and '.join(missed)}, where it should fit."
        ] * bool(missed)

    def threshold_changes(self, row: ClaimResult | None = None) -> list[str]:
        """A sentence on those that a row rests on, or on all."""
        changed = [
            f"{key} {change}"
            for key, change in self._changed_thresholds.items()
            if not row or key.startswith((f"{row.id}.", "rules."))
        ]
        return [f"The thresholds are changed: {'; '.join(changed)}."] if changed else []

    @cached_property
    def _changed_thresholds(self) -> dict[str, str]:
        """A user's own claims have no shipped numbers to differ from."""
        changed = shipped.changes("thresholds", self.thresholds)
        sections = {key.partition(".")[0] for key in shipped.released("thresholds")}
        return {key: change for key, change in changed.items() if key.partition(".")[0] in sections}

    @property
    def ran(self) -> list[ModelResult]:
        return [model for model in self.models.values() if model.evidence]

    @property
    def lacking(self) -> list[ModelResult]:
        return [model for model in self.models.values() if model.status.problem]

    @property
    def not_run(self) -> list[tuple[str, str | None]]:
        """Each model or corpus that is lacking, and what to do."""
        corpora = [(f"{name} corpus", corpus.problem) for name, corpus in self.corpora.items() if corpus.problem]
        return [*((model.name, model.status.problem) for model in self.lacking), *corpora]

    @property
    def changed(self) -> list[str]:
        """The protocol's keys that are not as shipped."""
        return [key for choice in self.choices for key in choice.changed]

    @property
    def synthetic(self) -> list[str]:
        return [model.name for model in self.ran if any(made.synthetic for made in model.status.manifests)]

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before believing any verdict."""
        found = []
        if self.synthetic:
            which = "every model here" if len(self.synthetic) == len(self.ran) else ", ".join(self.synthetic)
            found.append(f"SYNTHETIC evidence, which says nothing about any real model, stands in for {which}.")
        found += [caution for model in self.ran for caution in model.cautions]
        found += [caution for corpus in self.corpora.values() for caution in corpus.cautions]
        found += self.threshold_changes() + self._rule_misfits()
        if self.changed:
            found.append(f"The protocol is changed in {', '.join(self.changed)}.")
        if self.selection and self.rows:
            found.append(f"Only some claims were selected: {' '.join(self.selection)}.")
        if self.study.size < PAPER_SIZE and any(row.scope == "paper" and not row.skipped for row in self.rows):
            found.append(f"There are {self.study.size} lists in a cell, where the paper has {PAPER_SIZE}.")
        return found + self.notes

    def all_answers(self, model: ModelResult) -> Iterator[tuple[str, Generations]]:
        """Each set of answers with no intervention, and its label if it has one. Sets can share prompts."""
        assert model.evidence
        names = sorted(model.status.done, key=lambda name: name != "generations")
        for name, study in [Step(name, self.study) for name in names] + self.further.get(model.name, []):
            evidence = model.evidence.under(study)
            for _, answers in evidence.answers([name]):
                as_usual = name == "own_settings" and answers is evidence[name]["argmax"]
                yield "" if as_usual else evidence.experiments[name].label, answers

    def stages(self, model: ModelResult) -> dict[str, ModelResult]:
        """A model's checkpoints by stage, as far as they answered the common words."""
        line = {stage: self.models.get(name) for stage, name in model.model.partners.items()} | {"final": model}
        return {
            stage: checkpoint
            for stage, checkpoint in line.items()
            if checkpoint and checkpoint.get("words") and not checkpoint.unreadable
        }

    def failed_audits(self, row: ClaimResult) -> list[ClaimResult]:
        return [audit for audit in self.audits_of(row) if audit.casts_doubt_on(row)]

    def audits_of(self, row: ClaimResult) -> list[ClaimResult]:
        return [
            audit
            for audit in self.rows
            if row.id in audit.bears_on and {*audit.models} <= {*row.models} and not audit.skipped
        ]

    @cached_property
    def findings(self) -> list[Finding]:
        return findings(self.rows, shipped_claims())

    @property
    def decided_findings(self) -> list[Finding]:
        """All six, unless all are untested."""
        return self.findings if any(finding.status != "untested" for finding in self.findings) else []

    @property
    def surprises(self) -> list[ClaimResult]:
        """What a reader should see first: errors, and the paper's claims that did not come out as it says."""
        crashed = {model.name for model in self.lacking if model.status.crashed}  # explained once, under not_run
        errors = [row for row in self.rows if row.verdict == "error" and not crashed.intersection(row.models)]
        paper = [row for row in self.rows if row.scope == "paper"]
        contradicted = [row for row in paper if row.verdict == "contradicted"]
        doubted = [row for row in paper if row.verdict == "holds" and self.failed_audits(row)]
        return errors + contradicted + doubted

    def mode_of(self, name: str) -> str:
        return self.models[name].mode if name in self.models else "not run"

    @cached_property
    def problems(self) -> list[str]:
        """What makes the run fail, besides a failed claim."""
        found = [] if self.finished else ["The run was stopped early."]
        required = self.settings.wanted if self.settings.named or not self.judging else []
        lacking = [model for model in self.lacking if not model.status.predates or model.status.crashed]
        if failed := [model.name for model in lacking if model.name in required or model.status.crashed]:
            found.append(f"Could not run {', '.join(failed)}.")
        elif self.rows and all(row.skipped for row in self.rows):
            found.append("Every selected claim was skipped, so nothing was judged.")
        if unread := [name for name, corpus in self.corpora.items() if corpus.failed]:
            found.append(f"Could not read the {' or '.join(unread)} corpus.")
        if self.baseline is not None:
            found += departures(self.rows, self.baseline)
        unknown = [row for row in self.rows if row.name not in (self.baseline or {})]
        if garbled := {row.subject for row in unknown if row.unreadable and row.scope == "paper"}:
            found.append(
                f"The answers of {', '.join(sorted(garbled - {PANEL}) or ['a paper checkpoint'])} cannot be read."
            )
        return found

    @property
    def tally(self) -> list[str]:
        """A sentence for each scope. A claim counts once for each model that it is about."""
        sentences = []
        for scope, title in (("paper", "Paper claims"), ("extension", "Extensions"), ("audit", "Audits")):
            rows = [row for row in self.rows if row.scope == scope]
            count = Counter(row.verdict for row in rows)
            decided = f"{count['holds'] + count['contradicted']} decided"
            parts = [f"{decided} ({count['holds']} hold, {count['contradicted']} contradicted)"]
            parts.append(f"{count['inconclusive']} inconclusive")
            if scope == "paper":
                parts.append(f"{sum(row.magnitude == 'differs' for row in rows)} differ in magnitude")
            parts += [f"{count[v]} {v.replace('_', ' ')}" for v in ("not_applicable", "not_run", "error") if count[v]]
            if rows or scope == "paper":
                sentences.append(f"{title}: {', '.join(parts)}.")
        return sentences
