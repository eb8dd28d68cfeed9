"""summary.md: the tally, the findings and the verdicts, for a CI job's page or a message."""

import re
from collections.abc import Iterator
from pathlib import Path

from listcount.report.grids import MARKS, Grid, grids, unrun
from listcount.run.results import Results
from listcount.store.files import write_atomically
from listcount.verdicts.result import PANEL, ClaimResult


def write(results: Results, path: Path, job_summary: str | None) -> None:
    summary = ("\n".join(_lines(results)) + "\n").encode()
    write_atomically(path, summary)
    if job_summary:
        with Path(job_summary).open("ab") as file:
            file.write(summary)


def text(words: object) -> str:
    """On one line, and with nothing that Markdown would act on. An underscore inside a word does nothing."""
    return re.sub(r"[!#$&*:<>@\[\\\]`|~]|\b_+|_+\b|(?<=www)\.", _escaped, " ".join(str(words).split()))


def _escaped(found: re.Match[str]) -> str:
    return "".join(f"\\{character}" for character in found[0])


def _lines(results: Results) -> Iterator[str]:
    yield "## List counting: a replication\n"
    yield from (f"> **{text(sentence)}**\n" for sentence in results.problems + results.cautions)
    yield from (f"- **{text(finding.statement)}** {text(finding.sentence)}" for finding in results.decided_findings)
    yield ""
    yield from (f"{sentence}\n" for sentence in results.tally)
    for row in results.surprises:
        audits = "".join(f" It fails {text(audit.id)}." for audit in results.failed_audits(row))
        yield f"- **{row.verdict}** {text(row.name)}: {text(row.reason)}{audits}"
    for grid in grids(results):
        yield from _table(grid, results)
    yield f"\n{', '.join(f'{mark} {verdict}' for verdict, mark in MARKS.items())}, ≠ magnitude differs, ⚑ failed audit"
    if lacking := unrun(results):
        yield "\n### Not run\n"
        yield from (
            f"- **{text(missing.name)}** ({len(missing.claims)} claims): {text(missing.need)}" for missing in lacking
        )
    yield f"\nTo reproduce: {text(results.provenance['command'])}"


def _table(grid: Grid, results: Results) -> Iterator[str]:
    def cell(row: ClaimResult | None) -> str:
        return (
            f"{MARKS[row.verdict]}{'≠' * (row.magnitude == 'differs')}{'⚑' * bool(results.failed_audits(row))}"
            if row
            else ""
        )

    across = [PANEL] * any(PANEL in line for section in grid.sections.values() for line in section.values())
    heads = [f"{text(name)} ({results.mode_of(name)})" for name in grid.columns] + ["across models"] * len(across)
    yield f"\n### {grid.title}\n\n| claim | {' | '.join(heads)} |\n|---|{':-:|' * len(heads)}"
    for section in grid.sections.values():
        for claim, line in section.items():
            yield f"| {text(claim)} | {' | '.join(cell(line.get(name)) for name in grid.columns + across)} |"
