"""The real claims, judged on simulated arrays with no store and no pytest."""

import importlib
import inspect
from functools import cache

from planted import ROOT, THRESHOLDS

from listcount.errors import NotApplicable
from listcount.fixtures import models
from listcount.plugin.cases import cases_of
from listcount.plugin.run import Run
from listcount.recipes.book import with_needs
from listcount.recipes.evidence import gated_answers
from listcount.verdicts.rows import Row
from listcount.verdicts.rules import judge
from simulation.arrays import study_of

MODELS = {name: getattr(models, name).listcount_model() for name in models.PAPER}
MODULES = [importlib.import_module(f"listcount.claims.{file.stem}") for file in (ROOT / "claims").glob("test_*.py")]
FOUND = {name[5:]: test for module in MODULES for name, test in vars(module).items() if name.startswith("test_")}
TESTS = {claim: FOUND[claim] for claim in sorted(FOUND, key=list(THRESHOLDS.claims).index)}


@cache
def cases(claim):
    """The claim on each model that the paper made it about."""
    settings = {"study": study_of(1), "thresholds": THRESHOLDS, "evidence": ROOT, "scratch": ROOT}
    run = Run(models=MODELS, chosen=models.PAPER, named=True, **settings)
    return cases_of(TESTS[claim], run, False, **TESTS[claim].pytestmark[0].kwargs)


@cache
def fixtures(claim):
    return list(inspect.signature(TESTS[claim]).parameters)


def row(case, panel):
    """`panel` has a Simulated under each model's name."""
    evidence, rows = {name: panel[name] for name in case.models}, []
    size = panel[case.models[0]].study.size

    def expect(**measured):
        rows.append(judge(case, measured, gated_answers(evidence, with_needs(fixtures(case.id))), THRESHOLDS, size))

    def fixture(name):
        each = {model: its[name] for model, its in evidence.items()}
        return each if len(each) > 1 else each.popitem()[1]

    given = {"expect": expect, "case": case, "thresholds": THRESHOLDS, "modes": THRESHOLDS.rules.modes}
    try:
        TESTS[case.id](*(given[name] if name in given else fixture(name) for name in fixtures(case.id)))
    except NotApplicable as why:
        return Row.unjudged(case, "not_applicable", str(why))
    return rows[0]
