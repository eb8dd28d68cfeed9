"""Judges SYNTHETIC panels over many seeds, and rewrites the tables in docs/calibration.md."""

import argparse
import os
import re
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

PAGE = ROOT / "docs/calibration.md"
SLOPES = (0, 0.03, 0.06, 0.09, 0.12)


def percent(rate):
    return f"{100 * rate:.1f}".removesuffix(".0")


def table(heads, lines):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, ["---"] * len(heads), *lines]) + "\n"


def tally_at(size, pool, seeds):
    tally = Tally()
    for rows in tqdm(pool.map(partial(trial, size), range(seeds)), f"size {size}", seeds, mininterval=10):
        tally.add(*rows)
    return tally


def rate_table(tallies, seeds):
    lines = [
        [f"`{claim}`", *(" / ".join(map(percent, tally.rates(claim))) for tally in tallies.values())]
        for claim in CLAIMS
    ]
    lines.append(["**A whole true panel exits 0**", *(percent(it.passing_panels / seeds) for it in tallies.values())])
    yield f"In percent, over {seeds} random panels: holds when true / contradicted when true / holds when false.\n"
    yield table(["claim", *(f"`{name}`" for name in tallies)], lines)


def auto(pool, seeds):
    tallies = {"paper": tally_at(PAPER_SIZE, pool, seeds // 10 or 1), "auto": tally_at("auto", pool, seeds)}
    totals = {
        "True rows that hold, in percent": lambda it: percent(it.holding(CLAIMS)),
        "True panels on which every paper claim holds, in percent": lambda it: percent(it.green_panels / it.seeds),
        "Prompts": lambda it: f"{it.work['prompts'] / it.seeds:,.0f}",
        "Prompts, with the reruns of controls and interventions": lambda it: f"{it.work.total() / it.seeds:,.0f}",
    }
    heads = ["", *(f"`{name}`, on {tally.seeds} panels" for name, tally in tallies.items())]
    yield table(heads, [[title, *map(total, tallies.values())] for title, total in totals.items()])
    yield from rate_table({"auto": tallies["auto"]}, seeds)


def rates(pool, seeds):
    yield from rate_table({name: tally_at(size, pool, seeds) for name, size in SIZES.items()}, seeds)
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


def null_table(pool, seeds):
    names = [*nulls.RULES, "random weights"]
    columns = list(pool.map(null_column, names))
    yield "At size `paper`: the six findings, then each verdict that a claim gets on any of its models."
    yield "✓ holds, ✗ is contradicted, ? is inconclusive and – does not apply.\n"
    yield table(
        ["", *names], [[line, *(column[line] for column in columns)] for line in columns[0] if columns[0][line]]
    )


SECTIONS = {"rates": ("Rates", rates), "auto": ("With `--size=auto`", auto), "nulls": ("Null models", null_table)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=500)
    parser.add_argument("--only", choices=SECTIONS, help="one section of the page")
    options = parser.parse_args()
    for title, write in [SECTIONS[options.only]] if options.only else SECTIONS.values():
        with ProcessPoolExecutor() as pool:
            print(text := "\n".join([f"## {title}\n", *write(pool, options.seeds)]))
        sections = re.split(r"\n(?=## )", PAGE.read_text(encoding="utf-8"))
        PAGE.write_text(
            "\n".join(text if old.startswith(f"## {title}\n") else old for old in sections), encoding="utf-8"
        )


if __name__ == "__main__":
    main()
