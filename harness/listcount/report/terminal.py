"""The summary that ends a run: one screen, or with -v every row as well."""

import textwrap
from collections.abc import Iterator
from itertools import groupby

from listcount.report import profile, wording
from listcount.run.findings import WORDS, named
from listcount.run.glossary import listed
from listcount.run.results import Results
from listcount.verdicts.result import PANEL, ClaimResult

Line = tuple[str, str | None]  # with its colour
COLOURS = {"holds": "green", "contradicted": "red", "error": "red", "inconclusive": "yellow"}
COLOURS |= {"replicates": "green", "holds_so_far": "green", "fails": "red", "mixed": "yellow"}
FEW_ROWS = 12  # a selection of so few is shown without -v
FEW_PROFILES = 2  # of more, each gets a line


def summary(results: Results, verbose: bool = False, width: int = 100) -> Iterator[Line]:
    # A model that is missing or crashed is explained once, not once for each of its claims.
    crashed = {model.name for model in results.lacking if model.status.crashed}
    rows = [row for row in results.rows if row.verdict != "not_run" and not crashed.intersection(row.models)]
    every_row = verbose or (bool(results.selection) and len(rows) <= FEW_ROWS)
    yield from _rows(rows if every_row else [row for row in rows if row.verdict == "error"], results)
    yield from _not_run(results, verbose or not results.rows)
    if results.rows:
        if not results.selection or not every_row:
            yield from _profiles(results, width)
        yield from _findings(results, width)
    if not every_row:
        yield from _unreadable(rows, results)
    yield from ((caution, "yellow") for caution in wording.cautions(results))
    for path in results.damaged:
        yield f"Ignored a damaged evidence file, which can be deleted: {path}", "yellow"
    if results.rows:
        yield from ((sentence, "bold") for sentence in results.tally * verbose)
        if not every_row:
            yield "Add -v for every claim's verdict, or open the report.", None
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


def _wrapped(text: str, width: int, colour: str | None = None, indent: int = 4) -> Iterator[Line]:
    """Names and options stay whole, so that they can be copied."""
    lines = textwrap.wrap(text, width, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False)
    return ((line, colour) for line in lines)


def _rows(rows: list[ClaimResult], results: Results) -> Iterator[Line]:
    place = {name: at for at, name in enumerate(results.models)}
    rows = sorted(rows, key=lambda row: place.get(row.subject, len(place)))
    width = max((len(row.id) for row in rows), default=0)
    for name, its_rows in groupby(rows, lambda row: row.subject):
        yield "Across models" if name == PANEL else f"{name} ({results.mode_of(name)})", "bold"
        for row in its_rows:
            differs = "The magnitude differs from the paper's." * (row.magnitude == "differs")
            said = filter(None, [row.reason, differs, wording.robustness(row), *results.threshold_changes(row)])
            yield f"  {row.verdict:<14} {row.id:<{width}}  {' '.join(said)}", COLOURS.get(row.verdict)


def _not_run(results: Results, in_full: bool) -> Iterator[Line]:
    """What nobody asked for is only counted."""
    asked = {*results.settings.wanted, *(model.name for model in results.lacking if model.status.crashed)}
    asked |= {f"{name} corpus" for name, corpus in results.corpora.items() if corpus.failed}
    if shown := [(name, problem) for name, problem in results.not_run if in_full or name in asked]:
        yield "Not run", "bold"
        yield from ((f"  {name}: {problem}", None) for name, problem in shown)


def _profiles(results: Results, width: int) -> Iterator[Line]:
    for its in (profiles := profile.leading(results)):
        if len(profiles) > FEW_PROFILES:
            yield f"{its.headline} Class of error: {its.model.plain_mode}.", "bold"
            continue
        yield from _wrapped(its.headline, width, "bold")
        if not its.model.unreadable:
            yield f"  Items   {''.join(f'{length:>5}' for length in its.by_length)}", None
            yield f"  Accuracy{''.join(f'{share:>5.0%}' for share, _ in its.by_length.values())}", None
        for heading, said in its.facts.items():
            yield from _wrapped(f"  {heading}: {said}", width) if heading != profile.WHY else ()


def _findings(results: Results, width: int) -> Iterator[Line]:
    yield from _wrapped(wording.headline(results), width, "bold")
    room = max(len(WORDS[finding.status]) for finding in results.findings)
    for finding in results.decided_findings if results.selection else results.findings:
        yield f"  {WORDS[finding.status]:<{room}}  {finding.statement}", COLOURS.get(finding.status)
        if finding.status != "untested":
            yield from _wrapped(f"    {finding.grounds}", width)
    if others := wording.beyond_findings(results):
        yield from _wrapped(f"Also contradicted: {named(others)}.", width, "red")
    if varied := [row for row in results.rows if row.robustness and row.robustness.of]:
        changing = [name for row in varied if row.robustness for name in row.robustness.differs_under]
        under = f" The others change under {listed(changing)}." if changing else ""
        standing = sum(not wording.fragile(row) for row in varied)
        yield from _wrapped(f"{standing} of {len(varied)} verdicts stand in every variation judged.{under}", width)


def _unreadable(rows: list[ClaimResult], results: Results) -> Iterator[Line]:
    """The cause, once for each model that fails the run by it or that could not be read at all."""
    garbled = {model.name for model in results.ran if model.unreadable}
    failing = [row for row in rows if row.unreadable and (row.scope == "paper" or row.subject in garbled)]
    causes = {row.subject: row.reason for row in reversed(failing)}
    yield from ((cause, "yellow") for cause in dict.fromkeys(reversed(causes.values())))
