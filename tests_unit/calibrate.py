"""Judges SYNTHETIC panels over many seeds, and rewrites the table in docs/calibration.md."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # there is a process on every core

sys.path.insert(0, str(Path(__file__).with_name("support")))

from planted import ROOT
from simulation.calibration import Tally, trial
from simulation.claims import CLAIMS
from tqdm import tqdm

from listcount.run.settings import SIZES

PAGE, HEADING = ROOT / "docs/calibration.md", "## Rates\n"


def table(tallies, seeds):
    def cells(rates):
        return " | ".join(" / ".join(f"{100 * rate:.1f}".removesuffix(".0") for rate in some) for some in rates)

    yield f"\nIn percent, over {seeds} seeds: holds when true / contradicted when true / holds when false.\n"
    yield f"| claim | {' | '.join(f'`{name}`' for name in tallies)} |\n|---{'|---' * len(tallies)}|"
    for claim in CLAIMS:
        yield f"| `{claim}` | {cells(tally.rates(claim) for tally in tallies.values())} |"
    passing = cells([tally.passing_panels / seeds] for tally in tallies.values())
    yield f"| **A whole true panel exits 0** | {passing} |\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=500)
    seeds, tallies = parser.parse_args().seeds, {name: Tally() for name in SIZES}
    with ProcessPoolExecutor() as pool:
        for name, size in SIZES.items():
            for rows in tqdm(pool.map(partial(trial, size), range(seeds)), name, seeds, mininterval=10):
                tallies[name].add(*rows)
    print(text := "\n".join(table(tallies, seeds)))
    PAGE.write_text(PAGE.read_text(encoding="utf-8").partition(HEADING)[0] + HEADING + text, encoding="utf-8")


if __name__ == "__main__":
    main()
