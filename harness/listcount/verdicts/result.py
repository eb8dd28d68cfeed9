"""A claim on its models, before and after it is judged."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from listcount.protocol.prompts import PromptSet

PANEL = "panel"  # the subject of a claim that compares models

Scope = Literal["paper", "extension", "audit"]
Verdict = Literal["holds", "contradicted", "inconclusive", "not_applicable", "not_run", "error"]
Magnitude = Literal["agrees", "differs", "unclear"]


def case_name(claim: str, models: list[str]) -> str:
    return f"{claim}[{'+'.join(models)}]"


class Heading(BaseModel):
    """What a case and its result have in common."""

    id: str
    models: list[str]
    subject: str  # the model that it is about; for a claim on several stages, the final one
    scope: Scope
    section: str
    statement: str
    bears_on: list[str] = []  # for an audit, the claims that it is a control for

    @property
    def name(self) -> str:
        return case_name(self.id, self.models)


class Case(Heading):
    undefined: str | None = None  # why it cannot apply, if that is known beforehand
    too_small: bool = False  # whether its size gate fails, so that nothing is computed for it
    premises: list[str] = []
    looks: list[int] = []  # the sizes at which it is judged, until it is decided
    file: Path | None = None  # its claim's, unless that takes a fixture which only pytest can give
    judged_alone: bool = False  # whether its one model can judge it while still loaded, and so draw more lists for it
    bearings: dict[str, list[str]] = {}  # for an audit: by claim, the measures that bear on it, unless all do
    # What it needs, and what it uses if it is there:
    optional: list[str] = []
    experiments: list[str] = []
    measured_on: list[str] = []  # those of its experiments that are not for a premise alone
    corpora: list[str] = []
    prompt_sets: list[PromptSet] = []

    def on_a_stand_in(self) -> Self:
        return self.model_copy(update={"scope": "extension"}) if self.scope == "paper" else self

    def with_optional(self, stored: Collection[str]) -> Self:
        there = [name for name in self.optional if name in stored]
        return self.model_copy(
            update={"experiments": self.experiments + there, "measured_on": self.measured_on + there}
        )

    def result(self, verdict: Verdict, reason: str, **details: Any) -> "ClaimResult":
        heading = {name: getattr(self, name) for name in Heading.model_fields}
        return ClaimResult(
            **heading, verdict=verdict, reason=reason, evidence=self.experiments + self.corpora, **details
        )


class Decision(BaseModel):
    """How one measure was judged."""

    verdict: Verdict
    level: float  # of the interval that decided it, or that left it open
    low: float | None
    high: float | None
    bounds: list[float]  # what that interval was held against: one bound, or both ends of a margin
    rule: str  # a sentence that says the rule


class Robustness(BaseModel):
    """How a verdict fares under other values of the assumed choices."""

    same: int
    of: int
    differs_under: list[str]  # the names of variations
    verdicts: dict[str, Verdict]  # by the name of each variation that was judged
    not_run: list[str]  # those whose evidence is lacking


class Measure(BaseModel):
    name: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    paper: float | tuple[float, float] | None
    size: int | None = None  # lists in each of its cells
    decision: Decision | None = None  # None if it is only shown
    sides: list["Measure"] = []  # of a difference: its two terms


class Gate(BaseModel):
    of: str  # the answers or the measure that it is on
    met: bool
    says: str


class ClaimResult(Heading):
    verdict: Verdict
    magnitude: Magnitude | None = None
    reason: str
    measures: list[Measure] = []
    gates: list[Gate] = []
    evidence: list[str] = []  # the experiments and corpora that it rests on
    flags: list[str] = []  # for an audit, the claims that a contradicted measure bears on
    cautions: list[str] = []  # how the run behind it departs from the shipped set-up
    unreadable: bool = False  # too few of the answers hold an integer
    robustness: Robustness | None = None  # with --robustness

    def casts_doubt_on(self, other: "ClaimResult") -> bool:
        return other.id in self.flags and {*self.models} <= {*other.models}

    @property
    def skipped(self) -> bool:
        return self.verdict in ("not_run", "not_applicable")
