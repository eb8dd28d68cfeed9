"""The part of report.html that is ours; pytest-html supplies the page around it."""

import base64
import re
from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from listcount.report import commands, details, grids, links, profile, replies, wording
from listcount.report.figures import Drawn
from listcount.run import findings, glossary
from listcount.run.results import Results
from listcount.verdicts.result import ClaimResult

TITLE = "List Counting Failures Are Not One Phenomenon: a replication"
LARGEST = 4_400_000  # bytes, which leaves pytest-html its part of 5 MB
ROOM_FOR_REPLIES = 500_000, 1_500_000  # they get what the rest leaves of that, within these limits


def number(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−").replace("inf", "∞")


def unbroken(text: str) -> Markup:
    """A browser would break a line after the dashes of an option."""
    return Markup(re.sub(r"--[a-z][a-z-]{0,20}(=\w{1,12}\b)?", r'<span class="option">\g<0></span>', str(escape(text))))


def render(results: Results, figures: list[Drawn]) -> str:
    templates, surprises, profiles = _templates(), results.surprises, profile.profiles(results)
    templates.globals |= {  # globals, so that imported macros see them too
        "results": results,
        "by_claim": _by_claim(results.rows),
        "surprises": surprises,
        "printed": {row.name for row in surprises},
        "doubted": {row.name for row in results.rows if not row.skipped and results.failed_audits(row)},
        "behind": {finding.id: _behind(finding, results) for finding in results.findings},
        "lacking": {finding.id: _lacking(finding, results) for finding in results.findings},
        "profiles": profiles,
        "explored": [its.model.name for its in profiles],
    }
    page = templates.get_template("page.html").render(
        grids=grids.grids(results), unrun=grids.unrun(results), figures=figures, leading=profile.leading(results)
    )
    room = min(max(LARGEST - len(page.encode(errors="replace")), ROOM_FOR_REPLIES[0]), ROOM_FOR_REPLIES[1])
    return f'{page}<script type="application/json" id="reply-data">{replies.data(results, room)}</script>'


def _templates() -> Environment:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, optimized=False
    )
    templates.filters |= {
        "number": number,
        "bound": lambda value: f"{value:z.3g}".replace("-", "−"),
        "percent": lambda share: f"{share:.0%}",
        "words": lambda name: name.replace("_", " "),
        "base64": lambda data: base64.b64encode(data).decode(),
        "slug": links.slug,
        "anchor": links.anchor,
        "title": glossary.title,
        "reason": wording.reason,
        "unbroken": unbroken,
    }
    templates.globals |= {"marks": grids.MARKS, "statuses": findings.WORDS, "glossary": glossary, "wording": wording}
    templates.globals |= {"commands": commands, "details": details, "replies": replies}
    return templates


def _by_claim(rows: Iterable[ClaimResult]) -> dict[str, list[ClaimResult]]:
    found: dict[str, list[ClaimResult]] = {}
    for row in rows:
        found.setdefault(row.id, []).append(row)
    return found


def _behind(finding: findings.Finding, results: Results) -> dict[str, list[ClaimResult]]:
    """The rows of a finding's claims, the leading one first, and then those of their audits."""
    rows = [row for claim in finding.claims for row in results.rows if row.id == claim]
    audits = {audit.name: audit for row in rows for audit in results.audits_of(row)}
    return _by_claim([*rows, *audits.values()])


def _lacking(finding: findings.Finding, results: Results) -> list[str]:
    """The checkpoints of a finding's rows that were not run."""
    waiting = [row for row in results.rows if row.id in finding.claims and row.verdict == "not_run"]
    return list(dict.fromkeys(name for row in waiting if row.scope == "paper" for name in row.models))
