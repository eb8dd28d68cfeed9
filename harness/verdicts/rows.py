"""A claim on its models, before and after it is judged."""

from typing import Literal

from pydantic import BaseModel, Field

PANEL = "panel"  # the subject of a claim that compares models

Scope = Literal["paper", "extension", "audit"]
Verdict = Literal["holds", "contradicted", "inconclusive", "not_applicable", "not_run", "error"]
Magnitude = Literal["agrees", "differs"]


def case_name(claim: str, models: list[str]) -> str:
    return f"{claim}[{'+'.join(models)}]"


class Case(BaseModel):
    id: str
    models: list[str]
    subject: str  # the model that it is about; for a claim on several stages, the final one
    scope: Scope
    section: str
    statement: str
    bears_on: list[str] = []  # for an audit, the claims that it is a control for
    undefined: str | None = Field(default=None, exclude=True)  # why it cannot apply, if that is known at collection

    @property
    def name(self) -> str:
        return case_name(self.id, self.models)


class Measure(BaseModel):
    name: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    paper: float | tuple[float, float] | None


class Gate(BaseModel):
    of: str  # the answers or the measure that it is on
    met: bool
    says: str


class Row(Case):
    verdict: Verdict
    magnitude: Magnitude | None = None
    reason: str
    measures: list[Measure] = []
    gates: list[Gate] = []
    evidence: list[str] = []  # the recipes and corpora that it rests on
    cautions: list[str] = []  # how the run behind it departs from the shipped set-up
    unreadable: bool = False  # too few of the answers hold an integer

    @classmethod
    def unjudged(cls, case: Case, verdict: Verdict, reason: str) -> "Row":
        return cls(**dict(case), verdict=verdict, reason=reason)

    @property
    def skipped(self) -> bool:
        return self.verdict in ("not_run", "not_applicable")
