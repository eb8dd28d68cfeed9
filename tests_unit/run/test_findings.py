"""A finding's status, from made-up rows."""

import pytest
from simulation.claims import CLAIMS, cases

from listcount.run.findings import findings
from listcount.verdicts.result import Robustness

ASKS = [
    case
    for claim in ("paraphrases_keep_drop", "tool_frame_keeps_drop", "enumeration_removes_failures")
    for case in cases(claim)
]
H, C, OPEN = "holds", "contradicted", "inconclusive"


def finding(rows):
    return next(found for found in findings(rows, CLAIMS.values()) if found.id == "asks")


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        ([], "untested"),
        ([OPEN, "not_applicable"], "untested"),
        ([C, C, H, H], "fails"),
        ([C], "mixed"),  # one of the leading claim's three models
        ([H, H, H, C, C, C, C, C], "mixed"),
        ([H] * 7, "holds_so_far"),
        ([H] * 7 + [OPEN], "holds_so_far"),
        ([H] * 8, "replicates"),
    ],
)
def test_status(verdicts, status):
    assert finding([case.result(verdict, "") for case, verdict in zip(ASKS, verdicts, strict=False)]).status == status


def test_extensions_do_not_count():
    assert finding([case.result(C, "").model_copy(update={"scope": "extension"}) for case in ASKS]).status == "untested"


def test_a_failed_audit_qualifies_the_finding():
    audit = cases("audit_parity_rebounds")[0].result(C, "", flags=["paraphrases_keep_drop"])
    found = finding([audit, *(case.result(H, "") for case in ASKS)])
    assert found.status == "replicates"
    assert found.audits == ["audit_parity_rebounds"]
    assert found.sentence.endswith("failed audit: “Accuracy goes up and down with length, not just down” on qwen_14b.")


def test_the_sentence_has_the_counts_the_models_and_what_is_contradicted():
    found = finding([case.result(verdict, "") for case, verdict in zip(ASKS, [H, C, OPEN], strict=False)])
    assert found.models == ["qwen_14b", "qwen_32b"]
    assert found.sentence == (
        "Mixed: 1 of 8 tests holds (1 contradicted, 1 inconclusive, 5 not run), on qwen_14b and qwen_32b. "
        "Contradicted: “Rewording keeps the drop” on qwen_32b."
    )


@pytest.mark.parametrize(
    ("verdict", "scope", "fragile"),
    [(H, "paper", True), (C, "paper", True), (OPEN, "paper", False), (H, "extension", False)],
)
def test_it_is_fragile_if_a_variation_changes_a_decided_row_of_the_papers(verdict, scope, fragile):
    varied = Robustness(same=0, of=1, differs_under=["small pools"], verdicts={}, not_run=[])
    found = finding([ASKS[0].result(verdict, "", robustness=varied).model_copy(update={"scope": scope})])
    assert found.fragile_under == ["small pools"] * fragile
    assert ("fragile" in found.sentence) == fragile
