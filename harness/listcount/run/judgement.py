"""One case being judged: the evidence that its claim is given, and the result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from listcount.errors import NotApplicable
from listcount.experiments.evidence import Evidence
from listcount.experiments.needs import failure, premise_needs
from listcount.experiments.registry import ruled_out
from listcount.run.status import RunStatus
from listcount.verdicts import rules
from listcount.verdicts.gates import too_small
from listcount.verdicts.result import Case, ClaimResult, Verdict
from listcount.verdicts.thresholds import Thresholds


@dataclass
class Judgement:
    case: Case
    status: RunStatus
    evidence: Mapping[str, Evidence]  # by model, for those that have any
    thresholds: Thresholds
    extend: bool  # whether to measure a claim whose premise fails
    result: ClaimResult | None = None

    def __post_init__(self) -> None:
        case, statuses = self.case, [self.status.models[name] for name in self.case.models]
        stored = [name for name in case.optional if all(name in status.done for status in statuses)]
        scope = "extension" if case.scope == "paper" and any(status.stand_in for status in statuses) else case.scope
        self.case = case.model_copy(update={"scope": scope, "experiments": case.experiments + stored})
        self.failed_premise = self._failed_premise()
        if obstacle := self._obstacle():
            self.result = self.case.result(
                *obstacle, unreadable=self.failed_premise == obstacle and obstacle[0] == "inconclusive"
            )

    def _failed_premise(self) -> tuple[Verdict, str] | None:
        for premise in self.case.premises:
            [model] = self.case.models
            if {*premise_needs([premise])} <= {*self.status.models[model].done} and (
                failed := failure(premise, self.evidence[model], self.thresholds.rules)
            ):
                return failed[0], f"{model} {failed[1]}."
        return None

    def _obstacle(self) -> tuple[Verdict, str] | None:
        """Why the claim is not to be called at all."""
        case, statuses = self.case, {name: self.status.models[name] for name in self.case.models}
        if case.undefined:
            return "not_applicable", case.undefined
        for name, status in statuses.items():
            if why := ruled_out(case.experiments, status.lacks):
                return "not_applicable", f"It needs the internals of {name}, and {why}."
        if case.too_small and not any(status.problem and not status.manifests for status in statuses.values()):
            return "inconclusive", f"The claim cannot be judged: {too_small(self.thresholds.gates_of(case.id))}."
        lacking = {name: status for name, status in statuses.items() if {*case.experiments} - {*status.done}}
        if self.failed_premise and (lacking or not self.extend):
            return self.failed_premise
        for name, status in lacking.items():
            if status.crashed:
                return "error", f"{name}: {status.problem}"
        if lacking and len(statuses) == 1:
            return "not_run", f"{case.models[0]}: {statuses[case.models[0]].problem}"
        if lacking:
            advice = f"run with --models={','.join(lacking)}, here or into a store that you copy here"
            return "not_run", f"It lacks evidence: {advice}."
        return next((("not_run", why) for name in case.corpora if (why := self.status.corpora[name].problem)), None)

    def __getitem__(self, name: str) -> Any:
        """A corpus's counts, or an experiment's evidence: a dict of it by model, if the claim is about several."""
        if name in self.case.corpora:
            return self.status.corpora[name].counts
        if name in self.case.optional and name not in self.case.experiments:
            return None
        each = {model: self.evidence[model][name] for model in self.case.models}
        return each if len(each) > 1 else each.popitem()[1]

    def expect(self, **measured: rules.Measured) -> None:
        """Judges the claim on the measures given by name. Call it once, last."""
        if self.result:
            raise RuntimeError("a claim calls expect once, with all of its measures")
        gated, size = [], 0
        for model in self.case.models:
            evidence = self.evidence[model]
            required = [name for name in self.case.experiments if name not in self.case.optional]
            names = [name for name in required if evidence.experiments[name].gated]
            for name, answers in evidence.answers(names):
                gated.append((model if name == "generations" else f"{model} ({name})", answers))
            size = evidence.study.size
        self.result = rules.judge(self.case, measured, gated, self.thresholds, size)
        if self.failed_premise:
            self.result = self.case.result(*self.failed_premise, measures=self.result.measures, gates=self.result.gates)

    def call(self, claim: Callable[..., None], arguments: dict[str, Any]) -> ClaimResult:
        """Calls the claim with its fixtures, and with the answers to any prompts of its own."""
        own = {prompts.argument: self[prompts.name] for prompts in self.case.prompt_sets}
        try:
            claim(**arguments, **own)
        except NotApplicable as why:
            return self.case.result("not_applicable", f"{', '.join(self.case.models)}: {why}")
        if not self.result:
            raise RuntimeError("the claim never called expect")
        return self.result
