"""The command-line options."""

import argparse
import re
from pathlib import Path

import pytest

from listcount.errors import suggest
from listcount.model import PRECISIONS
from listcount.prompts.protocol import MAX_SIZE, PAPER_SIZE

SIZES = {"quick": 4, "paper": PAPER_SIZE, "powered": 100}
FAILURES = ("contradicted", "differs", "inconclusive")
PATHS = {"evidence": ".evidence", "out": "report", "thresholds": "thresholds.yaml"}


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("listcount", "replicating the list-counting paper").addoption
    add(
        "--models",
        type=words,
        action="extend",
        metavar="A,B",
        help="fixture names, panels (paper, core, small), Hub ids or folders. Default: the paper's checkpoints "
        "that are stored or downloaded, else smollm2_360m at size quick",
    )
    add("--size", type=size, help="lists per lattice cell: a number, quick (4), paper (20, default) or powered (100)")
    add("--precision", type=str.lower, choices=PRECISIONS, help="for every model, in place of its own")
    add("--evidence", metavar="DIR", help="the evidence store. Default: .evidence")
    add("--out", metavar="DIR", help="where report.html, results.json and answers.jsonl go. Default: report")
    add("--thresholds", metavar="FILE", help="Default: thresholds.yaml if there is one, else the shipped thresholds")
    add("--protocol", metavar="FILE", help="your changes to the pools, wordings and settings of protocol.yaml")
    add("--corpora", action="store_true", help="let the two corpus claims stream their datasets from the Hub")
    add("--no-compute", action="store_true", help="judge stored evidence alone: no weights, network or torch")
    add("--compute-only", action="store_true", help="store what the models owe to the claims, and judge nothing")
    add("--extend", action="store_true", help="also run the paper's checkpoints on claims not made about them")
    add("--delete-weights", action="store_true", help="delete what this run downloads, once its evidence is stored")
    add("--endpoint", metavar="URL", help="get the named model's answers from an OpenAI-compatible server")
    add("--executor", type=str.lower, choices=("local", "slurm"), default="local", help="where evidence is computed")
    add("--slurm-partition", metavar="NAME", help="Default: the cluster's")
    add("--slurm-gpus", type=count, default=1, metavar="N", help="for each job. Default: 1")
    add(
        "--slurm-time", type=minutes, default=240, metavar="TIME", help="minutes or H:MM:SS, for each job. Default: 240"
    )
    add("--slurm-option", type=setting, action="append", metavar="KEY=VALUE", help="for sbatch, such as account=lab")
    add("--plan", action="store_true", help="run nothing: say what each model would take, and what can be decided")
    add("--baseline", metavar="FILE", help="fail only where a verdict differs from that results.json")
    add(
        "--fail-on",
        type=failures,
        default="contradicted",
        metavar="A,B",
        help="what fails a paper claim: any of contradicted (default), differs, inconclusive",
    )


def words(text: str) -> list[str]:
    if found := [word.strip() for word in text.split(",") if word.strip()]:
        return found
    raise argparse.ArgumentTypeError("give at least one name")


def size(text: str) -> int:
    text = text.strip().lower()
    number = int(text) if text.isdecimal() else SIZES.get(text, 0)
    if not 1 <= number <= MAX_SIZE:
        raise argparse.ArgumentTypeError(f"{text!r} is not {', '.join(SIZES)} or a number from 1 to {MAX_SIZE}")
    return number


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def minutes(text: str) -> int:
    clock = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):\d\d", text)
    found = 1440 * int(clock[1] or 0) + 60 * int(clock[2]) + int(clock[3]) if clock else count(text)
    if not found:
        raise argparse.ArgumentTypeError("give at least a minute")
    return found


def setting(text: str) -> tuple[str, str | bool]:
    if not (found := re.fullmatch(r"(?:--)?([a-z][a-z-]*)(?:=(.+))?", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not an option of sbatch, such as account=lab")
    return found[1], found[2] or True


def failures(text: str) -> list[str]:
    for word in (chosen := words(text.lower())):
        if word not in FAILURES:
            raise argparse.ArgumentTypeError(f"{word!r} is not a way to fail. {suggest(word, FAILURES)}")
    return chosen


def path_option(config: pytest.Config, name: str) -> Path:
    """A given path is relative to where pytest was started, and a default one to the project."""
    if (given := config.getoption(name)) or name not in PATHS:
        return config.invocation_params.dir / Path(given).expanduser()
    return config.rootpath / PATHS[name]
