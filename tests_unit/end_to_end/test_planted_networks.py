"""The unmodified suite, from prompts to report, on SYNTHETIC networks whose mechanism is known."""

import networks
from warm import warm_workers  # noqa: F401

from listcount.protocol.schema import ODD

CLAIMS = [
    "parity_drop",
    "under_counts",
    "probe_recovers_count",
    "probe_on_wrong_beats_baselines",
    "late_overwrite",
    "mlp_writes_the_error",
    "reverse_half_recovers",
]
AUDITS = ["audit_lever_at_cliff", "audit_readout_beats_controls"]


def run(suite, claims, **mechanism):
    folder = str(networks.save(suite.folder / "synthetic", **mechanism))
    outcome = suite(f"--models={folder}", "-k", " or ".join(f"test_{claim}[" for claim in claims), claims=["claims/"])
    assert outcome.status == 0
    assert outcome.loads == 1
    assert folder in (suite.out / "report.html").read_text(encoding="utf-8")
    answers = [(line["length"], line["answer"]) for line in outcome.answers if line["condition"] == "random_strings"]
    holding = {row["id"] for row in outcome.rows.values() if row["verdict"] == "holds"}
    rows = {key[0]: row for key, row in outcome.rows.items()}
    return set(answers), holding, rows, outcome.results["run"]["models"][folder]


def evened(count):
    return count + (count in ODD)


def test_a_late_mlp_that_turns_odd_answers_even_is_found_and_undone(suite):
    answers, holding, rows, facts = run(suite, CLAIMS + AUDITS, late_mlp=True)
    assert answers == {(length, evened(length)) for length in range(3, 16)}
    assert holding == set(CLAIMS + AUDITS) - {"under_counts"}
    assert facts["mode_class"] == ["parity"]
    assert facts["lever_layer"] == networks.PLANTED_LAYER
    assert rows["reverse_half_recovers"]["measures"][0]["value"] > 0.9


def test_the_same_mistakes_by_another_route_have_no_such_lever(suite):
    answers, holding, rows, facts = run(suite, CLAIMS, reads=evened)
    assert answers == {(length, evened(length)) for length in range(3, 16)}
    assert holding == {"parity_drop", "probe_recovers_count", "probe_on_wrong_beats_baselines"}
    assert {rows[claim]["verdict"] for claim in CLAIMS[-3:]} == {"contradicted"}
    assert facts["mode_class"] == ["parity"]


def test_a_network_that_under_counts_gets_that_class(suite):
    _, holding, rows, facts = run(suite, CLAIMS[:2], reads=lambda count: count - 2 * (count > 7))
    assert holding == {"under_counts"}
    assert rows["parity_drop"]["verdict"] == "contradicted"
    assert facts["mode_class"] == ["under-count"]


def test_evidence_that_cannot_change_a_verdict_is_computed_only_with_extend(suite):
    folder = str(networks.save(suite.folder / "synthetic"))
    chosen = (f"--models={folder}", "--size=2", "-k", "warehouse_keeps or interpolates")
    plain = suite(*chosen, claims=["claims/"])
    verdicts = {"warehouse_keeps_gap": "not_applicable", "probe_interpolates": "inconclusive"}
    assert {key[0]: verdict for key, verdict in plain.verdicts.items()} == verdicts
    assert "fails the premise has_drop" in plain.rows["warehouse_keeps_gap", folder]["reason"]
    assert suite.stored() == 130
    assert suite.stored("residuals") == 0
    assert suite(*chosen, claims=["claims/"]).loads == 0
    extended = suite(*chosen, "--extend", claims=["claims/"])
    assert {key[0]: verdict for key, verdict in extended.verdicts.items()} == verdicts
    assert all(row["measures"] for row in extended.rows.values())
