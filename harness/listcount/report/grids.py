"""The rows as claims × models grids, and what was left out of them."""

from dataclasses import dataclass

from listcount.protocol.schema import Corpora
from listcount.report import commands
from listcount.run.results import Results
from listcount.verdicts.result import PANEL, ClaimResult

MARKS = {"holds": "✓", "contradicted": "✗", "inconclusive": "?", "error": "!", "not_applicable": "–", "not_run": "·"}
SCOPES = {
    "paper": ("The paper's claims", "Each claim on the models that the paper made it about."),
    "extension": ("Extensions", "The same tests on other models. They neither confirm nor refute the paper."),
    "audit": ("Audits", "Controls that the paper lacks. One that fails is flagged ⚑ on the claims that it bears on."),
}


@dataclass(frozen=True)
class Grid:
    scope: str
    title: str
    meaning: str
    columns: list[str]
    sections: dict[str, dict[str, dict[str, ClaimResult]]]  # by section, claim and subject


@dataclass(frozen=True)
class Unrun:
    name: str  # a model or a corpus
    need: str
    rows: list[ClaimResult]  # one for each claim that waits for it
    command: commands.Command


def grids(results: Results) -> list[Grid]:
    """One for each scope, less the claims and the models on which nothing was run."""
    found = []
    for scope, (title, meaning) in SCOPES.items():
        rows = [row for row in results.rows if row.scope == scope]
        ran = [row for row in rows if row.verdict != "not_run"]
        claims, subjects = {row.id for row in ran}, {row.subject for row in ran}
        columns = [name for name in dict.fromkeys([*results.models, *sorted(subjects)]) if name in subjects - {PANEL}]
        sections: dict[str, dict[str, dict[str, ClaimResult]]] = {}
        for row in rows:
            if row.id in claims and row.subject in subjects:
                sections.setdefault(row.section, {}).setdefault(row.id, {})[row.subject] = row
        if sections:
            found.append(Grid(scope, title, meaning, columns, sections))
    return found


def unrun(results: Results) -> list[Unrun]:
    """Each model or corpus that is lacking, with the claims that wait for it."""
    waiting = [row for row in results.rows if row.verdict in ("not_run", "error")]
    lacking = {name: need for name, need in results.not_run if need}
    for row in waiting:  # a comparison can need models that the run did not name
        absent = [name for name in row.models if name not in results.models]
        lacking |= {name: f"run with --models={name}." for name in absent}
    return [
        Unrun(
            name,
            need,
            list({row.id: row for row in waiting if _waits_for(name, row, results)}.values()),
            commands.for_models([name], results) if name in results.settings.models else commands.for_corpora(results),
        )
        for name, need in lacking.items()
    ]


def _waits_for(name: str, row: ClaimResult, results: Results) -> bool:
    done = results.models[name].status.done if name in results.models else []
    undone = any(needed not in Corpora.model_fields and needed not in done for needed in row.evidence)
    return (name in row.models and undone) or name in [f"{needed} corpus" for needed in row.evidence]
