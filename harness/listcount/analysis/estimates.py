"""Estimates that carry their intervals through subtraction, `largest` and `smallest`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial, wraps
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, chdtri, stdtrit

if TYPE_CHECKING:
    from listcount.analysis.generations import Generations

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Interval = Callable[[float], tuple[float, float]]  # a two-sided confidence level -> (low, high)
REDRAWS = 400
Combination = TypeVar("Combination", bound=Callable[..., "Estimate"])


class Cell(NamedTuple):
    """The lists of one length and condition, under one ask."""

    experiment: str
    ask: str
    condition: str
    length: int


Cells = frozenset[Cell]


def cells_of(estimates: Iterable["Estimate"]) -> Cells | None:
    """All that some estimates rest on, or None if that is not known."""
    sources = [estimate.cells for estimate in estimates]
    return None if None in sources else frozenset().union(*filter(None, sources))


def _carrying_sources(combine: Combination) -> Combination:
    """Makes a function of estimates pass on their cells, and what they know of unread replies."""

    @wraps(combine)
    def carrying(*arguments: Any) -> "Estimate":
        found: Estimate = combine(*arguments)
        if (cells := cells_of(part for part in arguments if isinstance(part, Estimate))) is not None:
            found = replace(found, cells=cells)
        if not (groups := [group for part in arguments for group in getattr(part, "groups", ())]):
            return found
        if_read = combine(*(getattr(part, "if_read", None) or part for part in arguments))
        return replace(found, groups=tuple(groups), if_read=if_read)

    return cast(Combination, carrying)


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float  # nan when there is nothing to measure
    n: int
    interval: Interval
    # What a difference is built from: Wilson's interval for a proportion, else `interval` again.
    inner: Interval | None = None
    # How far each list, by id, pulls the value; which lists take part; and the most that one can pull.
    # Two estimates that share lists are paired through these.
    pulls: Floats = field(default_factory=lambda: np.zeros(0))
    members: Bools = field(default_factory=lambda: np.zeros(0, dtype=bool))
    step: float = 0.0
    # The groups of answers behind it in which some replies could not be read, and itself with those left out.
    groups: tuple["Generations", ...] = ()
    if_read: "Estimate | None" = None
    cells: Cells | None = None  # those whose lists it rests on; None if that is not known
    sides: tuple["Estimate", ...] = ()  # of a difference: its two terms

    def __neg__(self) -> "Estimate":
        return self._mapped(-1, 0)

    def __add__(self, other: "Estimate") -> "Estimate":
        return self - -other

    def __mul__(self, factor: float) -> "Estimate":
        return self._mapped(factor, 0)

    @_carrying_sources
    def __sub__(self, other: "Estimate | float") -> "Estimate":
        """Newcombe's interval for a difference, paired as far as the lists are shared."""
        if not isinstance(other, Estimate):
            return self._mapped(1, -other)
        size = max(len(self.pulls), len(other.pulls))
        mine, theirs, mine_in, theirs_in = (
            _padded(row, size) for row in (self.pulls, other.pulls, self.members, other.members)
        )
        together, scale = float(mine @ theirs), math.sqrt((mine @ mine) * (theirs @ theirs))
        if together > 0:  # Newcombe's correction, which keeps identical answers from giving zero width
            together = max(together - self.step * other.step / 2, 0)
        correlation = together / scale if scale else 0
        value = self.value - other.value

        def interval(level: float) -> tuple[float, float]:
            (low, high), (other_low, other_high) = ((side.inner or side.interval)(level) for side in (self, other))
            if not math.isfinite(value + low + high + other_low + other_high):
                return low - other_high, high - other_low
            down, up = ((self.value - low, other_high - other.value), (high - self.value, other.value - other_low))
            below, above = (math.sqrt(max(a * a + b * b - 2 * correlation * a * b, 0)) for a, b in (down, up))
            return value - below, value + above

        n, step = self.n + other.n - int((mine_in & theirs_in).sum()), max(self.step, other.step)
        return Estimate(value, n, cache(interval), None, mine - theirs, mine_in | theirs_in, step, sides=(self, other))

    @_carrying_sources
    def _mapped(self, factor: float, shift: float) -> "Estimate":
        def mapped(interval: Interval) -> Interval:
            def at(level: float) -> tuple[float, float]:
                low, high = sorted(factor * end + shift for end in interval(level))
                return low, high

            return at

        inner = mapped(self.inner) if self.inner else None
        pulls, step = factor * self.pulls, abs(factor) * self.step
        return Estimate(factor * self.value + shift, self.n, mapped(self.interval), inner, pulls, self.members, step)


