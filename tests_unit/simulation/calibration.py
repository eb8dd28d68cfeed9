"""How often the rules give each verdict, when the truth is known."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from simulation.arrays import Simulated
from simulation.claims import CLAIMS, cases, row
from simulation.panel import PANEL
from simulation.variants import VARIANTS

# A correlation over 13 lengths has 13 points at any size.
UNSETTLED = ("corpus_frequency_fades", "neighbour_mass_tracks_errors")


@dataclass
class Tally:
    """Verdicts over seeds, by (claim, model) when the claim is true and by (claim, variant) when it is false."""

    seeds: int = 0
    passing_panels: int = 0
    true: dict = field(default_factory=lambda: defaultdict(Counter))
    false: dict = field(default_factory=lambda: defaultdict(Counter))

    def add(self, true, false):
        self.seeds += 1
        self.passing_panels += not any(result.scope == "paper" and fails(result) for result in true.values())
        for counts, rows in ((self.true, true), (self.false, false)):
            for key, result in rows.items():
                counts[key][result.verdict] += 1

    def rates(self, claim):
        """At its worst model or variant: holds when true, contradicted when true, holds when false."""
        true = [tally for (id_, _), tally in self.true.items() if id_ == claim and tally["not_applicable"] < self.seeds]
        false = [tally for (id_, _), tally in self.false.items() if id_ == claim]
        counts = min(tally["holds"] for tally in true), max(tally["contradicted"] for tally in true)
        return tuple(count / self.seeds for count in (*counts, max(tally["holds"] for tally in false)))


def fails(result):
    return result.verdict == "contradicted" or result.unreadable


def case_for(claim, change):
    return next(case for case in cases(claim) if {*change.models} <= {*case.models})


def simulate(traits, size, seed):
    return {name: Simulated(name, its, size, seed) for name, its in traits.items()}


def trial(size, seed):
    """One draw of the true panel, and one of each variant that has an effect removed."""
    panel = simulate(PANEL, size, seed)
    true = {(claim, case.subject): row(case, panel) for claim in CLAIMS for case in cases(claim)}
    false = {
        (claim, at): row(case_for(claim, change), panel | simulate(change.panel(), size, seed))
        for claim in CLAIMS
        for at, change in enumerate(VARIANTS[claim][1:])
    }
    return true, false
