"""How often the rules give each verdict, when the truth is known."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from listcount.protocol.schema import PAPER_SIZE
from simulation.arrays import Simulated
from simulation.claims import CLAIMS, cases, row
from simulation.random_panel import Draw, declining
from simulation.traits import Traits, slips
from simulation.variants import VARIANTS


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
    """A true panel drawn at random, and each variant of it that has an effect removed."""
    traits = Draw(seed).panel()
    panel = simulate(traits, size, seed)
    true = {(claim, case.subject): row(case, panel) for claim in CLAIMS for case in cases(claim)}
    false = {
        (claim, at): row(case_for(claim, change), panel | simulate(change.panel(traits), size, seed))
        for claim in CLAIMS
        for at, change in enumerate(VARIANTS[claim][1:])
    }
    return true, false


def holds_despite_decline(slope, seeds):
    """How often parity_drop holds at the paper's size, on a gap of 0.25 in an accuracy that falls with length."""
    traits = Traits(declining(0.25, slope), slips(down=0.42, up=0.5, two_off=0.08))
    case = cases("parity_drop")[0]
    rows = (row(case, {case.subject: Simulated("any", traits, PAPER_SIZE, seed)}) for seed in range(seeds))
    return sum(result.verdict == "holds" for result in rows) / seeds
