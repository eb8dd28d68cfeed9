"""Judging a case again under each variation of the assumed choices that could move it."""

from collections.abc import Iterator
from dataclasses import replace

from listcount.experiments.registry import EXPERIMENTS
from listcount.judging.inquiry import Inquiry
from listcount.protocol.variations import Variation
from listcount.verdicts.result import ClaimResult, Robustness, Verdict


def worth_varying(inquiry: Inquiry, result: ClaimResult | None) -> bool:
    """A case that is not measured, or whose answers cannot be read, has no verdict to shake."""
    return not inquiry.failed_premise and not (result and (result.skipped or result.unreadable))


def varied(inquiry: Inquiry) -> Iterator[tuple[str, Inquiry]]:
    """The same case under each other protocol that bears on it, with the name of the variation."""
    case = inquiry.case
    for variation in inquiry.procedure.variations or [] if case.file else []:
        if variation.protocol and _bears_on(variation, inquiry):
            last = inquiry.ruling.size if inquiry.ruling and not variation.alternative.needs_model else case.looks[-1]
            study, procedure = replace(inquiry.study, protocol=variation.protocol), inquiry.procedure
            if variation.alternative.margins != 1:
                thresholds = procedure.thresholds.with_margins(case.id, variation.alternative.margins)
                procedure = replace(procedure, thresholds=thresholds)
            yield variation.alternative.name, Inquiry(case, inquiry.claim, inquiry.evidence, study, procedure, last)


def _bears_on(variation: Variation, inquiry: Inquiry) -> bool:
    assert variation.protocol
    if variation.protocol.probe.position != inquiry.study.protocol.probe.position and not any(
        evidence.reasons for evidence in inquiry.evidence.values()
    ):
        return False
    return variation.alternative.bears_on([name for name in inquiry.case.measured_on if name in EXPERIMENTS])


def robustness(inquiry: Inquiry, result: ClaimResult) -> Robustness:
    verdicts: dict[str, Verdict] = {}
    not_run = []
    if (ruling := inquiry.ruling) and worth_varying(inquiry, result):
        for name, other in varied(inquiry):
            if (found := other.result()) and other.finished:
                verdicts[name] = found.verdict
            else:
                not_run.append(name)
        for variation in inquiry.procedure.variations or []:
            thresholds = ruling.thresholds.with_margins(result.id, variation.alternative.margins)
            if not variation.protocol and thresholds.claims[result.id] != ruling.thresholds.claims[result.id]:
                verdicts[variation.alternative.name] = replace(ruling, thresholds=thresholds).result.verdict
    others = [name for name, verdict in verdicts.items() if verdict != result.verdict]
    return Robustness(
        same=len(verdicts) - len(others), of=len(verdicts), differs_under=others, verdicts=verdicts, not_run=not_run
    )
