"""Commands to copy. Each is this run's own, pytest's or Python's, with other models, claims or sizes."""

import argparse
import ast
import re
import shlex
from dataclasses import dataclass
from functools import cache
from typing import Any

from listcount.judging.inquiry import NOT_DRAWN
from listcount.paper import PAPER
from listcount.protocol.schema import PAPER_SIZE, Corpora
from listcount.report.links import slug
from listcount.run.results import Results
from listcount.run.settings import SIZES
from listcount.verdicts.result import ClaimResult

CALL = "listcount.replicate("


@dataclass(frozen=True)
class Command:
    purpose: str
    text: str


def for_row(row: ClaimResult, results: Results) -> Command | None:
    """What would take an undecided row further."""
    size = max([results.study.size, *(measure.size or 0 for measure in row.measures)])
    corpora = any(needed in Corpora.model_fields for needed in row.evidence)
    wanted: dict[str, Any] = {"models": row.models, "claim": row.id, "corpora": corpora}
    if row.verdict == "not_run":
        return Command("To run it", _rerun(results, size=_size_for(row.models, results), **wanted))
    if row.verdict == "not_applicable" and "fails the premise" in row.reason and not row.measures:
        return Command("To measure it all the same", _rerun(results, extend=True, **wanted))
    if NOT_DRAWN in row.reason or (row.robustness and row.robustness.not_run):
        return Command("To compute what it lacks", _rerun(results, **wanted))
    if row.verdict not in ("inconclusive", "error"):
        return None
    if row.verdict == "inconclusive" and not row.unreadable:
        if advised := re.search(r"--size=(\d+)", row.reason):
            return Command("To settle it", _rerun(results, size=int(advised[1]), **wanted))
        if not all(gate.met for gate in row.gates) and (larger := [n for n in SIZES.values() if n > size]):
            return Command("To try it on more lists", _rerun(results, size=larger[0], **wanted))
    return Command("To judge it again", _rerun(results, **wanted))


def for_models(models: list[str], results: Results) -> Command:
    return Command("To run them" if models[1:] else "To run it", _rerun(results, models, _size_for(models, results)))


def for_corpora(results: Results) -> Command:
    return Command("To count it", _rerun(results, results.settings.chosen, corpora=True))


def _size_for(models: list[str], results: Results) -> int | None:
    """A checkpoint of the paper's deserves the paper's size."""
    return PAPER_SIZE if results.study.size < PAPER_SIZE and {*models} <= {*PAPER} else None


def _rerun(results: Results, models: list[str], size: int | None = None, claim: str = "", **switches: bool) -> str:
    """One claim's report goes to a folder of its own, so that this one is kept."""
    served = bool(results.settings.options.endpoint) and models == results.settings.chosen
    select, switched = f"test_{claim}[" if claim else None, [name for name, on in switches.items() if on]
    if results.command.startswith(CALL):
        call = ast.parse(results.command, mode="eval").body
        assert isinstance(call, ast.Call)
        arguments = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
        arguments |= {name: value for name, value in (("size", size), ("select", select)) if value}
        arguments |= dict.fromkeys(switched, True) | {"compute": None} | ({} if served else {"endpoint": None})
        return python_call(models, arguments)
    given, words = _parsed(results.command)
    out = f"{given.out or 'report'}/{slug(claim)}" if claim else given.out
    values = {"models": ",".join(models), "size": size or given.size, "endpoint": served and given.endpoint, "out": out}
    added = [f"--{name}={value}" for name, value in values.items() if value]
    added += [f"--{name}" for name in switched if f"--{name}" not in words]
    return shlex.join([*words, *added, *(["-k", select or given.k] if select or given.k else [])])


def python_call(models: list[str], arguments: dict[str, Any]) -> str:
    named = [f"{name}={value!r}" for name, value in arguments.items() if value is not None]
    return f"{CALL}{', '.join([repr(models), *named])})"


@cache
def _parsed(command: str) -> tuple[argparse.Namespace, list[str]]:
    """The options that another command replaces or must not have, and the other words."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for option in ("--models", "--size", "--endpoint", "--out", "-k", "--baseline", "--html", "--junitxml"):
        parser.add_argument(option, nargs="?")
    parser.add_argument("--no-compute", "--lf", "--last-failed", action="store_true")
    return parser.parse_known_args(shlex.split(command))
