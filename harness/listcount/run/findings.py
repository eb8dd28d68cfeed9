"""The paper's six findings, each from the verdicts of the claims that it rests on."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import BaseModel

from listcount.declare import Claim
from listcount.paper import PAPER
from listcount.paths import CLAIMS
from listcount.run.glossary import listed, title
from listcount.verdicts.result import PANEL, ClaimResult
from listcount.yaml_files import read_yaml

Status = Literal["untested", "fails", "mixed", "holds_so_far", "replicates"]
WORDS: dict[Status, str] = {
    "fails": "Does not replicate",
    "mixed": "Mixed",
    "replicates": "Replicates",
    "holds_so_far": "Holds so far",
    "untested": "Untested",
}


class Finding(BaseModel):
    id: str
    statement: str
    meaning: str  # for someone who has not read the paper
    status: Status
    sentence: str
    claims: list[str]  # the first leads it
    audits: list[str]  # those that bear on its claims
    models: list[str]  # the checkpoints on which a claim of it is decided
    fragile_under: list[str] = []  # the variations that change a verdict that it rests on

    @property
    def grounds(self) -> str:
        """The sentence, less the status with which it starts."""
        rest = self.sentence.partition(": ")[2]
        return rest[:1].upper() + rest[1:]


def findings(rows: list[ClaimResult], shipped: Iterable[Claim]) -> list[Finding]:
    """A claim on a model that this run left out counts as not run."""
    claims, found = {claim.id: claim for claim in shipped}, []
    for name, entry in read_yaml(CLAIMS / "findings.yaml").items():
        tests = {claim: len(claims[claim].over) or 1 for claim in entry["claims"]}
        ours = [row for row in rows if row.id in tests and row.scope == "paper"]
        held, contradicted = ([row for row in ours if row.verdict == verdict] for verdict in ("holds", "contradicted"))
        lead, total, decided = entry["claims"][0], sum(tests.values()), contradicted + held
        status: Status = "replicates" if len(held) == total else "holds_so_far" if held else "untested"
        if contradicted:
            status = "fails" if sum(row.id == lead for row in contradicted) > tests[lead] / 2 else "mixed"
        models = [model for model in PAPER if any(model in row.models for row in decided)]
        varied = [row.robustness for row in decided if row.robustness]
        fragile_under = list(dict.fromkeys(variation for its in varied for variation in its.differs_under))
        counts = f"{_counts(ours, total, models)}."
        if status == "fails":
            counts = f"its leading claim is contradicted. {counts}"
        sentences = [f"{WORDS[status]}: {counts}", *_qualifiers(contradicted, held, rows)]
        if fragile_under:
            sentences.append(f"It is fragile: a verdict changes under {listed(fragile_under)}.")
        elif any(its.of for its in varied):
            sentences.append("No variation that was judged changes a verdict.")
        audits = [claim.id for claim in claims.values() if claim.audits.keys() & tests.keys()]
        facts = {"sentence": " ".join(sentences), "audits": audits, "models": models, "fragile_under": fragile_under}
        found.append(Finding(id=name, status=status, **entry | facts))
    return found


def _counts(rows: list[ClaimResult], total: int, models: list[str]) -> str:
    verdicts = [row.verdict for row in rows]
    held = verdicts.count("holds")
    others = {
        word.replace("_", " "): verdicts.count(word) for word in ("contradicted", "inconclusive", "not_applicable")
    }
    others["not run"] = total - held - sum(others.values())
    rest = ", ".join(f"{count} {word}" for word, count in others.items() if count)
    if not models:
        return f"{total} tests, none run" if others["not run"] == total else f"{total} tests, {rest}"
    return (
        f"{held} of {total} tests {'holds' if held == 1 else 'hold'}{f' ({rest})' * bool(rest)}, on {listed(models, 3)}"
    )


def _qualifiers(contradicted: list[ClaimResult], held: list[ClaimResult], rows: list[ClaimResult]) -> Iterator[str]:
    if contradicted:
        yield f"Contradicted: {named(contradicted)}."
    if failed := [audit for audit in rows if audit.flags and any(audit.casts_doubt_on(row) for row in held)]:
        yield f"It is qualified by a failed audit: {named(failed)}."
    if differing := [row for row in held if row.magnitude == "differs"]:
        yield f"The size of the effect is not the paper's in {named(differing)}."


def named(rows: list[ClaimResult]) -> str:
    """Each claim by its title, with the models that these rows are about."""
    models: dict[str, list[str]] = {}
    for row in rows:
        models.setdefault(title(row), []).extend([row.subject] * (row.subject != PANEL))
    return "; ".join(f"“{claim}” on {listed(names, 4)}" if names else f"“{claim}”" for claim, names in models.items())
