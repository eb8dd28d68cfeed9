"""The work that a model owes to its cases. It depends on the answers so far, so it is asked for again and again."""

import sys
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from listcount.architectures import Lacks
from listcount.declare import Claim, claims_in
from listcount.experiments.evidence import Evidence
from listcount.experiments.experiment import Study
from listcount.experiments.registry import destructive, ruled_out
from listcount.judging.inquiry import Inquiry, Procedure, premise_needs
from listcount.judging.look import Step
from listcount.judging.robustness import varied, worth_varying
from listcount.judging.stand_ins import mismatch
from listcount.paths import import_file
from listcount.store.store import ModelStore
from listcount.verdicts.result import Case


class Progress(NamedTuple):
    done: list[str]  # the experiments that are complete in the run's own study
    undone: list[Step]  # in the order in which to do them
    certain: list[Step]  # those of them that no premise can still spare
    further: list[Step]  # the complete steps that have more lists than that study


@dataclass
class Needs:
    model: str
    cases: list[Case]
    procedure: Procedure

    @property
    def for_premises(self) -> list[str]:
        return premise_needs([premise for case in self.cases for premise in case.premises])

    def missing(self, store: ModelStore, study: Study, lacks: Lacks) -> list[str]:
        undone = self.progress(store.under(study.settings, strict=True), study, lacks).undone
        return list(dict.fromkeys(step.experiment for step in undone))

    def progress(self, store: ModelStore, study: Study, lacks: Lacks) -> Progress:
        """It is worked out once for each state of the store, since that can take judging every case."""
        state = (*lacks, *((path, path.stat().st_mtime_ns) for path in sorted(store.folder.glob("*/[0-9a-f]*"))))
        if (strict := self._known.get((state, True))) and not strict.undone:
            return strict
        if (state, store.strict) not in self._known:
            self._known[state, store.strict] = self._progress(Evidence(store, study), lacks)
        return self._known[state, store.strict]

    @cached_property
    def _known(self) -> dict[Hashable, Progress]:
        return {}

    @cached_property
    def _claims(self) -> dict[str, Claim]:
        """A file that only pytest can import has none, and its claims get no more lists."""
        found: dict[str, Claim] = {}
        for file in {case.file for case in self.cases if case.file}:
            sys.path.append(str(file.parent))  # as under pytest, it may import the modules beside it
            with suppress(Exception):
                found |= {claim.id: claim for claim in claims_in(import_file(file))}
            sys.path.pop()
        return found

    def _progress(self, evidence: Evidence, lacks: Lacks) -> Progress:
        cases = [case for case in self.cases if not ruled_out(case.experiments, lacks)]
        if mismatch(
            self.model, evidence.store.manifests()
        ):  # our bounds then count in full, as they will for the judge
            cases = [case.on_a_stand_in() for case in cases]
        # Which optional evidence a claim gets depends on what the other cases need at their first looks.
        found = [inquiry for case in cases for inquiry in self._inquiries(case, evidence, further=False)]
        wanted = {step.experiment for inquiry in found for step in inquiry.steps + inquiry.doubtful}
        wanted.update(name for case in cases for name in case.optional)
        done = [name for name in evidence.experiments if name in wanted and evidence.has(name)]
        for case in cases if self.procedure.auto or self.procedure.variations else ():
            found += self._inquiries(case.with_optional(done), evidence, further=True)
        certain, own = {step.key for inquiry in found for step in inquiry.steps}, evidence.study
        steps = {step.key: step for inquiry in found for step in inquiry.steps + inquiry.doubtful}.values()
        undone = [step for step in steps if not evidence.under(step.study).has(step.experiment)]
        larger = [step for step in steps if step.study.size > own.size and step.study.protocol == own.protocol]
        place = {name: at for at, name in enumerate(evidence.experiments)}

        def order(step: Step) -> tuple[bool, bool, int, int]:
            if destructive([step.experiment]):
                return True, False, 0, place[step.experiment]
            return False, step.study.protocol != own.protocol, step.study.size, place[step.experiment]

        undone.sort(key=order)
        return Progress(
            done,
            undone,
            [step for step in undone if step.key in certain],
            [step for step in larger if step not in undone],
        )

    def _inquiries(self, case: Case, evidence: Evidence, further: bool) -> list[Inquiry]:
        """A model that cannot judge a case alone, while it is loaded, does all that the case could ask of it."""
        alone = further and case.judged_alone and {*case.corpora} <= {*self.procedure.corpora}
        claim = self._claims.get(case.id) if alone else None
        inquiries = [inquiry := Inquiry(case, claim, {self.model: evidence}, evidence.study, self.procedure)]
        with suppress(Exception):  # a claim that fails is reported as an error, when it is judged
            result = inquiry.result()
            if further and (result or not claim) and not inquiry.doubtful and worth_varying(inquiry, result):
                for _, other in varied(inquiry):
                    inquiries.append(other)
                    other.result()
        return inquiries
