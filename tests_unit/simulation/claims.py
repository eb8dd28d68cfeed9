"""The real claims, judged on simulated evidence by a Session that has no store."""

from functools import cache

from planted import MODELS, ROOT, THRESHOLDS

from listcount.experiments.corpora import Counted
from listcount.experiments.registry import EXPERIMENTS
from listcount.paper import PAPER
from listcount.protocol.schema import PAPER_SIZE
from listcount.run.session import Session
from listcount.run.settings import Options, Settings, shipped_claims
from listcount.run.status import ModelStatus
from simulation.arrays import study_of

CLAIMS = {claim.id: claim for claim in sorted(shipped_claims(), key=lambda claim: [*THRESHOLDS.claims].index(claim.id))}
COMPLETE = ModelStatus(done=list(EXPERIMENTS))


@cache
def session(size):
    """`size` is a number, or "auto"."""
    options = Options(evidence=ROOT / "no store", models=PAPER, size=size)
    study = study_of(THRESHOLDS.rules.auto.looks[0] if size == "auto" else size)
    return Session(Settings(options=options, models=MODELS, chosen=PAPER, study=study, thresholds=THRESHOLDS))


@cache
def cases(claim, size=PAPER_SIZE):
    """The claim on each model that the paper made it about."""
    return session(size).cases_of(CLAIMS[claim])


def judged(case, panel, auto=False):
    """The row, and the steps that each of its models took. `panel` has a Simulated under each model's name."""
    size = "auto" if auto else panel[case.models[0]].study.size
    run = session(size)
    run.evidence = panel
    run.status.models = dict.fromkeys(panel, COMPLETE)
    run.status.corpora = {name: Counted(counts=panel[case.models[0]][name]) for name in case.corpora}
    sizing = cases(case.id, size)[0].model_dump(include={"looks", "too_small"})
    judgement = run.judgement(CLAIMS[case.id], case.model_copy(update=sizing))
    return judgement.result or judgement.call(), judgement.inquiry.steps


def row(case, panel, auto=False):
    return judged(case, panel, auto)[0]
