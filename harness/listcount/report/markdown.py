"""summary.md: the profiles, the findings and the verdicts, for a CI job's page or a message."""

import re
from collections.abc import Iterator
from pathlib import Path

from listcount.report import profile, wording
from listcount.report.grids import MARKS, Grid, grids, unrun
from listcount.run.findings import WORDS, named
from listcount.run.glossary import counted, listed, title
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
    yield from (f"> **{text(sentence)}**\n" for sentence in results.problems + wording.cautions(results))
    for its in profile.leading(results):
        yield from _profile(its)
    yield f"### {wording.headline(results)}\n\n| finding | status | on what grounds |\n|---|---|---|"
    for finding in results.findings:
        models = f" The models are {listed(finding.models)}." if finding.models[3:] else ""
        stated = f"**{text(finding.statement)}** {text(finding.meaning)}"
        yield f"| {stated} | **{WORDS[finding.status]}** | {text(finding.grounds + models)} |"
    if results.surprises:
        yield "\n### What did not come out as the paper says\n"
    yield from (_item(row, wording.reason(row)) for row in results.surprises if row.verdict != "holds")
    for audit, doubted in wording.failed_audits(results):
        yield _item(audit, f"{wording.reason(audit)} This audit of ours casts doubt on {named(doubted)}.")
    if fragile := [row for row in results.rows if wording.fragile(row)]:
        yield "\n### Verdicts that depend on our assumptions\n"
        yield from (_item(row, wording.robustness(row)) for row in fragile)
    if profiles := profile.profiles(results):
        yield "\n### Models\n\n| model | lists | accuracy | class of error |\n|---|--:|--:|---|"
    for its in profiles:
        mode = "; ".join(f"{term.name}: {term.definition}" for term in its.model.class_terms) or its.model.mode
        lists = text(f"{len(its.answers):,}{its.aside}")
        yield f"| {text(its.model.name)} | {lists} | {its.answers.right.mean():.0%} | {text(mode)} |"
    for grid in grids(results):
        yield from _table(grid, results)
    marks = ", ".join(f"{mark} {verdict.replace('_', ' ')}" for verdict, mark in MARKS.items())
    varied = ", 4/5 stands in 4 of 5 variations" * any(row.robustness for row in results.rows)
    yield f"\n{marks}, ≠ magnitude differs, ⚑ failed audit{varied}\n"
    yield from (f"{sentence}\n" for sentence in results.tally)
    if lacking := unrun(results):
        yield "### Not run\n"
    for missing in lacking:
        yield f"- **{text(missing.name)}** ({counted(len(missing.rows), 'claim')}): {text(missing.need)}"
    yield f"\nTo reproduce: {text(results.provenance['command'])}"


def _profile(its: profile.Profile) -> Iterator[str]:
    yield f"### {text(its.headline)}\n"
    yield f"| items | {' | '.join(map(str, its.by_length))} |\n|---|{'--:|' * len(its.by_length)}"
    yield f"| accuracy | {' | '.join(f'{share:.0%}' for share, _ in its.by_length.values())} |\n"
    yield from (f"- **{heading}.** {text(said)}" for heading, said in its.facts.items())
    yield ""


def _item(row: ClaimResult, said: str) -> str:
    return f"- **{row.verdict.replace('_', ' ')}** on {text(listed(row.models))}: {text(title(row))}. {text(said)}"


def _table(grid: Grid, results: Results) -> Iterator[str]:
    def cell(row: ClaimResult | None) -> str:
        if not row:
            return ""
        varied = f" {row.robustness.same}/{row.robustness.of}" if row.robustness and row.robustness.of else ""
        return (
            f"{MARKS[row.verdict]}{'≠' * (row.magnitude == 'differs')}{'⚑' * bool(results.failed_audits(row))}{varied}"
        )

    across = [PANEL] * any(PANEL in line for section in grid.sections.values() for line in section.values())
    heads = [*map(text, grid.columns), *["across models"] * len(across)]
    yield f"\n### {grid.title}\n\n{grid.meaning}\n"
    yield f"| claim | id | {' | '.join(heads)} |\n|---|---|{':-:|' * len(heads)}"
    for section in grid.sections.values():
        for claim, line in section.items():
            cells = " | ".join(cell(line.get(name)) for name in grid.columns + across)
            yield f"| {text(title(next(iter(line.values()))))} | {text(claim)} | {cells} |"
