"""From estimates and thresholds to a verdict. docs/verdicts.md gives the rules in words."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from listcount.analysis.estimates import Estimate, z_score
from listcount.analysis.generations import Generations
from listcount.protocol.schema import MAX_SIZE, PAPER_SIZE
from listcount.verdicts.gates import checks, group_name, readability, too_small
from listcount.verdicts.result import Case, ClaimResult, Gate, Magnitude, Measure, Verdict
from listcount.verdicts.thresholds import Confidence, Figure, Threshold, Thresholds

Measured = Estimate | Mapping[int, Estimate] | Mapping[str, Estimate]  # several estimates can share a threshold


@dataclass(frozen=True)
class Part:
    verdict: Verdict
    clause: str
    growth: float = 1.0  # the factor by which more lists would about settle it
    adverse: bool = False  # whether it would then be contradicted, which settles the whole claim


def judge(
    case: Case,
    measured: Mapping[str, Measured],
    answers: Sequence[tuple[str, Generations]],
    thresholds: Thresholds,
    size: int,
) -> ClaimResult:
    confidence, gates = thresholds.rules.confidence, thresholds.gates_of(case.id)
    level, parts, if_read, measures, magnitudes = confidence.holds, [], [], [], []
    groups, contradicted, on_paper = list(answers), [], case.scope == "paper"
    seen = [Gate(of=name, met=met, says=says) for name, its in answers for met, says in checks(its, gates, level)]
    if gates.size:
        seen.append(Gate(of="The claim", met=size >= gates.size, says=too_small(gates)))
    for name, given in measured.items():
        threshold = thresholds.claims[case.id].measures[name]
        figure = threshold.paper.get(case.subject) if on_paper else None
        threshold = threshold.model_copy(update={"weakest": None}) if figure else threshold
        several = {name: given} if isinstance(given, Estimate) else {f"{name}[{k}]": v for k, v in given.items()}
        for label, estimate in several.items():
            measures.append(measure(label, estimate, figure, level))
            if threshold.stated:
                part = decide(label, estimate, threshold, confidence, on_paper)
                parts.append(part if threshold.sampled else replace(part, growth=math.inf))
                if_read.append(
                    decide(label, estimate.if_read, threshold, confidence, on_paper) if estimate.if_read else part
                )
                contradicted += [set(re.split(r"[][]", label))] * (part.verdict == "contradicted")
                groups += [(f"{label}, on {group_name(group)},", group) for group in estimate.groups]
                if gates.lists:
                    says = f"it rests on {estimate.n} lists, and {gates.lists} are needed"
                    seen.append(Gate(of=label, met=estimate.n >= gates.lists, says=says))
            if figure and math.isfinite(estimate.value):
                magnitudes.append(compare(estimate, figure, threshold.tolerance or 0, confidence.agrees, size))
    garbled = [(name, says) for name, group in groups for met, says in readability(group, gates) if not met]
    if garbled and all(gate.met for gate in seen):  # each set as a whole can be read, but a group within one cannot
        seen.append(Gate(of=garbled[0][0], met=False, says=garbled[0][1]))
    verdict, reason = combine(parts, size)
    if gates.answered and verdict != "inconclusive" and (other := combine(if_read, size))[0] != verdict:
        says = f"{reason[:-1]}, but only with unread replies counted as they stand. Without them, {other[1][:-1]}"
        seen.append(Gate(of="The claim", met=False, says=says))
    if unmet := [gate for gate in seen if not gate.met]:
        reason = f"{unmet[0].of} cannot be judged: {unmet[0].says}."
        return case.result("inconclusive", reason, measures=measures, gates=seen, unreadable=bool(garbled))
    magnitude = min(magnitudes, key=["differs", "unclear", "agrees"].index, default=None)
    flags = [claim for claim, own in case.bearings.items() if any(not own or names & {*own} for names in contradicted)]
    return case.result(verdict, reason, measures=measures, gates=seen, magnitude=magnitude, flags=flags)


def decide(name: str, estimate: Estimate, threshold: Threshold, confidence: Confidence, on_paper: bool = False) -> Part:
    if math.isnan(estimate.value):
        return Part("inconclusive", f"{name} is undefined on these answers", math.inf)
    low, high = estimate.interval(confidence.holds)
    said = f"{name} is {estimate.value:z.2f} [{low:z.2f}, {high:z.2f}]"
    if threshold.within is not None:
        return _null(said, estimate, threshold.within, threshold.negligible or math.inf, confidence)
    if threshold.above is not None:
        side, bound, sign = "above", threshold.above, 1
    else:
        side, bound, sign = "below", threshold.below or 0, -1
    # From here on, all is counted from the bound, towards the claimed side.
    effect, least = (estimate - bound) * sign, threshold.negligible or 0
    level = confidence.equivalent if threshold.margin else confidence.holds
    lowest, highest = effect.interval(level)[0], effect.interval(confidence.contradicted)[1]
    weakest = least if threshold.weakest is None else sign * (threshold.weakest - bound)
    least, excluded = (min(least, max(weakest, 0)), weakest) if on_paper else (least, least)
    if highest < excluded and lowest <= weakest:
        return Part("contradicted", f"{said}, which rules out {bound + sign * excluded:.3g} or {side}")
    if effect.value < least and not math.isclose(effect.value, least):
        short = f"{said}, short of {bound + sign * least:.3g}"
        if effect.value >= weakest:
            return Part("inconclusive", f"{short}, which is our own bound: the paper's words allow it", math.inf)
        return Part(
            "inconclusive",
            f"{short} but not clearly so",
            _growth(highest - effect.value, excluded - effect.value),
            True,
        )
    if lowest > 0 or threshold.estimate_only:
        return Part("holds", f"{said}, {side} {bound:.3g}")
    return Part("inconclusive", f"{said}, not clearly {side} {bound:.3g}", _growth(effect.value - lowest, effect.value))


def _null(said: str, estimate: Estimate, margin: float, least: float, confidence: Confidence) -> Part:
    distance = estimate if estimate.value >= 0 else -estimate
    nearest = distance.interval(confidence.contradicted)[0]
    if nearest > margin:
        return Part("contradicted", f"{said}, beyond ±{margin:.3g}")
    farthest = max(map(abs, estimate.interval(confidence.equivalent)))
    if farthest < margin and distance.value > least - 1e-9:
        return Part("inconclusive", f"{said}, within ±{margin:.3g} but not negligible", math.inf)
    if farthest < margin:
        return Part("holds", f"{said}, within ±{margin:.3g}")
    reach = abs((farthest if distance.value < margin else nearest) - distance.value)
    return Part(
        "inconclusive", f"{said}, not clearly within ±{margin:.3g}", _growth(reach, abs(margin - distance.value))
    )


def _growth(reach: float, room: float) -> float:
    """An interval narrows with the square root of the number of lists."""
    return (reach / room) ** 2 if room else math.inf


def combine(parts: list[Part], size: int) -> tuple[Verdict, str]:
    """A claim holds if all of its parts do, and is contradicted if any is."""
    if not parts:
        return "not_applicable", "None of its measures applies."
    order: list[Verdict] = ["contradicted", "inconclusive", "holds"]
    verdict = min((part.verdict for part in parts), key=order.index)
    deciding = [part for part in parts if part.verdict == verdict]
    clauses = [part.clause for part in deciding]
    if verdict == "inconclusive":
        adverse = [part.growth for part in deciding if part.adverse]
        needed = size * min(adverse, default=max(part.growth for part in deciding))
        enough = needed <= MAX_SIZE
        clauses.append(
            f"about --size={max(math.ceil(needed), size + 1)} would settle it"
            if enough
            else "no practical size would settle it"
        )
    return verdict, f"{'; '.join(clauses)}."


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


def measure(name: str, estimate: Estimate, figure: Figure | None, level: float) -> Measure:
    value, low, high = (x if math.isfinite(x) else None for x in (estimate.value, *estimate.interval(level)))
    paper = figure.range or figure.value if figure else None
    return Measure(name=name, value=value, low=low, high=high, n=estimate.n, paper=paper)
