"""The real claims, judged on simulated evidence by a Session that has no store."""

from functools import cache

from planted import MODELS, ROOT, THRESHOLDS

from listcount.experiments.corpora import Counted
from listcount.experiments.registry import EXPERIMENTS
from listcount.paper import PAPER
from listcount.run.session import Session
from listcount.run.settings import Options, Settings, shipped_claims
from listcount.run.status import ModelStatus
from simulation.arrays import study_of

CLAIMS = {claim.id: claim for claim in sorted(shipped_claims(), key=lambda claim: [*THRESHOLDS.claims].index(claim.id))}
COMPLETE = ModelStatus(done=list(EXPERIMENTS))
OPTIONS = Options(evidence=ROOT / "no store", models=PAPER)
SESSION = Session(Settings(options=OPTIONS, models=MODELS, chosen=PAPER, study=study_of(20), thresholds=THRESHOLDS))


@cache
def cases(claim):
    """The claim on each model that the paper made it about."""
    return SESSION.cases_of(CLAIMS[claim])


def row(case, panel):
    """`panel` has a Simulated under each model's name."""
    SESSION.evidence = panel
    SESSION.status.models = dict.fromkeys(panel, COMPLETE)
    SESSION.status.corpora = {name: Counted(counts=panel[case.models[0]][name]) for name in case.corpora}
    result = SESSION.judge(CLAIMS[case.id], case)
    assert result.verdict != "error", result.reason
    return result
