"""What a cell opens: each measure against its bound and the paper's figure, the assumptions, and some answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from listcount.protocol.loading import Choice
from listcount.run.results import Results
from listcount.verdicts.result import ClaimResult, Measure
from listcount.verdicts.thresholds import Threshold

SAMPLES = 6
LONGEST_TEXT = 600  # characters; answers.jsonl has the whole
Span = tuple[float, float]


@dataclass(frozen=True)
class Compared:
    measure: Measure
    threshold: Threshold
    own_figure: bool  # whether `paper` is about this very model

    @property
    def paper(self) -> Span | None:
        """The paper's figure; for another model, from the lowest to the highest that it gives."""
        if self.own_figure:
            ends = np.ravel([] if self.measure.paper is None else self.measure.paper).tolist()
        else:
            ends = [end for figure in self.threshold.paper.values() for end in figure.range or [figure.value]]
        return (min(ends), max(ends)) if ends else None

    @property
    def claimed(self) -> Span | None:
        """The values that the statement allows."""
        its = self.threshold
        if its.within is not None:
            return -its.within, its.within
        if its.above is not None:
            return its.above, np.inf
        return None if its.below is None else (-np.inf, its.below)

    @property
    def statement(self) -> str:
        bounds = {"above ": self.threshold.above, "below ": self.threshold.below, "within ±": self.threshold.within}
        return "".join(f"{side}{bound:g}" for side, bound in bounds.items() if bound is not None)

    @property
    def axis(self) -> Span:
        ends = [
            self.measure.low,
            self.measure.value,
            self.measure.high,
            *(self.paper or ()),
            *(self.claimed or ()),
            0,
            1,
        ]
        finite = [end for end in ends if end is not None and np.isfinite(end)]
        room = 0.1 * (max(finite) - min(finite)) or 1
        return min(finite) - room, max(finite) + room

    def at(self, value: float) -> str:
        """A place on the axis."""
        low, high = self.axis
        return f"{100 * np.clip((value - low) / (high - low), 0, 1):.1f}"


def compared(row: ClaimResult, results: Results) -> list[Compared]:
    thresholds = results.thresholds.claims[row.id].measures if row.measures else {}
    return [
        Compared(measure, thresholds[measure.name.partition("[")[0]], row.scope == "paper") for measure in row.measures
    ]


def assumptions(row: ClaimResult, results: Results) -> list[Choice]:
    """The choices behind a row that the paper does not state, or that this run changed."""
    ours = [choice for choice in results.choices if choice.basis != "stated" or choice.changed]
    return [choice for choice in ours if not choice.behind or {row.id, *row.evidence} & {*choice.behind}]


def samples(row: ClaimResult, results: Results) -> list[dict[str, Any]]:
    """From each set of answers in turn: a wrong integer, a right one, and a turn with none, on the longest lists."""
    rounds: list[list[dict[str, Any]]] = [[], [], []]
    for model in (results.models[name] for name in row.models if name in results.models):
        for answers in model.answers_for(row.evidence):
            kinds = (answers.answered & ~answers.right, answers.right, ~answers.answered)
            for its_round, kind in zip(rounds, kinds, strict=True):
                if kind[at := int(np.argmax(answers.length * kind))]:
                    text = answers.text[at]
                    shown = text if len(text) <= LONGEST_TEXT else f"{text[:200]} […] {text[200 - LONGEST_TEXT :]}"
                    read = f"{answers.answer[at]:.0f}" if answers.answered[at] else "no integer"
                    facts = {"model": model.name, "prompt": answers.prompt[at], "length": answers.length[at]}
                    its_round.append(facts | {"text": shown, "read": "cut off" if answers.truncated[at] else read})
    distinct = {
        (sample["model"], sample["prompt"], sample["text"]): sample for its_round in rounds for sample in its_round
    }
    return list(distinct.values())[: max(SAMPLES, len(row.models))]
