"""The command-line options."""

import argparse
import re
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import pytest

from listcount.errors import InputError, suggest
from listcount.execution.executors import Executor, LocalExecutor
from listcount.model import PRECISIONS
from listcount.run.settings import Options, parse_memory, parse_size

FAILURES = ("contradicted", "differs", "inconclusive")
PATHS = {"evidence": ".evidence", "out": "report"}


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
    add(
        "--size",
        type=parsed_by(parse_size),
        help="lists per lattice cell: a number, quick (4), paper (20, default), powered (100), "
        "or auto: paper's, and more wherever a claim is undecided",
    )
    add("--robustness", action="store_true", help="judge each claim again under other values of our assumptions")
    add("--precision", type=str.lower, choices=PRECISIONS, help="for every model, in place of its own")
    add(
        "--memory",
        type=parsed_by(parse_memory),
        metavar="SIZE",
        help="the most to use on the GPU, or else in RAM, such as 20GB. A model that needs more is streamed",
    )
    add("--evidence", metavar="DIR", help="the evidence store. Default: .evidence")
    add("--out", metavar="DIR", help="where the report's files go. Default: report")
    add("--thresholds", metavar="FILE", help="your changes and additions to the thresholds. Default: thresholds.yaml")
    add("--claims", action="append", default=[], metavar="FILE", help="claims of your own, to run beside the others")
    add("--list-evidence", action="store_true", help="run nothing: say what the evidence store holds")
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


def parsed_by(parse: Callable[[str], object]) -> Callable[[str], object]:
    def value(text: str) -> object:
        try:
            return parse(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(error) from None

    return value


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


def options_of(config: pytest.Config) -> Options:
    option = config.option
    if option.no_compute and option.compute_only:
        raise InputError("--no-compute and --compute-only leave nothing to do; give one of them.")
    return Options(
        evidence=path_option(config, "evidence"),
        models=option.models or [],
        size=option.size,
        precision=option.precision,
        memory=option.memory,
        thresholds=path_option(config, "thresholds") if option.thresholds else None,
        protocol=option.protocol,
        baseline=None if option.baseline is None else path_option(config, "baseline"),
        endpoint=option.endpoint,
        compute=not option.no_compute,
        extend=option.extend,
        robustness=option.robustness,
        corpora=option.corpora,
        delete_weights=option.delete_weights,
        folder=config.rootpath,
    )


def executor_of(config: pytest.Config) -> Executor:
    option = config.option
    if option.executor == "local" or option.no_compute:
        return LocalExecutor()
    if not find_spec("submitit"):
        raise InputError("--executor=slurm needs the `slurm` extra: pip install submitit.")
    if not (shutil.which("sbatch") or option.plan):
        raise InputError("--executor=slurm needs Slurm's commands, and sbatch is not on the PATH.")
    from listcount.execution.slurm import Slurm

    partition = {"partition": option.slurm_partition} if option.slurm_partition else {}
    settings = dict(option.slurm_option or []) | partition
    return Slurm(path_option(config, "out") / "slurm", option.slurm_gpus, option.slurm_time, settings)
