"""`pytest claims/ --no-compute` on SYNTHETIC stores: every claim holds with its effect, and fails without."""

import pytest
from simulation.calibration import case_for
from simulation.claims import CLAIMS
from simulation.panel import PANEL
from simulation.variants import VARIANTS
from simulation.writing import write_panel

from listcount.run.settings import SIZES

POWERED = SIZES["powered"]


def test_every_claim_has_a_variant_of_each_kind():
    assert set(VARIANTS) == set(CLAIMS)
    assert all(len(changes) >= 2 for changes in VARIANTS.values())


def test_the_true_panel_holds_without_torch_and_is_marked_as_synthetic(suite):
    write_panel(suite.evidence, POWERED)
    (suite.folder / "torch.py").write_text("raise SystemExit('torch was imported')")
    outcome = suite("--no-compute", "--size=powered", "--fail-on=contradicted,differs", claims=["claims/"])
    rows = outcome.rows
    assert {key: row["verdict"] for key, row in rows.items() if row["verdict"] != "holds"} == {
        ("audit_repetition_penalty", "gemma_27b"): "not_applicable",
        ("audit_repetition_penalty", "r1_distill"): "not_applicable",
    }
    assert [finding["status"] for finding in outcome.results["findings"]] == ["replicates"] * 6
    assert outcome.status == 0
    assert {key[0] for key in rows} == set(CLAIMS)
    assert "Paper claims: 116 decided (116 hold, 0 contradicted), 0 inconclusive" in outcome.output
    row = rows["parity_drop", "gemma_27b"]
    assert row["scope"] == "paper"
    assert row["measures"][0]["paper"] == 0.25
    assert row["measures"][0]["n"] == 3000
    assert outcome.results["run"]["models"]["olmo_32b"]["mode_class"] == ["under-count"]
    for text in (outcome.output, *((suite.out / name).read_text("utf-8") for name in ("report.html", "results.json"))):
        assert "SYNTHETIC evidence" in text


def batches():
    """Claims whose variants share no model, so that one run can judge them without one touching another."""
    found = []
    for claim, (change, *_) in VARIANTS.items():
        case = case_for(claim, change)
        free = (batch for batch in found if not any({*case.models} & {*other.models} for other in batch))
        (next(free, None) or found.append([]) or found[-1]).append(case)
    return found


@pytest.mark.parametrize("cases", batches(), ids=lambda cases: "+".join(case.id for case in cases))
def test_each_claim_is_contradicted_with_its_effect_reversed(suite, cases):
    changed = {name: traits for case in cases for name, traits in VARIANTS[case.id][0].panel().items()}
    write_panel(suite.evidence, POWERED, PANEL | changed, cases)
    files = {case.id: CLAIMS[case.id].file.stem for case in cases}
    tests = [f"claims/{files[case.id]}.py::test_{case.id}[{'+'.join(case.models)}]" for case in cases]
    outcome = suite("--no-compute", "--size=powered", claims=tests)
    assert {key: row["verdict"] for key, row in outcome.rows.items()} == {
        (case.id, *case.models): "contradicted" for case in cases
    }
    assert outcome.status == any(case.scope == "paper" for case in cases)
