"""One case being judged: what stands in its way, or else its result."""

from collections.abc import Mapping
from typing import Any

from listcount.declare import Claim
from listcount.experiments.evidence import Evidence
from listcount.experiments.experiment import Study
from listcount.experiments.registry import ruled_out
from listcount.judging.inquiry import Failure, Inquiry, Procedure
from listcount.judging.robustness import robustness
from listcount.run.status import RunStatus
from listcount.verdicts.gates import too_small
from listcount.verdicts.result import Case, ClaimResult


class Judgement:
    def __init__(
        self,
        claim: Claim,
        case: Case,
        status: RunStatus,
        evidence: Mapping[str, Evidence],  # by model, for those that have any
        study: Study,
        procedure: Procedure,
    ) -> None:
        self.statuses = {name: status.models[name] for name in case.models}
        if any(model.stand_in for model in self.statuses.values()):
            case = case.on_a_stand_in()
        self.case = case.with_optional(set.intersection(*({*model.done} for model in self.statuses.values())))
        self.corpora, self.thresholds = status.corpora, procedure.thresholds
        there = {name: evidence[name] for name in case.models if name in evidence}
        self.inquiry = Inquiry(self.case, claim, there, study, procedure)
        self.expect = self.inquiry.first.expect
        self.result = None  # if the claim is not to be called at all
        if obstacle := self._obstacle():
            unreadable = obstacle[0] == "inconclusive" and not case.too_small
            self.result = self._with_robustness(self.case.result(*obstacle, unreadable=unreadable))

    def _obstacle(self) -> Failure | None:
        case, statuses, inquiry = self.case, self.statuses, self.inquiry
        if case.undefined:
            return "not_applicable", case.undefined
        for name, status in statuses.items():
            if why := ruled_out(case.experiments, status.lacks):
                return "not_applicable", f"It needs the internals of {name}, and {why}."
        if case.too_small and not any(status.problem and not status.manifests for status in statuses.values()):
            return "inconclusive", f"The claim cannot be judged: {too_small(self.thresholds.gates_of(case.id))}."
        lacking = {name: status for name, status in statuses.items() if not self._has_first_look(name)}
        if inquiry.evidence and inquiry.failed_premise and (lacking or not inquiry.procedure.extend):
            return inquiry.failed_premise
        for name, status in lacking.items():
            if status.crashed:
                return "error", f"{name}: {status.problem}"
        if lacking and len(statuses) == 1:
            return "not_run", f"{case.models[0]}: {statuses[case.models[0]].problem}"
        if lacking:
            advice = f"run with --models={','.join(lacking)}, here or into a store that you copy here"
            return "not_run", f"It lacks evidence: {advice}."
        return next((("not_run", why) for name in case.corpora if (why := self.corpora[name].problem)), None)

    def _has_first_look(self, model: str) -> bool:
        first = self.inquiry.first
        complete = {*self.case.experiments} <= {*self.statuses[model].done}
        return complete and all(first.of(model, name).has(name) for name in first.experiments)

    def __getitem__(self, name: str) -> Any:
        """A corpus's counts, or an experiment's evidence: a dict of it by model, if the claim is about several."""
        return self.inquiry.given(name, self.inquiry.first)

    def call(self, fixtures: Mapping[str, Any] | None = None) -> ClaimResult:
        """Calls the claim, with pytest's fixtures if there are any."""
        result = self.inquiry.result(fixtures)
        assert result
        return self._with_robustness(result)

    def _with_robustness(self, result: ClaimResult) -> ClaimResult:
        if self.inquiry.procedure.variations is None:
            return result
        return result.model_copy(update={"robustness": robustness(self.inquiry, result)})
