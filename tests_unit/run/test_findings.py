"""A finding's status, from made-up rows."""

import pytest
from simulation.claims import CLAIMS, cases

from listcount.run.findings import findings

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
    assert found.sentence.endswith("qualified by failed audits: audit_parity_rebounds on qwen_14b.")
