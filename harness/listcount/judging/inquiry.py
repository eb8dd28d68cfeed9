"""Following one case to its verdict: its premises, then a look at each of its sizes until one decides."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from listcount.analysis.estimates import Cells, Estimate
from listcount.analysis.premises import PREMISES
from listcount.declare import Claim
from listcount.errors import NotApplicable
from listcount.experiments.evidence import Evidence
from listcount.experiments.experiment import Study
from listcount.experiments.registry import with_needs
from listcount.judging.look import Look, Step
from listcount.protocol.schema import MAX_SIZE
from listcount.protocol.variations import Variation
from listcount.verdicts.gates import unreadable
from listcount.verdicts.result import Case, ClaimResult, Verdict
from listcount.verdicts.rules import Ruling
from listcount.verdicts.thresholds import Thresholds

Failure = tuple[Verdict, str]  # and the reason
NOT_DRAWN = "The lists of the next look are not stored."


@dataclass(frozen=True)
class Procedure:
    """How a run judges, whatever the case."""

    thresholds: Thresholds
    extend: bool = False  # whether to measure a claim whose premise fails
    auto: bool = False
    variations: list[Variation] | None = None  # None without --robustness
    corpora: dict[str, list[list[int]]] = field(default_factory=dict)  # the counts of those that have been read


def premise_needs(premises: list[str]) -> list[str]:
    return with_needs(name for premise in premises for name in PREMISES[premise].needs)


@dataclass
class Inquiry:
    """It goes as far as the stored evidence allows, and notes in `steps` all that it needed on the way."""

    case: Case
    claim: Claim | None  # None if it is not to be called, or only by pytest
    evidence: Mapping[str, Evidence]  # by model
    study: Study
    procedure: Procedure
    last_size: int = MAX_SIZE  # no look goes beyond it
    steps: list[Step] = field(default_factory=list)
    finished: bool = True  # false once a step was found undone
    doubtful: list[Step] = field(default_factory=list)  # those that are needed only if an unjudged premise holds
    ruling: Ruling | None = None

    @cached_property
    def first(self) -> Look:
        first, *later = self.case.looks
        return Look(self.evidence, self.study.at(first), self.case.measured_on, tracing=bool(later))

    @cached_property
    def failed_premise(self) -> Failure | None:
        """The first that fails. One whose evidence is lacking has not failed yet."""
        return next(filter(None, map(self._premise, self.case.premises)), None)

    @cached_property
    def ready(self) -> bool:
        """Whether the claim is to be called, and can be."""
        return (self.procedure.extend or not self.failed_premise) and self._reach(self.first)

    def given(self, name: str, look: Look) -> Any:
        """What a claim gets for one of its arguments."""
        case, thresholds = self.case, self.procedure.thresholds
        fixed = {"expect": look.expect, "case": case, "thresholds": thresholds, "modes": thresholds.rules.modes}
        if name in case.corpora:
            return self.procedure.corpora[name]
        if name in case.optional and name not in case.experiments:
            return None
        return fixed[name] if name in fixed else look[name]

    def call(self, claim: Claim, look: Look, fixtures: Mapping[str, Any] | None = None) -> dict[str, Estimate]:
        """Calls the claim with its fixtures, and with the answers to any prompts of its own."""
        own = {prompts.argument: look[prompts.name] for prompts in self.case.prompt_sets}
        claim.function(**fixtures or {name: self.given(name, look) for name in claim.arguments}, **own)
        if look.estimates is None:
            raise RuntimeError("the claim never called expect")
        return look.estimates

    def result(self, fixtures: Mapping[str, Any] | None = None) -> ClaimResult | None:
        """None if it cannot be reached yet. `fixtures` are pytest's, for the first look."""
        failed = self.failed_premise
        if not (self.ready and self.claim):
            return self.case.result(*failed, unreadable=failed[0] == "inconclusive") if failed else None
        try:
            found = self._looks(self.claim, fixtures)
        except NotApplicable as why:
            return self.case.result("not_applicable", f"{', '.join(self.case.models)}: {why}")
        return self.case.result(*failed, measures=found.measures, gates=found.gates) if failed else found

    def _looks(self, claim: Claim, fixtures: Mapping[str, Any] | None) -> ClaimResult:
        """Only the cells of the open measures grow from one look to the next."""
        case, look = self.case, self.first
        gated = [name for name in case.experiments if name not in case.optional]
        estimates = self.call(claim, look, fixtures)
        sizes = dict.fromkeys(estimates, case.looks[0])
        self.ruling = ruling = Ruling(case, estimates, sizes, look.answers(gated), self.procedure.thresholds)
        for size in [] if self.failed_premise else case.looks[1:]:
            cells = ruling.open_cells
            if not ruling.open or size > self.last_size or not self._allows(size, cells):
                break
            if not self._reach(look := look.next(size, cells, case.measured_on)):
                return ruling.result.model_copy(update={"reason": f"{ruling.result.reason} {NOT_DRAWN}"})
            self.ruling = ruling = ruling.looked_again(size, self.call(claim, look), look.answers(gated))
        return ruling.result

    def _premise(self, name: str) -> Failure | None:
        """With --size=auto, one that just fails gets more lists too."""
        [model], rules = self.case.models, self.procedure.thresholds.rules
        premise, bound, needs = PREMISES[name], rules.premises[name], premise_needs([name])
        if not self._reach(look := Look(self.evidence, self.study, needs, tracing=self.procedure.auto)):
            return None
        for _, answers in self.evidence[model].under(self.study).answers(needs):
            if why := unreadable(answers, rules.gates):
                return "inconclusive", f"{model} cannot be judged: {why}."
        for size in [*rules.auto.looks[1:] * self.procedure.auto, 0]:
            found = premise.measure(rules.modes, *(look[needed] for needed in premise.needs))
            if min(values := (found.value, (found.if_read or found).value)) >= bound - 1e-9:
                return None
            doubt = found.interval(rules.confidence.holds)[1] >= bound
            more = doubt and size and self._allows(size, found.cells)
            if not (more and self._reach(look := look.next(size, found.cells, needs))):
                break
        if max(values) >= bound:
            why = f"the premise {name} depends on replies that could not be read"
            return "inconclusive", f"{model} cannot be judged: {why}."
        measured = f" ({found.value:z.2f}, where {bound:g} is needed)" * (not math.isnan(found.value))
        advice = ", though a larger --size may show otherwise" * doubt
        return "not_applicable", f"{model} fails the premise {name}: it has {premise.lacking}{measured}{advice}."

    def _allows(self, size: int, cells: Cells | None) -> bool:
        """Cells that are not known count as the whole lattice."""
        protocol = self.study.protocol
        count = len(protocol.pools) * len(protocol.lengths) if cells is None else len(cells)
        return size * count <= self.procedure.thresholds.rules.auto.most_lists

    def _reach(self, look: Look) -> bool:
        (self.steps if self.finished or self.procedure.extend else self.doubtful).extend(look.steps)
        self.finished &= (stored := look.stored)
        return stored
