"""How often the rules give each verdict, when the truth is known."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from listcount.experiments.registry import EXPERIMENTS
from listcount.experiments.residuals import Rerun
from listcount.protocol.schema import PAPER_SIZE
from simulation.arrays import Simulated
from simulation.claims import CLAIMS, cases, judged, row, session
from simulation.random_panel import Draw, declining
from simulation.traits import Traits, slips
from simulation.variants import VARIANTS

TRIALS = {
    "lever": lambda lever: [fixes.fixed for fixes in {*lever.sites.values()}],
    "scale_grid": lambda grid: [grid.fixed],
    "scale_sweep": lambda sweep: [sweep.outcomes.after],
    "steering": lambda steering: [steering.fixes.fixed, steering.controls.after],
    "noise": lambda noise: [fixes.fixed for fixes in noise.values()],
}


@dataclass
class Tally:
    """Verdicts over seeds, by (claim, model) when the claim is true and by (claim, variant) when it is false."""

    seeds: int = 0
    passing_panels: int = 0
    green_panels: int = 0
    true: dict = field(default_factory=lambda: defaultdict(Counter))
    false: dict = field(default_factory=lambda: defaultdict(Counter))
    work: Counter = field(default_factory=Counter)

    def add(self, true, false, work):
        self.seeds += 1
        self.work += work
        self.green_panels += all(result.verdict == "holds" for result in true.values() if result.scope == "paper")
        self.passing_panels += not any(result.scope == "paper" and fails(result) for result in true.values())
        for counts, rows in ((self.true, true), (self.false, false)):
            for key, result in rows.items():
                counts[key][result.verdict] += 1

    def holding(self, claims):
        """The share of their rows that hold when true. Two are about a setting that their models do not ship."""
        rows = [it for (claim, _), it in self.true.items() if claim in claims and it["not_applicable"] < self.seeds]
        return sum(tally["holds"] for tally in rows) / len(rows) / self.seeds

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
    """A true panel drawn at random, each variant of it that has an effect removed, and what the true one took."""
    traits, auto = Draw(seed).panel(), size == "auto"
    first = session(size).study.size
    panel, true, steps = simulate(traits, first, seed), {}, defaultdict(list)
    for case in (case for claim in CLAIMS for case in cases(claim)):
        true[case.id, case.subject], its_steps = judged(case, panel, auto)
        for name in case.models:
            steps[name] += [
                step for step in its_steps if step.experiment in case.experiments or step.study.size > first
            ]
    false = {
        (claim, at): row(case_for(claim, change), panel | simulate(change.panel(traits), first, seed), auto)
        for claim in CLAIMS
        for at, change in enumerate(VARIANTS[claim][1:])
    }
    return true, false, sum((work(panel[name], its_steps) for name, its_steps in steps.items()), Counter())


def work(model, steps):
    """How many prompts a model answers in some steps, and how many times it is rerun for controls and interventions."""
    asked, rerun = defaultdict(set), Counter()
    for name, study in {(step.experiment, step.study.key): step for step in steps}.values():
        experiment, found = EXPERIMENTS[name], model.under(study)
        if isinstance(experiment, Rerun):
            rerun[name] = max(rerun[name], len(study.probe_set))
        elif name in TRIALS:
            rerun[name] = max(rerun[name], sum(table.size for table in TRIALS[name](found[name])))
        elif hasattr(experiment, "prompts") and (name != "own_settings" or model.traits.penalty):
            kind = experiment.kind(study).replace("residuals", "answers")
            asked[kind].update(prompt.text for prompt in experiment.prompts(study))
    return Counter(prompts=sum(map(len, asked.values())), reruns=rerun.total())


def holds_despite_decline(slope, seeds):
    """How often parity_drop holds at the paper's size, on a gap of 0.25 in an accuracy that falls with length."""
    traits = Traits(declining(0.25, slope), slips(down=0.42, up=0.5, two_off=0.08))
    case = cases("parity_drop")[0]
    rows = (row(case, {case.subject: Simulated("any", traits, PAPER_SIZE, seed)}) for seed in range(seeds))
    return sum(result.verdict == "holds" for result in rows) / seeds
