"""The summary that ends a run."""

from collections.abc import Iterator
from itertools import groupby

from listcount.run.results import Results
from listcount.verdicts.result import PANEL

COLOURS = {"holds": "green", "contradicted": "red", "error": "red", "inconclusive": "yellow"}


def summary(results: Results) -> Iterator[tuple[str, str | None]]:
    """Lines, each with its colour."""
    # A model that is missing or crashed is explained once, below, not once for each of its claims.
    crashed = {model.name for model in results.lacking if model.status.crashed}
    rows = [row for row in results.rows if row.verdict != "not_run" and not crashed.intersection(row.models)]
    place = {name: at for at, name in enumerate(results.models)}
    rows.sort(key=lambda row: place.get(row.subject, len(place)))
    width = max((len(row.id) for row in rows), default=0)
    for name, its_rows in groupby(rows, lambda row: row.subject):
        yield "Across models" if name == PANEL else f"{name} ({results.mode_of(name)})", "bold"
        for row in its_rows:
            differs = " The magnitude differs from the paper's." if row.magnitude == "differs" else ""
            reason = " ".join([f"{row.reason}{differs}", *results.threshold_changes(row)])
            yield f"  {row.verdict:<14} {row.id:<{width}}  {reason}", COLOURS.get(row.verdict)
    if results.not_run:
        yield "Not run", "bold"
        yield from ((f"  {name}: {problem}", None) for name, problem in results.not_run)
    yield from ((caution, "yellow") for caution in results.cautions)
    for path in results.damaged:
        yield f"Ignored a damaged evidence file, which can be deleted: {path}", "yellow"
    yield from ((f"{finding.statement} {finding.sentence}", None) for finding in results.decided_findings)
    if results.rows:
        yield from ((sentence, "bold") for sentence in results.tally)
    elif results.ran and not results.judging:
        yield f"Stored the evidence of {', '.join(model.name for model in results.ran)}.", "bold"
    elif results.finished and not results.lacking:
        yield (
            "No claim was selected, or none applies, so any earlier report is kept. "
            "A paper checkpoint gets only its own claims, unless you add --extend.",
            "yellow",
        )
    for problem in results.problems:
        yield f"FAILED: {problem}", "red"
