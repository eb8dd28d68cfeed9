"""The schema of thresholds.yaml."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from listcount.analysis.modes import Modes
from listcount.analysis.premises import PREMISES
from listcount.protocol.schema import MAX_SIZE
from listcount.verdicts.looks import per_look
from listcount.yaml_files import Number, Share, Strict, Whole

Level = Annotated[float, Field(gt=0.5, lt=1)]
Size = Annotated[Whole, Field(ge=1, le=MAX_SIZE)]


class Figure(Strict):
    """A number that the paper prints: one value, or the range over several models."""

    value: Number | None = None
    range: tuple[Number, Number] | None = None
    n: Whole | None = Field(default=None, gt=0)  # left out: what our measure has at size `paper`
    error: Number | None = Field(default=None, gt=0)  # its standard error, where the paper gives one

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.value is None) == (self.range is None):
            raise ValueError("give either value or range")
        if self.range and self.range[0] > self.range[1]:
            raise ValueError("a range runs from low to high")
        return self


class Threshold(Strict):
    """What is claimed of one measure. With no `above`, `below` or `within`, it is only shown."""

    above: Number | None = None
    below: Number | None = None
    within: Number | None = Field(default=None, gt=0)
    negligible: Number | None = Field(default=None, ge=0)
    # Where the paper gives words or a sign but no figure: the weakest value that they allow.
    weakest: Number | None = None
    margin: bool = False  # the bound is the margin of a one-sided null claim
    estimate_only: bool = False  # holds on the estimate alone, though only an interval contradicts it
    sampled: bool = True  # false where no --size adds data, as for a corpus
    tolerance: Number | None = Field(default=None, ge=0)
    paper: dict[str, Figure] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if [self.above, self.below, self.within].count(None) < 2:
            raise ValueError("give only one of above, below and within")
        if self.within is None and (self.negligible is None) == self.stated:
            raise ValueError("negligible goes with above or below, and they with it")
        if self.paper and self.tolerance is None:
            raise ValueError("the paper's figures need a tolerance")
        return self

    @property
    def stated(self) -> bool:
        return [self.above, self.below, self.within] != [None] * 3

    def with_margins(self, factor: float) -> Self:
        keys = ["negligible", "within", *(("above", "below") if self.margin else ())]
        return self.model_copy(update={key: factor * value for key in keys if (value := getattr(self, key))})


class Gates(Strict):
    """What a model's answers must meet before a claim is judged on them."""

    answered: Share | None = None
    cut_off: Share | None = None
    wrongs: Whole | None = Field(default=None, ge=0)
    lists: Whole | None = Field(default=None, ge=0)  # behind each measure that the claim states
    size: Whole | None = Field(default=None, ge=0)
    beats_chance: bool | None = None


class Confidence(Strict):
    holds: Level
    contradicted: Level
    equivalent: Level
    agrees: Level

    def at_look(self, size: int, sizes: list[int]) -> Self:
        """The levels at one of several sizes that are judged in turn. They keep each error rate over all of them."""
        levels = {name: per_look(level, tuple(sizes))[sizes.index(size)] for name, level in self if name != "agrees"}
        return self.model_copy(update=levels)


class Auto(Strict):
    """The sizes of --size=auto."""

    looks: list[Size] = Field(min_length=1, max_length=10)
    most_lists: Whole = Field(ge=1)  # in the cells that grow at one look
    one_look: dict[str, Size]  # by claim, for one that cannot be looked at twice; otherwise it gets the first size

    @field_validator("looks")
    @classmethod
    def _rising(cls, sizes: list[int]) -> list[int]:
        if sizes != sorted({*sizes}):
            raise ValueError("the sizes must rise")
        return sizes


class Rules(Strict):
    confidence: Confidence
    gates: Gates
    modes: Modes
    premises: dict[str, Number]
    auto: Auto

    @model_validator(mode="after")
    def _every_premise(self) -> Self:
        for name in self.premises.keys() ^ PREMISES.keys():
            raise ValueError(f"premises.{name} is {'missing' if name in PREMISES else 'no premise'}")
        return self


class ClaimThresholds(Strict):
    """A claim's own gates, and a Threshold under the name of each measure."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Threshold] = Field(init=False)
    gates: Gates = Gates()

    @property
    def measures(self) -> dict[str, Threshold]:
        return self.__pydantic_extra__


class Thresholds(Strict):
    """The shared rules, and a ClaimThresholds under the id of each claim."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, ClaimThresholds] = Field(init=False)
    rules: Rules

    @property
    def claims(self) -> dict[str, ClaimThresholds]:
        return self.__pydantic_extra__

    def with_margins(self, claim: str, factor: float) -> Self:
        """With the margins of one claim, which are ours and not the paper's, multiplied."""
        entry = self.claims[claim]
        scaled = {name: measure.with_margins(factor) for name, measure in entry.measures.items()}
        return self.model_copy(update={claim: entry.model_copy(update=scaled)})

    def gates_of(self, claim: str) -> Gates:
        own: dict[str, Any] = self.claims[claim].gates.model_dump(exclude_none=True)
        return self.rules.gates.model_copy(update=own)
