"""The protocol as data: the schema of protocol.yaml."""

import datetime
import hashlib
import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from listcount.yaml_files import Number, Strict

PAPER_SIZE = 20  # lists per lattice cell in the paper
MAX_SIZE = 1000
EVEN, ODD = (10, 12, 14), (11, 13, 15)
LONG = tuple(sorted(EVEN + ODD))
PARAPHRASES = ("count_entries", "how_many", "cardinality")
WORDS = "common_words"  # the condition of every prompt set but the lattice


def _has_list(ask: str) -> str:
    if ask.count("{list}") != 1:
        raise ValueError("an ask must hold {list} exactly once")
    return ask.replace("\N{NO-BREAK SPACE}", " ")  # pasted from a PDF, it looks the same and tokenizes otherwise


Wording = Annotated[str, AfterValidator(_has_list)]
Lengths = Annotated[
    list[Annotated[int, Field(ge=1, le=50)]], Field(min_length=1), AfterValidator(lambda x: sorted({*x}))
]
Budget = Annotated[int, Field(ge=2, le=32_768)]
Factor = Annotated[int, Field(ge=1, le=10)]
Depth = Annotated[Number, Field(gt=0, le=1)]
AnyCase = BeforeValidator(lambda word: str(word).lower())


def layer_at(depth: float, layers: int) -> int:
    return math.ceil(layers * depth) - 1


class Asks(Strict):
    default: Wording
    count_entries: Wording
    how_many: Wording
    cardinality: Wording
    enumerate_then_answer: Wording
    tool_arguments: Wording
    warehouse: Wording
    filler: Wording


class Enumeration(Strict):
    marker: str = Field(pattern=r"\w")
    budget: Budget


class MultiWord(Strict):
    lengths: Lengths
    words: int = Field(ge=2, le=4)
    lists_per_size: Factor


class Decoding(Strict):
    plain_suffix: str
    date: datetime.date
    budget: Budget
    reasoning_budget: Budget


class Probe(Strict):
    lists_per_size: Factor
    alpha: Number = Field(gt=0)
    folds: int = Field(ge=2, le=20)
    permutations: int = Field(ge=1, le=2000)
    extrapolate_from: int
    # A store keeps the protocols that it was run under, and the earlier ones have none of these.
    depth: Depth = 1
    standardise: bool = False
    position: Annotated[Literal["answer", "prompt"], AnyCase] = "answer"


class Interventions(Strict):
    scale: Number
    scales: list[Number] = Field(min_length=2, max_length=32)
    late: Depth
    positions: Annotated[Literal["answer", "all"], AnyCase]
    splits: int = Field(ge=2, le=1000)
    small_sample: int = Field(ge=1)
    grid_failures_per_size: Factor
    steering_depths: list[Depth] = Field(min_length=1, max_length=32)
    strengths: list[Number] = Field(min_length=1, max_length=32)

    @model_validator(mode="after")
    def _scale_is_swept(self) -> Self:
        if self.scale not in self.scales or len({*self.scales}) < len(self.scales):
            raise ValueError("scales must include scale, and no value twice")
        return self

    def late_layers(self, layers: int) -> range:
        return range(layers - math.ceil(layers * self.late), layers)

    def steering_layers(self, layers: int) -> list[int]:
        return sorted({layer_at(depth, layers) for depth in self.steering_depths})


class Corpus(Strict):
    source: str
    subset: str | None = None
    revision: str = "main"
    fields: list[str] = Field(min_length=1, max_length=2)
    rows: int | None = Field(default=None, ge=1)  # None: all


class Corpora(Strict):
    pretraining: Corpus
    preferences: Corpus

    @model_validator(mode="after")
    def _fields(self) -> Self:
        if (len(self.pretraining.fields), len(self.preferences.fields)) != (1, 2):
            raise ValueError("pretraining takes one field, and preferences two: chosen, then rejected")
        return self


class Protocol(Strict):
    seed: int
    lengths: Lengths
    pools: dict[str, list[str]]
    second_pools: dict[str, list[str]]
    asks: Asks
    enumeration: Enumeration
    multi_word: MultiWord
    decoding: Decoding
    probe: Probe
    interventions: Interventions
    corpora: Corpora

    @property
    def name(self) -> str:
        """A hash of all of it."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:24]

    @property
    def budgets(self) -> dict[str, int]:
        """New tokens, by the kind of reply. One that counts aloud unasked gets as many as one that is asked to."""
        ours = self.decoding.model_dump(include={"budget", "reasoning_budget"})
        return ours | {"counting_budget": self.enumeration.budget}

    @property
    def longest(self) -> int:
        """The most items in a list."""
        return max(self.lengths[-1], self.multi_word.lengths[-1])

    @model_validator(mode="after")
    def _serves_the_claims(self) -> Self:
        if not {*LONG} <= {*self.lengths}:
            raise ValueError(f"lengths must include {LONG[0]} to {LONG[-1]}, which the claims are about")
        if not self.lengths[0] < self.probe.extrapolate_from <= self.lengths[-1]:
            raise ValueError("probe.extrapolate_from must leave lengths on both sides")
        if 11 not in self.multi_word.lengths:
            raise ValueError("multi_word.lengths must include 11, which a claim is about")
        return self
