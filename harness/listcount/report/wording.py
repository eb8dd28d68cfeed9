"""The sentences that the page, summary.md and the terminal share."""

import re
from collections import Counter
from collections.abc import Iterator

from listcount.run import glossary
from listcount.run.findings import Status
from listcount.run.results import Results
from listcount.verdicts.result import ClaimResult

TASK = "The paper asks language models how many items a list has, and studies how they get it wrong."
OUTCOMES: dict[Status, tuple[str, str]] = {  # of one finding, and of several
    "fails": ("does not replicate", "do not replicate"),
    "mixed": ("is mixed", "are mixed"),
    "replicates": ("replicates", "replicate"),
    "holds_so_far": ("holds so far", "hold so far"),
    "untested": ("is untested", "are untested"),
}
SCOPES = {
    "paper": "The paper makes this claim.",
    "extension": "The paper does not make this claim here, so it neither confirms nor refutes the paper.",
    "audit": "This is a control of ours, which the paper lacks.",
}
MAGNITUDES = {
    "agrees": "The size of the effect agrees with the paper's.",
    "differs": "The size of the effect differs from the paper's.",
    "unclear": "The data cannot tell whether the size of the effect is the paper's.",
}


def headline(results: Results) -> str:
    """Whether the paper replicates."""
    count = Counter(finding.status for finding in results.findings)
    if count["untested"] == len(results.findings):
        judged = any(row.scope == "paper" and not row.skipped for row in results.rows)
        why = "none of its six findings is decided" if judged else "none of its own checkpoints was judged"
        return f"This run does not say whether the paper replicates: {why}."
    fragile = sum(bool(finding.fragile_under) for finding in results.findings)
    caveat = f" {fragile} {'is' if fragile == 1 else 'are'} fragile under other assumptions." * bool(fragile)
    if count["replicates"] == len(results.findings):
        return f"All six of the paper's findings replicate.{caveat}"
    parts = [f"{count[status]} {words[count[status] > 1]}" for status, words in OUTCOMES.items() if count[status]]
    return f"Of the paper's six findings, {glossary.listed(parts)}.{caveat}"


def cautions(results: Results) -> list[str]:
    """The run's, with one that several models share said once."""
    alike: dict[tuple[str, str], list[str]] = {}
    for caution in results.cautions:
        name = next((model.name for model in results.ran if caution in model.cautions and model.name in caution), "")
        before, _, after = caution.partition(name) if name else (caution, "", "")
        alike.setdefault((before, after), []).append(name)
    return [
        f"{before}{'each of ' * (len({*names}) > 1)}{glossary.listed(names)}{after}".replace("each", "Each", not before)
        for (before, after), names in alike.items()
    ]


def reason(row: ClaimResult) -> str:
    """A row's reason, with each measure under its plain name, and without the name of a premise."""
    said = re.sub(r"fails the premise \w+: it has", "has", row.reason, count=1)
    for measure in row.measures:
        label = glossary.measure(row.id, measure.name).label
        said = said.replace(f"; {measure.name} is ", f". {label}: ").replace(f", {measure.name} is ", f", {label}: ")
        for before, after in ((" is ", ": "), (", on ", ", on "), (" cannot ", " cannot ")):
            if said.startswith(measure.name + before):
                said = label + after + said.removeprefix(measure.name + before)
    return said


def robustness(row: ClaimResult) -> str:
    """In how many variations a row's verdict stands, and which change it. Empty without --robustness."""
    if not (its := row.robustness):
        return ""
    sentences = [f"The verdict stands in {its.same} of {glossary.counted(its.of, 'variation')}."] * bool(its.of)
    if changes := [f"{name} ({its.verdicts[name].replace('_', ' ')})" for name in its.differs_under]:
        sentences.append(f"It changes under {glossary.listed(changes)}.")
    if its.not_run:
        sentences.append(f"Evidence is lacking for {glossary.listed(its.not_run)}.")
    return " ".join(sentences)


def fragile(row: ClaimResult) -> bool:
    return bool(row.robustness and row.robustness.differs_under)


def failed_audits(results: Results) -> Iterator[tuple[ClaimResult, list[ClaimResult]]]:
    """Each audit that casts doubt on some of the paper's claims that hold, with those."""
    doubted = [row for row in results.surprises if row.verdict == "holds"]
    for audit in results.rows:
        if its := [row for row in doubted if audit.casts_doubt_on(row)]:
            yield audit, its


def beyond_findings(results: Results) -> list[ClaimResult]:
    """The paper's contradicted claims on which no finding rests."""
    told = {claim for finding in results.findings for claim in finding.claims}
    return [row for row in results.surprises if row.verdict == "contradicted" and row.id not in told]
