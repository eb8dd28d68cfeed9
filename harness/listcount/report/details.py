"""What a cell opens: each measure against its bound and the paper's figure, and the assumptions."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from listcount.protocol.loading import Choice
from listcount.run import glossary
from listcount.run.results import Results
from listcount.verdicts.parts import digits_to_tell
from listcount.verdicts.result import ClaimResult, Measure, Verdict
from listcount.verdicts.thresholds import Threshold

Span = tuple[float, float]


class Axis:
    """One that takes in some values, with round ticks. Places on it are percentages."""

    def __init__(self, values: Iterable[float | None]) -> None:
        finite = [0, *(value for value in values if value is not None and math.isfinite(value))]
        low, high = min(finite), max(*finite, min(finite) + 0.01)
        self.low, self.high = low - 0.1 * (high - low), high + 0.1 * (high - low)
        power = 10 ** math.floor(math.log10(rough := (self.high - self.low) / 6))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        ticks = (step * at for at in range(math.ceil(self.low / step), math.floor(self.high / step) + 1))
        self.ticks = [tick for tick in ticks if 4 < self.at(tick) < 96]

    def at(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 1)

    def width(self, span: Span) -> float:
        return max(round(self.at(span[1]) - self.at(span[0]), 1), 0.8)


@dataclass
class Compared:
    row: ClaimResult
    measure: Measure
    threshold: Threshold
    usual_level: float  # that of an interval which decided nothing

    def __post_init__(self) -> None:
        self.term, self.decision = glossary.measure(self.row.id, self.measure.name), self.measure.decision
        self.own_figure = self.row.scope == "paper"  # whether `paper` is about this very model
        self.level = self.decision.level if self.decision else self.usual_level
        low, high = (self.decision or self.measure).low, (self.decision or self.measure).high
        self.interval = -math.inf if low is None else low, math.inf if high is None else high

    @property
    def verdict(self) -> Verdict | None:
        """Its own, if that counts: with a gate or a premise unmet, none does."""
        counts = not self.row.skipped and all(gate.met for gate in self.row.gates)
        return self.decision.verdict if self.decision and counts else None

    @property
    def digits(self) -> int:
        return digits_to_tell((self.measure.value or 0, *self.interval), self.bounds)

    @cached_property
    def paper(self) -> Span | None:
        """The paper's figure; for another model, from the lowest to the highest that it gives."""
        if self.own_figure:
            its = self.measure.paper
            return (its, its) if isinstance(its, float) else its
        ranges = [figure.range or (figure.value or 0,) for figure in self.threshold.paper.values()]
        return (min(map(min, ranges)), max(map(max, ranges))) if ranges else None

    @property
    def claimed(self) -> Span | None:
        """The values that the statement allows."""
        its = self.threshold
        if its.within is not None:
            return -its.within, its.within
        if its.above is not None:
            return its.above, math.inf
        return None if its.below is None else (-math.inf, its.below)

    @property
    def statement(self) -> str:
        bounds = {"above ": self.threshold.above, "below ": self.threshold.below, "within ±": self.threshold.within}
        return "".join(f"{side}{bound:g}" for side, bound in bounds.items() if bound is not None)

    @property
    def bounds(self) -> list[float]:
        """What the interval was held against."""
        return self.decision.bounds if self.decision else [end for end in self.claimed or () if math.isfinite(end)]

    @property
    def sides(self) -> list[tuple[str, Measure]]:
        """The two terms of a difference, if the glossary names them."""
        return list(zip(self.term.sides, self.measure.sides, strict=False))


@dataclass
class Chart:
    """The estimates of one measure, on one axis."""

    lines: list[Compared]

    def __post_init__(self) -> None:
        self.first = self.lines[0]
        self.axis = Axis(
            value
            for line in self.lines
            for value in (line.measure.value, *line.interval, *line.bounds, *(line.paper or ()), *(line.claimed or ()))
        )

    @property
    def rules(self) -> list[str]:
        return list(dict.fromkeys(line.decision.rule for line in self.lines if line.decision))


def compared(row: ClaimResult, results: Results) -> list[Compared]:
    thresholds = results.thresholds.claims[row.id].measures if row.measures else {}
    level = results.thresholds.rules.confidence.holds
    return [Compared(row, measure, thresholds[measure.name.partition("[")[0]], level) for measure in row.measures]


def charts(rows: list[ClaimResult], results: Results) -> list[Chart]:
    """One for each measure of some rows of a claim. Those that gave a row its verdict come first."""
    lines: dict[str, list[Compared]] = {}
    for line in (line for row in rows for line in compared(row, results)):
        lines.setdefault(line.measure.name.partition("[")[0], []).append(line)

    def decisive(chart: Chart) -> bool:
        return any(line.verdict == line.row.verdict for line in chart.lines)

    return sorted(map(Chart, lines.values()), key=lambda chart: not decisive(chart))


def assumptions(row: ClaimResult, results: Results) -> list[Choice]:
    """The choices particular to a row that the paper does not state, and any that this run changed."""
    ours = [choice for choice in results.choices if choice.changed or (choice.basis != "stated" and choice.behind)]
    return [choice for choice in ours if not choice.behind or {row.id, *row.evidence} & {*choice.behind}]
