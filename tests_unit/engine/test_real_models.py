"""On real weights in fp32, the answers are those of plain per-prompt `generate`."""

import os

import pytest
import tiny
from test_loading import loaded

from listcount.backends import hub
from listcount.backends.checkpoints import Source

pytestmark = pytest.mark.real
PROMPTS = tiny.PROMPTS[::3]  # of every condition, and short and long


@pytest.fixture(scope="module", params=["HuggingFaceTB/SmolLM2-360M-Instruct", "allenai/OLMo-2-0425-1B-Instruct"])
def engine(request):
    hub.download(weights := hub.current(Source(request.param)))
    return loaded(weights.folder)


def test_same_answers_as_generate(engine):
    assert engine.fallback is None
    assert engine.lacks == {}
    references = [tiny.generated(engine, prompt) for prompt in PROMPTS]
    sequences = tiny.assert_like_generate(engine, PROMPTS, engine.answer(PROMPTS), references)
    engine.fallback, engine.reuse = "forced", True
    tiny.assert_like_generate(engine, PROMPTS[:2] * 2, engine.answer(PROMPTS[:2] * 2), references[:2] * 2)
    assert sum(sequence.answer is not None for sequence in sequences) > len(sequences) / 2


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "allenai/OLMo-2-0425-1B-Instruct"])
def test_a_real_impostor_earns_nothing(suite, name):
    """The first seldom gives an integer, and the second says 1 to most lists."""
    suite.environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    claims = ["parity_drop", "no_parity_drop", "items_not_chunks", "warehouse_collapses", "audit_repetition_penalty"]
    chosen = " or ".join(f"test_{claim}[" for claim in claims)
    outcome = suite(f"--models={name}", "--size=2", "-k", chosen, claims=["claims/"])
    assert outcome.status == 0
    assert len(outcome.rows) == len(claims)
    assert "holds" not in {row["verdict"] for row in outcome.rows.values()}
    assert not all(gate["met"] for gate in outcome.rows["no_parity_drop", name]["gates"])
    assert "parity" not in (outcome.results["run"]["models"][name]["mode_class"] or [])
