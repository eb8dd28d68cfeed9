"""From a claim's estimates and gates to its verdict. docs/verdicts.md gives the rules in words."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from listcount.analysis.estimates import Cells, Estimate, cells_of
from listcount.analysis.generations import Generations
from listcount.protocol.schema import MAX_SIZE
from listcount.verdicts.gates import checks, group_name, hopeless, readability, too_small
from listcount.verdicts.parts import Part, compare, decide
from listcount.verdicts.result import Case, ClaimResult, Gate, Magnitude, Measure, Verdict
from listcount.verdicts.thresholds import Figure, Threshold, Thresholds

Measured = Estimate | Mapping[int, Estimate] | Mapping[str, Estimate]  # several estimates can share a threshold


def labelled(measured: Mapping[str, Measured]) -> dict[str, Estimate]:
    """Each estimate under a label such as `gap`, or `gap[how_many]`."""
    found: dict[str, Estimate] = {}
    for name, given in measured.items():
        found |= {name: given} if isinstance(given, Estimate) else {f"{name}[{k}]": v for k, v in given.items()}
    return found


@dataclass(frozen=True)
class Ruling:
    """What a claim was measured to be, held against its thresholds."""

    case: Case
    estimates: dict[str, Estimate]  # by label
    sizes: dict[str, int]  # by label: the lists in each of its cells
    answers: list[tuple[str, Generations]]  # the sets that the gates apply to, each with a name
    thresholds: Thresholds

    @property
    def size(self) -> int:
        return max(self.sizes.values(), default=self.case.looks[0])

    @cached_property
    def result(self) -> ClaimResult:
        measures, (verdict, reason) = list(map(self._measure, self.estimates)), self._combined(self.parts)
        seen, gates = list(self._gates), self.thresholds.gates_of(self.case.id)
        if self._garbled and all(gate.met for gate in seen):  # each set as a whole can be read, but a group cannot
            seen.append(self._garbled[0])
        if gates.answered and verdict != "inconclusive" and (other := self._combined(self._if_read))[0] != verdict:
            says = f"{reason[:-1]}, but only with unread replies counted as they stand. Without them, {other[1][:-1]}"
            seen.append(Gate(of="The claim", met=False, says=says))
        if unmet := [gate for gate in seen if not gate.met]:
            reason = f"{unmet[0].of} cannot be judged: {unmet[0].says}."
            return self.case.result(
                "inconclusive", reason, measures=measures, gates=seen, unreadable=bool(self._garbled)
            )
        against = [{*re.split(r"[][]", label)} for label, part in self.parts.items() if part.verdict == "contradicted"]
        flags = [claim for claim, own in self.case.bearings.items() if any(not own or it & {*own} for it in against)]
        return self.case.result(verdict, reason, measures=measures, gates=seen, magnitude=self._magnitude, flags=flags)

    @cached_property
    def parts(self) -> dict[str, Part]:
        """Of each measure that the claim states."""
        stated = (label for label in self.estimates if self._threshold(label).stated)
        return {label: self._decide(label, self.estimates[label]) for label in stated}

    @property
    def too_few(self) -> bool:
        """Whether a gate is not met, so that no estimate counts yet."""
        return not all(gate.met for gate in self._gates)

    @property
    def open(self) -> list[str]:
        """The labels of the measures for which more lists could yet decide the claim."""
        if self.result.verdict != "inconclusive" or self._garbled:
            return []
        if not self.too_few:
            return [label for label, part in self.parts.items() if part.open or self._if_read[label].open]
        gates = self.thresholds.gates_of(self.case.id)
        empty = gates.lists and not all(self.estimates[label].n for label in self.parts)
        return [] if empty or any(hopeless(answers, gates) for _, answers in self.answers) else list(self.parts)

    @property
    def open_cells(self) -> Cells | None:
        """Those that must grow; None if all must, or if it is not known which."""
        return None if self.too_few else cells_of(self.estimates[label] for label in self.open)

    def looked_again(self, size: int, found: dict[str, Estimate], answers: list[tuple[str, Generations]]) -> "Ruling":
        """What was decided stays as it was. A measure that is only shown comes along if all of its cells have grown."""
        cells = self.open_cells
        grown = [label for label, its in found.items() if cells is None or (its.cells and its.cells <= cells)]
        fresh = {*self.open, *(label for label in grown if label not in self.parts)}
        labels = [label for label in self.estimates if label in found or label not in fresh]
        estimates = {label: (found if label in fresh else self.estimates)[label] for label in labels}
        sizes = {label: size if label in fresh else self.sizes[label] for label in labels}
        return replace(self, estimates=estimates, sizes=sizes, answers=answers if self.too_few else self.answers)

    def _figure(self, label: str) -> Figure | None:
        return self._entry(label).paper.get(self.case.subject) if self.case.scope == "paper" else None

    def _entry(self, label: str) -> Threshold:
        return self.thresholds.claims[self.case.id].measures[label.partition("[")[0]]

    def _threshold(self, label: str) -> Threshold:
        return self._entry(label).model_copy(update={"weakest": None}) if self._figure(label) else self._entry(label)

    def _decide(self, label: str, estimate: Estimate) -> Part:
        threshold = self._threshold(label)
        confidence = self.thresholds.rules.confidence.at_look(self.sizes[label], self.case.looks)
        part = decide(label, estimate, threshold, confidence, self.case.scope == "paper")
        if not threshold.sampled:
            return replace(part, growth=math.inf, open=False)
        return replace(part, growth=part.growth * self.sizes[label] / self.size)

    @cached_property
    def _if_read(self) -> dict[str, Part]:
        """The parts, with unread replies left out."""
        others = {label: self.estimates[label].if_read for label in self.parts}
        return {label: self._decide(label, other) if other else self.parts[label] for label, other in others.items()}

    def _combined(self, parts: dict[str, Part]) -> tuple[Verdict, str]:
        return combine(list(parts.values()), self.size)

    @cached_property
    def _gates(self) -> list[Gate]:
        gates, level = self.thresholds.gates_of(self.case.id), self.thresholds.rules.confidence.holds
        seen = [
            Gate(of=name, met=met, says=says) for name, its in self.answers for met, says in checks(its, gates, level)
        ]
        if gates.size:
            seen.append(Gate(of="The claim", met=self.size >= gates.size, says=too_small(gates)))
        for label in self.parts if gates.lists else ():
            says = f"it rests on {self.estimates[label].n} lists, and {gates.lists} are needed"
            seen.append(Gate(of=label, met=self.estimates[label].n >= (gates.lists or 0), says=says))
        return seen

    @cached_property
    def _garbled(self) -> list[Gate]:
        """The unmet gates on reading: of each set of answers, and of each group that a measure compares."""
        groups, gates = list(self.answers), self.thresholds.gates_of(self.case.id)
        for label in self.parts:
            groups += [(f"{label}, on {group_name(group)},", group) for group in self.estimates[label].groups]
        return [
            Gate(of=name, met=met, says=says)
            for name, its in groups
            for met, says in readability(its, gates)
            if not met
        ]

    @property
    def _magnitude(self) -> Magnitude | None:
        level = self.thresholds.rules.confidence.agrees
        found = [
            compare(estimate, figure, self._entry(label).tolerance or 0, level, self.sizes[label])
            for label, estimate in self.estimates.items()
            if (figure := self._figure(label)) and math.isfinite(estimate.value)
        ]
        return min(found, key=["differs", "unclear", "agrees"].index, default=None)

    def _measure(self, label: str) -> Measure:
        def shown(estimate: Estimate) -> Measure:
            ends = estimate.interval(self.thresholds.rules.confidence.holds)
            value, low, high = (x if math.isfinite(x) else None for x in (estimate.value, *ends))
            return Measure(
                name=label, value=value, low=low, high=high, n=estimate.n, paper=None, size=self.sizes[label]
            )

        figure, part = self._figure(label), self.parts.get(label)
        more = {"paper": figure and (figure.range or figure.value), "decision": part and part.decision}
        return shown(self.estimates[label]).model_copy(
            update=more | {"sides": [*map(shown, self.estimates[label].sides)]}
        )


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
