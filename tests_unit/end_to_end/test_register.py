"""The suite, its thresholds and its docs name the same claims."""

import re
import runpy

from planted import MODELS, ROOT

from listcount.paper import CHECKPOINTS
from listcount.verdicts.loading import read_thresholds

IDS = set(read_thresholds(ROOT / "thresholds.yaml").claims)


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert path.read_text(encoding="utf-8") == text, "run python docs/generate.py"
    assert set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/claims.md").read_text(encoding="utf-8"), re.MULTILINE)) == IDS


def test_the_paper_panel_collects_every_claim(suite):
    output = suite("--models=paper", "--collect-only", "-qq", claims=["claims/"]).output
    cases = set(re.findall(r"::test_(\w+)\[(.*)\]", output))
    assert {id_ for id_, _ in cases} == IDS
    assert len(IDS) == 60
    assert sum(id_.startswith("audit_") for id_ in IDS) == 11
    assert {
        ("base_has_parity_drop", "qwen_14b_base"),
        ("tuning_widens_gap", "qwen_32b_base+qwen_32b"),
        ("olmo_concentration_grows", "olmo_32b_base+olmo_32b_dpo+olmo_32b"),
        ("olmo_sft_refuses", "olmo_32b_sft"),
    } <= cases


def test_the_shipped_fixtures_are_the_papers_checkpoints():
    for name, checkpoint in CHECKPOINTS.items():
        model = MODELS[name]
        shipped = {"source": model.source, "billions": model.billions, "precision": model.precision or "bf16"}
        assert checkpoint._replace(**shipped, chat=model.chat) == checkpoint
