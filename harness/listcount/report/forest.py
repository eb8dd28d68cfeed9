"""Forest plots of our intervals against the paper's figures."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from listcount.report.details import Compared, compared
from listcount.report.sketch import Sketch
from listcount.run.glossary import title as title_of
from listcount.run.results import Results
from listcount.verdicts.result import PANEL

Line = tuple[str, Compared]


def plots(results: Results) -> Iterator[tuple[str, Callable[[Sketch], None]]]:
    """One for each section of the paper's claims, and one for each other model. A ratio needs an axis of its own."""
    groups: dict[str, list[Line]] = defaultdict(list)
    for row in results.rows:
        own, gated = row.scope == "paper", not all(gate.met for gate in row.gates)
        for shown in compared(row, results) if not gated else ():
            if shown.paper and None not in (shown.measure.value, shown.measure.low, shown.measure.high):
                title = (row.section if own else row.subject) + (", ratios" if shown.paper[1] > 1 else "")
                model = f" · {row.subject}" if own and row.subject != PANEL else ""
                groups[title].append((f"{title_of(row)} · {shown.term.label}{model}", shown))
    for title, lines in groups.items():
        measures = list(dict.fromkeys(id(shown.threshold) for _, shown in lines))
        lines.sort(key=lambda line: measures.index(id(line[1].threshold)))  # the models of a measure together
        yield f"forest-{re.sub('[, ]+', '_', title.lower())}", partial(plot, title=title[-60:], lines=lines)


def plot(axes: Sketch, title: str, lines: list[Line]) -> None:
    labels, places = [label for label, _ in lines], np.arange(len(lines))
    value, low, high = np.array([[shown.measure.value, shown.measure.low, shown.measure.high] for _, shown in lines]).T
    first, last = np.array([shown.paper for _, shown in lines]).T
    paper = "the paper" if lines[0][1].own_figure else "the paper, on its own models"
    axes.hlines(places, first, last, color="#f3c98b", linewidth=7)
    axes.plot([*first, *last], [*places, *places], "|", color="#b36200", markersize=8, label=paper)
    axes.errorbar(
        value, places, xerr=np.abs([low - value, high - value]), fmt="ko", markersize=3, linewidth=1, label="ours"
    )
    axes.set_yticks(places, labels, fontsize=7)
    axes.grid(color="0.93")
    axes.set(title=title, xlabel="the measure, with its interval", ylim=(len(lines) - 0.4, -0.6), axisbelow=True)
    axes.left, axes.width, axes.height = 0.3 + 0.055 * max(map(len, labels)), 2.3, 0.16 * len(lines) + 0.1
