"""Comparing a run with an earlier results.json."""

import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field

from listcount.errors import InputError, one_line
from listcount.verdicts.result import ClaimResult, Verdict, case_name
from listcount.yaml_files import read_at_most, validating

FORMAT = 1  # of results.json
LISTED = 10
LARGEST = 50_000_000  # bytes


class Earlier(BaseModel):
    id: str
    models: list[str] = Field(fail_fast=True)
    verdict: Verdict


class Document(BaseModel):
    format: int
    claims: list[Earlier] = Field(min_length=1, fail_fast=True)


def read_baseline(path: Path) -> dict[str, Verdict]:
    try:
        found = json.loads(read_at_most(path, LARGEST))
    except InputError as error:
        raise InputError(f"--baseline: {error}") from None
    except RecursionError:
        raise InputError(f"--baseline: {path} is not a results.json: it is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"--baseline: {path} is not a results.json: {one_line(error)}.") from None
    with validating(path):
        document = Document.model_validate(found)
    if document.format != FORMAT:
        raise InputError(f"--baseline: {path} has format {document.format}, and this listcount reads format {FORMAT}.")
    verdicts: dict[str, Verdict] = {}
    for row in document.claims:
        if verdicts.setdefault(name := case_name(row.id, row.models), row.verdict) != row.verdict:
            raise InputError(f"--baseline: {path} gives {name} two verdicts.")
    return verdicts


def departures(rows: Iterable[ClaimResult], baseline: dict[str, Verdict]) -> list[str]:
    """A sentence on the verdicts that changed, and one on those that are gone. A row that was not run may go."""
    now = {row.name: row.verdict for row in rows}
    changed = [f"{name} was {was} and is {now[name]}" for name, was in baseline.items() if now.get(name, was) != was]
    gone = [name for name, was in baseline.items() if name not in now and was != "not_run"]
    return [
        f"{title}: {'; '.join(some[:LISTED])}{f'; and {len(some) - LISTED} more' * (len(some) > LISTED)}."
        for title, some in (("Changed since the baseline", changed), ("In the baseline but not in this run", gone))
        if some
    ]
