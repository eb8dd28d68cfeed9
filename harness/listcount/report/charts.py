"""The charts of a model's answers."""

from itertools import cycle
from typing import Any

import numpy as np

from listcount.analysis.behaviour import accuracy, gap
from listcount.analysis.estimates import Estimate
from listcount.report.sketch import Sketch
from listcount.run.model_result import ModelResult
from listcount.run.results import Results
from listcount.verdicts.gates import unreadable

HEAT = {"cmap": "Blues", "origin": "lower", "aspect": "auto", "interpolation": "none"}
GAP = "even − odd accuracy, common words"


def titled(axes: Sketch, model: ModelResult, title: str, **settings: Any) -> None:
    axes.set(title=f"{model.short_name}\n{title}", **settings)


def intervals(axes: Sketch, estimates: dict[str, Estimate], level: float, shift: float = 0, **style: Any) -> None:
    values = np.array([estimate.value for estimate in estimates.values()])
    reach = np.abs(np.array([estimate.interval(level) for estimate in estimates.values()]).T - values)
    axes.errorbar(values, np.arange(len(values)) + shift, xerr=reach, markersize=4, **style)
    axes.axvline(0, color="grey", linewidth=1)
    axes.set_yticks(np.arange(len(values)), list(estimates))
    axes.set(ylim=(len(values) - 0.5, -0.5))
    axes.left = 0.25 + 0.068 * max(map(len, estimates))
    axes.height = min(axes.height, 0.3 * len(values) + 0.3)
    axes.width = max(3.8 - axes.left, 2.4)


def accuracy_by_length(axes: Sketch, model: ModelResult) -> None:
    answers = model.answer_sets[0]
    for condition, mark in zip(dict.fromkeys(answers.condition.tolist()), cycle("os^vD")):
        cells = answers[condition].by_length()
        axes.plot(
            list(cells),
            [cell.right.mean() for cell in cells.values()],
            f"{mark}-",
            markersize=3,
            linewidth=1,
            label=condition,
        )
    title, lengths = f"Accuracy by length, {answers.per_cell} lists a point", np.unique(answers.length)
    titled(axes, model, title, xlabel="items", ylabel="accuracy", xticks=lengths, ylim=(-0.03, 1.03))


def truth_by_answer(axes: Sketch, model: ModelResult) -> None:
    answers = model.answer_sets[0]
    lengths = np.arange(answers.length.min(), answers.length.max() + 1)
    top = lengths[-1] + 3  # takes all higher answers; the row above it takes turns with no integer
    given = np.where(answers.answered, answers.answer.clip(max=top), top + 1).astype(int)
    counts = np.array([np.bincount(given[answers.length == length], minlength=top + 2) for length in lengths]).T
    extent = (lengths[0] - 0.5, lengths[-1] + 0.5, -0.5, top + 1.5)
    axes.imshow(counts / counts.sum(0).clip(1), vmin=0, vmax=1, extent=extent, **HEAT)
    axes.plot(lengths, lengths, ".", color="#e07000", markersize=3, label="right answer")
    ticks = list(range(0, top - 1, 2))
    axes.set_yticks([*ticks, top, top + 1], [*map(str, ticks), f"≥{top}", "none"], fontsize=7)
    titled(axes, model, "Share of each answer", xlabel="items", ylabel="answer", xticks=lengths)


def gap_by_ask(axes: Sketch, model: ModelResult) -> None:
    others = {name: model.get(name) for name in ("tool_frame", "warehouse", "filler", "enumerated")}
    asks = {"default": model.get("brackets"), **model.get("paraphrased"), **others}
    gaps = {
        f"{name} (unreadable)" if unreadable(answers, model.rules.gates) else name: gap(answers)
        for name, answers in asks.items()
        if answers
    }
    intervals(axes, gaps, model.rules.confidence.holds, fmt="o")
    titled(axes, model, "Gap by ask", xlabel=GAP)


def gap_by_stage(axes: Sketch, model: ModelResult, results: Results) -> None:
    stages = {stage: gap(checkpoint.get("words")) for stage, checkpoint in results.stages(model).items()}
    intervals(axes, stages, model.rules.confidence.holds, fmt="o")
    titled(axes, model, "Gap by stage", xlabel=GAP)


def frequency(axes: Sketch, model: ModelResult, counts: list[int]) -> None:
    for length, cell in model.get("generations").by_length().items():
        point = np.log10(counts[length] + 1), accuracy(cell).value
        axes.plot(*point, "o", color="C0", markersize=4)
        axes.annotate(str(length), point, xytext=(3, 3), textcoords="offset points")
    titled(
        axes, model, "Frequency against accuracy", xlabel="log₁₀ documents that mention the length", ylabel="accuracy"
    )
