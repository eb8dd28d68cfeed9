"""Estimates that carry their intervals through subtraction, `largest` and `smallest`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial, wraps
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, stdtrit

if TYPE_CHECKING:
    from listcount.analysis.generations import Generations

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]
Interval = Callable[[float], tuple[float, float]]  # a two-sided confidence level -> (low, high)
Combination = TypeVar("Combination", bound=Callable[..., "Estimate"])


def _carrying_unread(combine: Combination) -> Combination:
    """Makes a function of estimates pass on what they know of unread replies."""

    @wraps(combine)
    def carrying(*arguments: Any) -> "Estimate":
        found: Estimate = combine(*arguments)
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
    # How far each list, by id, pulls the value (nan if it takes no part), and the most that one can.
    # Two estimates that share lists are paired through these.
    pulls: Floats = field(default_factory=lambda: np.zeros(0))
    step: float = 0.0
    # The groups of answers behind it in which some replies could not be read, and itself with those left out.
    groups: tuple["Generations", ...] = ()
    if_read: "Estimate | None" = None

    def __neg__(self) -> "Estimate":
        return self._mapped(-1, 0)

    def __mul__(self, factor: float) -> "Estimate":
        return self._mapped(factor, 0)

    @_carrying_unread
    def __sub__(self, other: "Estimate | float") -> "Estimate":
        """Newcombe's interval for a difference, paired as far as the lists are shared."""
        if not isinstance(other, Estimate):
            return self._mapped(1, -other)
        size = max(len(self.pulls), len(other.pulls))
        both = np.array(
            [np.pad(side.pulls, (0, size - len(side.pulls)), constant_values=np.nan) for side in (self, other)]
        )
        absent, (mine, theirs) = np.isnan(both), np.nan_to_num(both)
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

        n, pulls = self.n + other.n - int((~absent).all(0).sum()), np.where(absent.all(0), np.nan, mine - theirs)
        return Estimate(value, n, interval, None, pulls, max(self.step, other.step))

    @_carrying_unread
    def _mapped(self, factor: float, shift: float) -> "Estimate":
        def mapped(interval: Interval) -> Interval:
            def at(level: float) -> tuple[float, float]:
                low, high = sorted(factor * end + shift for end in interval(level))
                return low, high

            return at

        inner = mapped(self.inner) if self.inner else None
        pulls, step = factor * self.pulls, abs(factor) * self.step
        return Estimate(factor * self.value + shift, self.n, mapped(self.interval), inner, pulls, step)


def z_score(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def exact(value: float, n: int = 1) -> Estimate:
    """A value with no sampling error."""
    return Estimate(value, n, lambda level: (value, value))


def _pulls(values: Floats, lists: Ints) -> Floats:
    pulls = np.full(lists.max() + 1, np.nan)
    pulls[lists] = (values - values.mean()) / len(values)
    return pulls


def proportion(hits: Bools, lists: Ints) -> Estimate:
    """The share of hits, with the Clopper–Pearson interval."""
    if len(hits) == 0:
        return Estimate(math.nan, 0, lambda level: (0.0, 1.0))
    return binomial(hits.astype(float), lists, float(hits.mean()), len(hits))


def binomial(scores: Floats, lists: Ints, value: float, n: float) -> Estimate:
    """A rate, as uncertain as a proportion of n trials."""
    k = value * n

    def wilson(level: float) -> tuple[float, float]:
        z = z_score(level)
        centre, reach = k + z * z / 2, z * math.sqrt(k * (n - k) / n + z * z / 4)
        return (centre - reach) / (n + z * z), (centre + reach) / (n + z * z)

    return Estimate(value, len(lists), partial(_clopper_pearson, k, n), wilson, _pulls(scores, lists), 1 / n)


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

    return Estimate(value, n, interval, None, np.zeros(0) if lists is None else _pulls(values, lists))


@_carrying_unread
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


def correlation(first: ArrayLike, second: Iterable[Estimate]) -> Estimate:
    """Pearson's r of some numbers with the values of as many estimates, with Fisher's interval."""
    return _correlation(first, *second)


@_carrying_unread
def _correlation(first: ArrayLike, *second: Estimate) -> Estimate:
    table = np.array([first, [estimate.value for estimate in second]], dtype=float)
    n = table.shape[1]
    if n < 4 or not (np.ptp(table, axis=1) > 0).all():
        return Estimate(math.nan, n, lambda level: (-1.0, 1.0))
    value = float(np.corrcoef(table)[0, 1].clip(-1 + 1e-12, 1 - 1e-12))

    def interval(level: float) -> tuple[float, float]:
        reach = z_score(level) / math.sqrt(n - 3)
        return math.tanh(math.atanh(value) - reach), math.tanh(math.atanh(value) + reach)

    return Estimate(value, n, interval)


def largest(estimates: Iterable[Estimate]) -> Estimate:
    """The largest of several. Its lower bound allows for the choice, by Bonferroni's rule."""
    return _largest(*estimates)


@_carrying_unread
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


@_carrying_unread
def reaching(estimate: Estimate, *rivals: Estimate) -> Estimate:
    """An estimate whose interval reaches as high as that of any rival, which might have been chosen in its place."""

    def interval(level: float) -> tuple[float, float]:
        return estimate.interval(level)[0], max(candidate.interval(level)[1] for candidate in (estimate, *rivals))

    return Estimate(estimate.value, estimate.n, interval)
