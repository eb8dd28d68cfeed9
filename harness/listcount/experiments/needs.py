"""Which experiments a model's cases need. Those of a case whose premise fails cannot change a verdict."""

import math
from dataclasses import dataclass, field

from listcount.analysis.premises import PREMISES
from listcount.architectures import Lacks
from listcount.experiments.evidence import Evidence
from listcount.experiments.experiment import Study
from listcount.experiments.registry import experiments_of, ruled_out, with_needs
from listcount.store.store import ModelStore
from listcount.verdicts.gates import unreadable
from listcount.verdicts.result import Case, Verdict
from listcount.verdicts.thresholds import Rules


@dataclass
class Needs:
    cases: list[Case] = field(default_factory=list)
    rules: Rules | None = None  # None: every premise is taken as met, as with --extend

    @property
    def for_premises(self) -> list[str]:
        return premise_needs([premise for case in self.cases for premise in case.premises])

    @property
    def optional(self) -> set[str]:
        return {name for case in self.cases for name in case.optional}

    def certain_or_open(self, store: ModelStore, study: Study) -> set[str]:
        """Less those that only a failed premise's claims need, as far as the store shows that yet."""
        evidence, failing = Evidence(store, study), set()
        for premise in {premise for case in self.cases for premise in case.premises} if self.rules else ():
            pending = (evidence.experiments[name].pending(store, study) for name in premise_needs([premise]))
            if self.rules and store.manifests() and not any(pending) and failure(premise, evidence, self.rules):
                failing.add(premise)
        wanted = set()
        for case in self.cases:
            failed = [premise for premise in case.premises if premise in failing]
            wanted.update(premise_needs(failed[:1]) if failed else case.experiments)
        return wanted

    def missing(self, store: ModelStore, study: Study, lacks: Lacks) -> list[str]:
        return self.progress(store.under(study.settings, strict=True), study, lacks)[1]

    def progress(self, store: ModelStore, study: Study, lacks: Lacks) -> tuple[list[str], list[str]]:
        """The experiments that are complete, and the needed ones that are not."""
        wanted, known = self.certain_or_open(store, study), store.manifests()
        done: list[str] = []
        incomplete: list[str] = []
        for name, experiment in experiments_of(study).items():
            if name in wanted | self.optional and not ruled_out([name], lacks):
                waits = not known or any(need in incomplete for need in experiment.needs)
                (incomplete if waits or experiment.pending(store, study) else done).append(name)
        return done, [name for name in incomplete if name in wanted]


def premise_needs(premises: list[str]) -> list[str]:
    return with_needs(name for premise in premises for name in PREMISES[premise].needs)


def failure(name: str, evidence: Evidence, rules: Rules) -> tuple[Verdict, str] | None:
    """The verdict on a claim with this premise, and a clause about the model; None if the premise is met."""
    for _, answers in evidence.answers(premise_needs([name])):
        if why := unreadable(answers, rules.gates):
            return "inconclusive", f"cannot be judged: {why}"
    premise, bound = PREMISES[name], rules.premises[name]
    found = premise.measure(rules.modes, *(evidence[needed] for needed in premise.needs))
    if min(found.value, (found.if_read or found).value) >= bound - 1e-9:
        return None
    if found.value >= bound or (found.if_read or found).value >= bound:
        return "inconclusive", f"cannot be judged: the premise {name} depends on replies that could not be read"
    doubt = ", though a larger --size may show otherwise" * (found.interval(rules.confidence.holds)[1] >= bound)
    measured = f" ({found.value:z.2f}, where {bound:g} is needed)" * (not math.isnan(found.value))
    return "not_applicable", f"fails the premise {name}: it has {premise.lacking}{measured}{doubt}"
