"""Judging one measure: its verdict, and whether its magnitude is the paper's."""

import math
from dataclasses import dataclass

from listcount.analysis.estimates import Estimate, z_score
from listcount.protocol.schema import PAPER_SIZE
from listcount.verdicts.result import Decision, Magnitude, Verdict
from listcount.verdicts.thresholds import Confidence, Figure, Threshold


@dataclass(frozen=True)
class Part:
    verdict: Verdict
    clause: str
    growth: float = 1.0  # the factor by which more lists would about settle it, if the estimate stayed put
    adverse: bool = False  # whether it would then be contradicted, which settles the whole claim
    open: bool = False  # whether more lists could settle it, wherever in its interval the truth is
    decision: Decision | None = None


@dataclass(frozen=True)
class _Measure:
    name: str
    estimate: Estimate

    def part(self, verdict: Verdict, level: float, bounds: list[float], says: str, rule: str, **more: object) -> Part:
        """Quotes the interval that decided, with as many digits as it takes to tell its ends from the bounds."""
        ends = self.estimate.interval(level)
        digits = digits_to_tell((self.estimate.value, *ends), bounds)
        value, low, high = (f"{number:z.{digits}f}" for number in (self.estimate.value, *ends))
        lower, upper = (end if math.isfinite(end) else None for end in ends)
        decision = Decision(verdict=verdict, level=level, low=lower, high=upper, bounds=bounds, rule=rule)
        clause = f"{self.name} is {value}, {_percent(level)} [{low}, {high}], {says}"
        return Part(verdict, clause, decision=decision, **more)  # type: ignore[arg-type]


def decide(name: str, estimate: Estimate, threshold: Threshold, confidence: Confidence, on_paper: bool = False) -> Part:
    if math.isnan(estimate.value):
        return Part("inconclusive", f"{name} is undefined on these answers", math.inf, open=estimate.n > 0)
    if threshold.within is not None:
        return _null(_Measure(name, estimate), threshold.within, threshold.negligible or math.inf, confidence)
    return _effect(_Measure(name, estimate), threshold, confidence, on_paper)


def _effect(measure: _Measure, threshold: Threshold, confidence: Confidence, on_paper: bool) -> Part:
    if threshold.above is not None:
        side, other, bound, sign = "above", "below", threshold.above, 1
    else:
        side, other, bound, sign = "below", "above", threshold.below or 0, -1
    # From here on, all is counted from the bound, towards the claimed side.
    effect, least = (measure.estimate - bound) * sign, threshold.negligible or 0
    level, strict = confidence.equivalent if threshold.margin else confidence.holds, confidence.contradicted
    lowest, highest = effect.interval(level)[0], effect.interval(strict)[1]
    weakest = least if threshold.weakest is None else sign * (threshold.weakest - bound)
    least, excluded = (min(least, max(weakest, 0)), weakest) if on_paper else (least, least)
    enough, ruled_out = bound + sign * least, bound + sign * excluded
    needs = [f"the {_percent(level)} interval is wholly {side} {bound:.3g}"] * (not threshold.estimate_only)
    needs += [f"the estimate is {enough:.3g} or {side}"] * bool(least or threshold.estimate_only)
    rule = (
        f"It holds if {' and '.join(needs)}. "
        f"It is contradicted if the {_percent(strict)} interval is wholly {other} {ruled_out:.3g}."
    )
    if highest < excluded and lowest <= weakest:
        return measure.part("contradicted", strict, [ruled_out], f"which rules out {ruled_out:.3g} or {side}", rule)
    if effect.value < least and not math.isclose(effect.value, least):
        if effect.value >= weakest:
            says = f"short of {enough:.3g}, which is our own bound: the paper's words allow it"
            unsure = lowest <= weakest or effect.interval(level)[1] >= least
            return measure.part("inconclusive", level, [enough], says, rule, growth=math.inf, open=unsure)
        says = f"short of {enough:.3g} but not ruling out {ruled_out:.3g}"
        growth = _growth(highest - effect.value, excluded - effect.value)
        return measure.part("inconclusive", strict, [ruled_out], says, rule, growth=growth, adverse=True, open=True)
    if lowest > 0 or threshold.estimate_only:
        says = f"{side} {bound:.3g}{' on the estimate alone' * threshold.estimate_only}"
        return measure.part("holds", level, [bound], says, rule)
    growth, says = _growth(effect.value - lowest, effect.value), f"not clearly {side} {bound:.3g}"
    return measure.part("inconclusive", level, [bound], says, rule, growth=growth, open=lowest < highest)


def _null(measure: _Measure, margin: float, least: float, confidence: Confidence) -> Part:
    estimate, bounds = measure.estimate, [-margin, margin]
    level, strict = confidence.equivalent, confidence.contradicted
    small = f" and the estimate within ±{least:.3g}" * (least < margin)
    rule = (
        f"It holds if the {_percent(level)} interval is wholly within ±{margin:.3g}{small}. "
        f"It is contradicted if the {_percent(strict)} interval is wholly outside that."
    )
    distance = estimate if estimate.value >= 0 else -estimate
    nearest, farthest = distance.interval(strict)[0], max(map(abs, estimate.interval(level)))
    if nearest > margin:
        return measure.part("contradicted", strict, bounds, f"beyond ±{margin:.3g}", rule)
    if farthest < margin and distance.value > least - 1e-9:
        says, unsure = f"within ±{margin:.3g} but not negligible", distance.interval(level)[0] < least
        return measure.part("inconclusive", level, bounds, says, rule, growth=math.inf, open=unsure)
    if farthest < margin:
        return measure.part("holds", level, bounds, f"within ±{margin:.3g}", rule)
    inside = distance.value < margin
    growth = _growth(abs((farthest if inside else nearest) - distance.value), abs(margin - distance.value))
    says = f"not clearly {'within' if inside else 'beyond'} ±{margin:.3g}"
    return measure.part(
        "inconclusive", level if inside else strict, bounds, says, rule, growth=growth, open=nearest < farthest
    )


def digits_to_tell(values: tuple[float, ...], bounds: list[float]) -> int:
    """The decimals that it takes to tell some values from the bounds."""
    return 2 + any(0 < abs(value - bound) < 0.01 for value in values for bound in bounds)


def _percent(level: float) -> str:
    return f"{100 * level:.4g}%"


def _growth(reach: float, room: float) -> float:
    """An interval narrows with the square root of the number of lists."""
    return (reach / room) ** 2 if room else math.inf


def compare(estimate: Estimate, figure: Figure, tolerance: float, level: float, size: int) -> Magnitude:
    """It agrees if our interval lies within what the paper's figure allows: its sampling error, and a tolerance."""
    low, high = estimate.interval(level)
    ours = (high - low) / 2 / z_score(level)
    theirs = figure.error or ours * math.sqrt(estimate.n / figure.n if figure.n else size / PAPER_SIZE)
    ends = figure.range or (figure.value or 0, figure.value or 0)
    distance = max(ends[0] - estimate.value, estimate.value - ends[1], 0)
    if distance > z_score(level) * math.hypot(ours, theirs) + tolerance:
        return "differs"
    allowed, (low, high) = z_score(level) * theirs + tolerance, estimate.interval(2 * level - 1)  # two one-sided tests
    return "agrees" if ends[0] - allowed <= low and high <= ends[1] + allowed else "unclear"
