"""Which figures a run has, and their files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from listcount.errors import one_line
from listcount.report import charts, forest, inner_charts
from listcount.report.links import slug
from listcount.report.sketch import MARK, Sketch
from listcount.run.model_result import ModelResult
from listcount.run.results import Results

Chart = Callable[[Sketch], None]


@dataclass(frozen=True)
class Drawn:
    group: str
    name: str
    file: str
    svg: bytes


def save(results: Results, folder: Path) -> list[Drawn]:
    """Writes each figure as SVG, and removes those of an earlier run that this one does not have."""
    drawn = []
    for group, name, chart in _charts(results):
        try:
            drawn.append(Drawn(group, name, file := f"{slug(name)}.svg", _sketch(chart, results).save(folder / file)))
        except OSError:
            raise
        except Exception as error:  # no figure is worth the verdicts
            results.notes.append(f"The figure {name} could not be drawn: {one_line(error)}.")
    for path in {*folder.glob("*.svg")} - {folder / figure.file for figure in drawn}:
        if MARK.encode() in path.read_bytes():
            path.unlink()
    return drawn


def _sketch(chart: Chart, results: Results) -> Sketch:
    chart(sketch := Sketch())
    if results.synthetic:
        sketch.annotate("SYNTHETIC", (1, 1), xycoords="figure fraction", ha="right", va="top", color="#b00020")
    return sketch


def _charts(results: Results) -> Iterator[tuple[str, str, Chart]]:
    for name, chart in forest.plots(results):
        yield "Ours against the paper's figures", name, chart
    models = [model for model in results.ran if not model.unreadable]
    for model in models:
        for name, (chart, there) in _of_model(model, results).items():
            if there:
                yield model.name, f"{name}-{model.name}", partial(chart, model=model)
    if levers := [model for model in models if model.get("lever")]:
        yield "Across models", "fix_rates", partial(inner_charts.fix_rates, models=levers, results=results)


def _of_model(model: ModelResult, results: Results) -> dict[str, tuple[Callable[..., None], object]]:
    """Each chart, with the evidence that it needs."""
    corpus = results.corpora.get("pretraining")
    counts = corpus.counts[0] if corpus and corpus.counts else []
    counted = any("pretraining" in row.evidence and model.name in row.models for row in results.rows)
    return {
        "accuracy": (charts.accuracy_by_length, model.answer_sets),
        "answers": (charts.truth_by_answer, model.answer_sets),
        "asks": (charts.gap_by_ask, model.get("paraphrased")),
        "stages": (partial(charts.gap_by_stage, results=results), len(results.stages(model)) > 1),
        "frequency": (partial(charts.frequency, counts=counts), counts and counted and model.get("generations")),
        "probes": (inner_charts.probes_by_layer, model.get("probes")),
        "lens": (inner_charts.lens_by_layer, model.get("traces")),
        "blocks": (inner_charts.block_split, model.get("traces")),
        "scales": (inner_charts.scale_grid, model.get("scale_grid")),
        "trade": (inner_charts.trade_off, model.get("scale_sweep")),
    }
