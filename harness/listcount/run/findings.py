"""The paper's six findings, each from the verdicts of the claims that it rests on."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from listcount.declare import Claim
from listcount.paths import CLAIMS
from listcount.verdicts.result import ClaimResult
from listcount.yaml_files import read_yaml

Status = Literal["untested", "fails", "mixed", "holds_so_far", "replicates"]
WORDS: dict[Status, str] = {
    "untested": "Untested",
    "fails": "It does not replicate",
    "mixed": "Mixed",
    "holds_so_far": "It holds so far",
    "replicates": "It replicates",
}


class Finding(BaseModel):
    id: str
    statement: str
    status: Status
    sentence: str
    claims: list[str]  # the first leads it
    audits: list[str]  # those that bear on its claims
    fragile_under: list[str] = []  # the variations that change a verdict that it rests on


def findings(rows: list[ClaimResult], shipped: Iterable[Claim]) -> list[Finding]:
    """A claim on a model that this run left out counts as not run."""
    claims, found = {claim.id: claim for claim in shipped}, []
    for name, entry in read_yaml(CLAIMS / "findings.yaml").items():
        tests = {claim: len(claims[claim].over) or 1 for claim in entry["claims"]}
        ours = [row for row in rows if row.id in tests and row.scope == "paper"]
        held, contradicted = ([row for row in ours if row.verdict == verdict] for verdict in ("holds", "contradicted"))
        lead, total = entry["claims"][0], sum(tests.values())
        status: Status = "replicates" if len(held) == total else "holds_so_far" if held else "untested"
        if contradicted:
            status = "fails" if sum(row.id == lead for row in contradicted) > tests[lead] / 2 else "mixed"
        sentence = (
            f"{WORDS[status]}: of its {total} tests on the paper's checkpoints, {_counts(total, held, contradicted)}."
        )
        if failed := [audit for audit in rows if any(audit.casts_doubt_on(row) for row in held)]:
            sentence += f" It is qualified by failed audits: {_named(failed)}."
        audits = [claim.id for claim in claims.values() if claim.audits.keys() & tests.keys()]
        found.append(Finding(id=name, **entry, status=status, sentence=sentence, audits=audits))
    return found


def _counts(total: int, held: list[ClaimResult], contradicted: list[ClaimResult]) -> str:
    if not held and not contradicted:
        return "none is decided"
    parts = [f"{len(held)} {'holds' if len(held) == 1 else 'hold'}"]
    if contradicted:
        parts.append(f"{len(contradicted)} contradicted ({_named(contradicted)})")
    if left := total - len(held) - len(contradicted):
        parts.append(f"{left} open or not run")
    return ", ".join(parts)


def _named(rows: list[ClaimResult]) -> str:
    """Such as "parity_drop on qwen_14b and gemma_27b; modes_differ"."""
    models = {row.id: [same.subject for same in rows if same.id == row.id and len(same.models) < 4] for row in rows}
    return "; ".join(
        f"{claim} on {' and '.join(names)}" if names and names != ["panel"] else claim
        for claim, names in models.items()
    )