@lru_cache(4096)
def z_score(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def exact(value: float, n: int = 1) -> Estimate:
    """A value with no sampling error."""
    return Estimate(value, n, lambda level: (value, value), cells=frozenset())


def _padded(row: NDArray[Any], size: int) -> NDArray[Any]:
    return row if len(row) == size else np.concatenate([row, np.zeros(size - len(row), dtype=row.dtype)])


def _pulls(values: Floats, lists: Ints, per_cell: int = 1) -> tuple[Floats, Bools]:
    """With several lists in a cell, only the differences within cells count, since the cells are not sampled."""
    size = (lists.max() // per_cell + 1) * per_cell
    pulls, members = np.zeros(size), np.zeros(size, dtype=bool)
    pulls[lists], members[lists] = (values - values.mean()) / len(values), True
    if per_cell > 1:
        cells = pulls.reshape(-1, per_cell)
        pulls = (cells - cells.mean(1, keepdims=True)).ravel() * math.sqrt(per_cell / (per_cell - 1))
    return pulls, members


def proportion(hits: Bools, lists: Ints, per_cell: int = 1) -> Estimate:
    """The share of hits, with the Clopper–Pearson interval; narrowed, if the lists are numbered cell by cell."""
    if len(hits) == 0:
        return Estimate(math.nan, 0, lambda level: (0.0, 1.0))
    return binomial(hits.astype(float), lists, float(hits.mean()), len(hits), per_cell)


def binomial(scores: Floats, lists: Ints, value: float, n: float, per_cell: int = 1) -> Estimate:
    """A rate, as uncertain as a proportion of n trials."""
    k, (pulls, members) = value * n, _pulls(scores, lists, per_cell)
    variance = float(pulls @ pulls) if per_cell > 1 else math.inf

    def wilson(level: float) -> tuple[float, float]:
        z = z_score(level)
        centre, reach = k + z * z / 2, z * math.sqrt(k * (n - k) / n + z * z / 4)
        return (centre - reach) / (n + z * z), (centre + reach) / (n + z * z)

    def stratified(plain: Interval, level: float) -> tuple[float, float]:
        """A score interval on the variance within cells. It has a width even if each cell is all right or all wrong."""
        z, (low, high) = z_score(level), plain(level)
        reach = z * z / (2 * n) + z * math.sqrt(variance + z * z / (4 * n * n))
        return max(low, value - reach), min(high, value + reach)

    outer, inner = (partial(stratified, plain) for plain in (partial(_clopper_pearson, k, n), wilson))
    return Estimate(value, len(lists), outer, inner, pulls, members, 1 / n)


@lru_cache(4096)  # nested choices ask for one interval many times
def _clopper_pearson(k: float, n: float, level: float) -> tuple[float, float]:
    tail = (1 - level) / 2
    low = betaincinv(k, n - k + 1, tail) if k else 0
    high = betaincinv(k + 1, n - k, 1 - tail) if k < n else 1
    return float(low), float(high)


def mean(values: Floats, lists: Ints | None = None) -> Estimate:
    """The mean, with Student's interval."""
    n, value = len(values), float(values.mean()) if len(values) else math.nan
    if n < 2:
        return Estimate(value, n, lambda level: (-math.inf, math.inf))
    error = values.std(ddof=1) / math.sqrt(n)

    def interval(level: float) -> tuple[float, float]:
        reach = float(stdtrit(n - 1, (1 + level) / 2) * error)
        return value - reach, value + reach

    return Estimate(value, n, interval) if lists is None else Estimate(value, n, interval, None, *_pulls(values, lists))


@_carrying_sources
def ratio(top: Estimate, bottom: Estimate) -> Estimate:
    """The ratio of two independent, positive estimates, as a difference of logarithms."""

    def through(function: Callable[[float], float], part: Estimate) -> Estimate:
        def interval(level: float) -> tuple[float, float]:
            low, high = part.interval(level)
            return function(low), function(high)

        return Estimate(function(part.value), part.n, interval)

    def log(value: float) -> float:
        return math.log(value) if value > 0 else -math.inf

    return through(math.exp, through(log, top) - through(log, bottom))


def correlation(first: Iterable[Estimate], second: Iterable[Estimate]) -> Estimate:
    """Pearson's r between two estimates at each length. The lengths are fixed; only the estimates are uncertain."""
    return _correlation(*first, *second)


@_carrying_sources
def _correlation(*points: Estimate) -> Estimate:
    """The interval comes from redrawing the estimates, on Fisher's scale. It covers the shift that noise causes."""
    table, n = np.array([point.value for point in points]).reshape(2, -1), len(points) // 2
    errors = np.array([np.ptp((point.inner or point.interval)(0.68)) / 2 for point in points]).reshape(2, -1)
    # Values that differ by no more than their noise have no correlation to estimate.
    if n < 4 or not (n * table.var(1) > chdtri(n - 1, 0.01) * (errors**2).mean(1) + 1e-12).all():
        return Estimate(math.nan, n, lambda level: (-1.0, 1.0))
    noise = np.random.default_rng(0).standard_normal((REDRAWS, 2, n))
    tables = np.concatenate([table[None], table + errors * noise])
    x, y = (tables - tables.mean(2, keepdims=True)).transpose(1, 0, 2)
    r = (x * y).sum(1) / np.sqrt((x * x).sum(1) * (y * y).sum(1))
    centre, *redrawn = np.arctanh(r.clip(-1 + 1e-12, 1 - 1e-12)).tolist()
    error, shift = float(np.std(redrawn)), float(centre - np.mean(redrawn))

    def interval(level: float) -> tuple[float, float]:
        reach = z_score(level) * error
        return math.tanh(centre + min(shift, 0) - reach), math.tanh(centre + max(shift, 0) + reach)

    return Estimate(math.tanh(centre), n, interval)


def largest(estimates: Iterable[Estimate]) -> Estimate:
    """The largest of several. Its lower bound allows for the choice, by Bonferroni's rule."""
    return _largest(*estimates)


@_carrying_sources
def _largest(*several: Estimate) -> Estimate:
    best = max(several, key=lambda estimate: -math.inf if math.isnan(estimate.value) else estimate.value)

    def interval(level: float) -> tuple[float, float]:
        strict = 1 - (1 - level) / len(several)
        return max(estimate.interval(strict)[0] for estimate in several), max(
            estimate.interval(level)[1] for estimate in several
        )

    return Estimate(best.value, best.n, cache(interval))


def smallest(estimates: Iterable[Estimate]) -> Estimate:
    return -largest(-estimate for estimate in estimates)


@_carrying_sources
def reaching(estimate: Estimate, *rivals: Estimate) -> Estimate:
    """An estimate whose interval reaches as high as that of any rival, which might have been chosen in its place."""

    def interval(level: float) -> tuple[float, float]:
        return estimate.interval(level)[0], max(candidate.interval(level)[1] for candidate in (estimate, *rivals))

    return Estimate(estimate.value, estimate.n, interval)
