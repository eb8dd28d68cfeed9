"""Judges SYNTHETIC panels over many seeds, and rewrites the tables in docs/calibration.md."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # there is a process on every core
sys.path.insert(0, str(Path(__file__).with_name("support")))

from planted import ROOT
from simulation import nulls
from simulation.calibration import Tally, holds_despite_decline, trial
from simulation.claims import CLAIMS
from tqdm import tqdm

from listcount.protocol.schema import PAPER_SIZE
from listcount.report.grids import MARKS
from listcount.run.settings import SIZES

PAGE, HEADING = ROOT / "docs/calibration.md", "## Rates\n"
SLOPES = (0, 0.03, 0.06, 0.09, 0.12)


def percent(rate):
    return f"{100 * rate:.1f}".removesuffix(".0")


def table(heads, lines):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, ["---"] * len(heads), *lines]) + "\n"


def rates(pool, seeds):
    sizes = SIZES | {"auto": "auto"}
    tallies = {name: Tally() for name in sizes}
    for name, size in sizes.items():
        for rows in tqdm(pool.map(partial(trial, size), range(seeds)), name, seeds, mininterval=10):
            tallies[name].add(*rows)
    lines = [
        [f"`{claim}`", *(" / ".join(map(percent, tally.rates(claim))) for tally in tallies.values())]
        for claim in CLAIMS
    ]
    paper = tallies["paper"].work
    totals = {
        "True rows that hold": lambda tally: percent(tally.holding(CLAIMS)),
        "A whole true panel exits 0": lambda tally: percent(tally.passing_panels / seeds),
        "Every paper claim of a true panel holds": lambda tally: percent(tally.green_panels / seeds),
        "Prompts, against `paper`": lambda tally: f"{tally.work['prompts'] / paper['prompts']:.2f}×",
        "With the reruns of controls and interventions": lambda tally: f"{tally.work.total() / paper.total():.2f}×",
    }
    lines += [[f"**{title}**", *map(total, tallies.values())] for title, total in totals.items()]
    yield f"In percent, over {seeds} random panels: holds when true / contradicted when true / holds when false.\n"
    yield table(["claim", *(f"`{name}`" for name in sizes)], lines)
    yield "### When accuracy falls with length\n\nHow often `parity_drop` holds at size `paper`, for a gap of 0.25:\n"
    holding = pool.map(partial(holds_despite_decline, seeds=seeds), SLOPES)
    yield table(["fall with each item", *map(str, SLOPES)], [["holds, in percent", *map(percent, holding)]])


def null_column(name):
    with tempfile.TemporaryDirectory() as scratch:
        panel = (
            nulls.by_rule(name, PAPER_SIZE) if name in nulls.RULES else nulls.random_weights(Path(scratch), PAPER_SIZE)
        )
        rows, findings = nulls.judged(panel)
    marks = {claim: {row.verdict for row in rows if row.id == claim} for claim in CLAIMS}
    cells = {
        f"`{claim}`": " ".join(MARKS[verdict] for verdict in MARKS if verdict in found)
        for claim, found in marks.items()
    }
    return {f"**{finding.id}**": finding.status.replace("_", " ") for finding in findings} | cells


def null_table(pool):
    names = [*nulls.RULES, "random weights"]
    columns = list(pool.map(null_column, names))
    yield "## Null models\n"
    yield "At size `paper`: the six findings, then each verdict that a claim gets on any of its models."
    yield "✓ holds, ✗ is contradicted, ? is inconclusive and – does not apply.\n"
    yield table(
        ["", *names], [[line, *(column[line] for column in columns)] for line in columns[0] if columns[0][line]]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=500)
    with ProcessPoolExecutor() as pool:
        text = "\n".join([HEADING, *rates(pool, parser.parse_args().seeds), *null_table(pool)])
    print(text)
    PAGE.write_text(PAGE.read_text(encoding="utf-8").partition(HEADING)[0] + text, encoding="utf-8")


if __name__ == "__main__":
    main()
