"""The charts of probes, read-out and interventions."""

import numpy as np

from listcount.analysis.behaviour import accuracy
from listcount.analysis.estimates import Floats
from listcount.report.charts import HEAT, intervals, titled
from listcount.report.sketch import Sketch
from listcount.run.model_result import ModelResult
from listcount.run.results import Results


def _mean(values: Floats) -> Floats:
    """Over failures; nan, which draws nothing, if there are none."""
    return values.mean(0) if len(values) else np.full(values.shape[1:], np.nan)


def probes_by_layer(axes: Sketch, model: ModelResult) -> None:
    probes = model.get("probes")
    axes.plot(probes.by_layer(), color="black", linewidth=2, label="true count")
    for kind, label in (("emitted", "emitted integer"), ("permuted", "permuted labels")):
        axes.plot(probes.by_layer(kind), label=label)
    for experiment, label in (
        ("untrained_probes", "audit: untrained network"),
        ("padded_probes", "audit: padded lists"),
    ):
        if audit := model.get(experiment):
            axes.plot(audit.by_layer(), "--", label=label)
    levels = {
        "token count alone": probes.token_baseline(),
        "majority": probes.majority(),
        "model": accuracy(probes.lists),
    }
    for (label, level), style in zip(levels.items(), (":", "-.", "--"), strict=True):
        axes.axhline(level.value, color="grey", linestyle=style, linewidth=1, label=label)
    titled(axes, model, f"Probes on {len(probes.lists)} lists", xlabel="layer", ylabel="accuracy", ylim=(-0.02, 1.02))


def lens_by_layer(axes: Sketch, model: ModelResult) -> None:
    traces = model.get("traces")
    axes.plot(_mean(traces.right), label="right token")
    axes.plot(_mean(traces.wrong), "--", label="emitted token")
    titled(axes, model, f"Logit lens on {len(traces.right)} cliff failures", xlabel="layer", ylabel="probability")


def block_split(axes: Sketch, model: ModelResult) -> None:
    traces = model.get("traces")
    layers = np.arange(traces.mlp.shape[1])
    axes.axvspan(traces.late[0] - 0.5, traces.late[-1] + 0.5, color="0.93", label="late layers")
    axes.bar(layers - 0.2, _mean(traces.attention), 0.4, label="attention")
    axes.bar(layers + 0.2, _mean(traces.mlp), 0.4, label="MLP")
    titled(axes, model, "Push from the right token to the emitted one", xlabel="layer", ylabel="logits")


def scale_grid(axes: Sketch, model: ModelResult) -> None:
    grid = model.get("scale_grid")
    rates, layers = _mean(grid.fixed), grid.layers
    extent = (-0.5, len(grid.scales) - 0.5, layers[0] - 0.5, layers[-1] + 0.5)
    axes.imshow(rates, vmin=0, vmax=max(np.nan_to_num(rates).max(), 0.1), extent=extent, **HEAT)
    axes.set_xticks(np.arange(len(grid.scales)), [f"{scale:g}" for scale in grid.scales])
    axes.set_yticks(list(layers)[:: 1 + len(layers) // 9])
    titled(axes, model, f"Share of {len(grid.fixed)} failures fixed", xlabel="scale", ylabel="layer")


def trade_off(axes: Sketch, model: ModelResult) -> None:
    sweep = model.get("scale_sweep")
    for remainder, label, style in ((0, "even lengths", "o-"), (1, "odd lengths", "s--")):
        outcomes = sweep.parity(remainder)
        points = {1.0: outcomes.accuracy()} | {scale: outcomes.accuracy(at) for at, scale in enumerate(sweep.scales)}
        axes.plot(sorted(points), [points[scale].value for scale in sorted(points)], style, label=label)
    titled(axes, model, f"Scaling the MLP of layer {sweep.layer}", xlabel="scale (1 is unchanged)", ylabel="accuracy")


def fix_rates(axes: Sketch, models: list[ModelResult], results: Results) -> None:
    level = results.thresholds.rules.confidence.holds
    for site, label, shift, mark in (("module", "module output", -0.12, "o"), ("write", "residual write", 0.12, "s")):
        rates = {model.short_name: model.get("lever").fix_rate(site) for model in models}
        intervals(axes, rates, level, shift, fmt=mark, label=label)
    axes.set(title="reverse_half, by the site that it scales", xlabel="held-out fix rate")
