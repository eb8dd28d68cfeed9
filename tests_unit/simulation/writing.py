"""Putting a simulated model in a real store, as the records and arrays that its experiments would have left."""

import math
from dataclasses import replace

import numpy as np
from planted import PROTOCOL, synthetic_store

from listcount.edits import UNCHANGED
from listcount.experiments.corpora import key_of
from listcount.experiments.registry import EXPERIMENTS, with_needs
from listcount.experiments.residuals import UNTRAINED
from listcount.store.store import Store
from simulation.arrays import SETTINGS, Simulated
from simulation.claims import CLAIMS, MODELS, cases
from simulation.panel import PANEL

LAYERS = 12


def write_panel(root, size, traits=PANEL, judged=None):
    """All that some cases need; by default, every claim of the paper."""
    needs = {}
    for case in judged or [case for claim in CLAIMS for case in cases(claim)]:
        for name in case.models:
            needs.setdefault(name, set()).update(case.experiments + case.optional + case.corpora)
    for name, experiments in needs.items():
        write(root, MODELS[name], Simulated(name, traits[name], size, 0, LAYERS), experiments)


def write(root, model, drawn, experiments):
    penalty = {"repetition_penalty": 1.05} if drawn.traits.penalty else {}
    facts = {"layers": drawn.layers, "post_norm": drawn.post_norm, "own_settings": penalty}
    model_store = synthetic_store(root, model, f"synthetic-{drawn.name}", **facts)
    for name in with_needs(experiments):
        if work := EXPERIMENTS[name].pending(model_store, drawn.study):
            WRITERS.get(name, write_answers)(model_store, drawn, name, work)
    for name, corpus in PROTOCOL.corpora:
        if name in experiments:
            Store(root).model_store("corpora").add("counts", [{"key": key_of(corpus), "counts": drawn[name]}])


def records(lists):
    columns = (lists.prompt, lists.text, lists.answer.tolist(), lists.truncated.tolist(), lists.item_tokens.tolist())
    for prompt, text, number, truncated, item_tokens in zip(*columns, strict=True):
        answer = None if math.isnan(number) else int(number)
        reply = {"text": text or str(answer or "Here is a program."), "answer": answer, "truncated": truncated}
        yield {"prompt": prompt, **reply, "item_tokens": item_tokens, "tokens": [], "position": 0}


def write_answers(model_store, drawn, name, work):
    kind, wanted = EXPERIMENTS[name].kind(drawn.study), {prompt.text for prompt in work}
    sets = [drawn[name]["own"]] if name == "own_settings" else [answers for _, answers in drawn.answers([name])]
    model_store.add(kind, [record for lists in sets for record in records(lists) if record["prompt"] in wanted])


def features(lists, scores):
    """Residuals [list, hidden] on which ridge probes get about the drawn hits.

    Lists go to separate blocks of dimensions by which probes are to be right. A count that is not to extrapolate
    changes dimension past 12, and one that is not to interpolate has a dimension of its own.
    """
    true, _, emitted, interior, higher = scores == 1
    # One in seven is dropped, since the probe also hits some of the others by luck.
    emitted, length = emitted & lists.answered & ~lists.right & (lists.id % 7 > 0), lists.length
    on_line = true & (interior | np.isnan(scores[3]) & interior.any())
    past = np.where(higher, 0, (length - 12).clip(0))
    columns = [np.ones(len(lists)), on_line * (length - past), on_line * past, emitted * np.nan_to_num(lists.answer)]
    columns += [true & ~on_line & (length == count) for count in PROTOCOL.lengths]
    blocks = [np.array(columns) * (2 * true + emitted == block) for block in range(4)]
    return 100 * np.concatenate(blocks).T


def write_residuals(model_store, drawn, name, work):
    if name == "other_residuals":
        lists = drawn["generations"].where(drawn["generations"].condition != "common_words")
        kind, scores, depth = "others", drawn.hits("others", lists, 0.3), [1]
    else:
        probes = {"residuals": "probes", "padded_residuals": "padded_probes", "deciding_residuals": "deciding_probes"}
        kind, lists = EXPERIMENTS[name].kind(drawn.study), drawn["probe_set"]
        scores = drawn[probes.get(name, "untrained_probes")].scores[:, 0]
        depth = np.linspace(0, 1, drawn.layers)[EXPERIMENTS[name].layers]
    if name == "padded_residuals":
        lists = replace(lists, item_tokens=drawn.generator("padding").integers(20, 32, len(lists)))
    last = features(lists, scores)
    blur = drawn.generator("blur").normal(0, 150, last.shape)  # the count sharpens with depth
    array = model_store.add_array(np.array([last + (1 - at) * blur for at in depth], dtype=np.float32))
    places = [
        record | {"asked": record["prompt"], "array": array, "row": row} for row, record in enumerate(records(lists))
    ]
    model_store.add(kind, places)
    if name == "residuals":
        model_store.add("answers", list(records(lists)))


def write_readout(model_store, drawn, name, work):
    found = drawn[name]
    if name.endswith("traces"):
        parts = ("right", "wrong", "attention", "mlp")
        results = [{part: getattr(found, part)[at].tolist() for part in parts} for at in range(len(work))]
    else:
        results = [found.cosines.tolist()] if name == "digits" else found.chances.tolist()
    kind = EXPERIMENTS[name].kind
    model_store.add(
        kind, [{"key": record["key"], "result": result} for record, result in zip(work, results, strict=True)]
    )


def write_trials(model_store, drawn, name, trials):
    lengths = {prompt.text: prompt.length for prompt in (*drawn.study.lattice, *drawn.study.probe_set)}
    first_layer = SETTINGS.steering_layers(drawn.layers)[0]
    rows = [
        (
            lengths[trial.record["prompt"]],
            trial.record["answer"] or 0,
            *(getattr(trial.edit, part) for part in ("layer", "scale", "noise")),
            trial.edit.site == "write",
            trial.edit == UNCHANGED,
            float(trial.edit.push.split()[-1]) if trial.edit.push else 0,
        )
        for trial in trials
    ]
    length, answer, layer, scale, noise, at_write, unchanged, strength = map(np.array, zip(*rows, strict=True))
    before, best = answer == length, (layer == first_layer) & (strength == SETTINGS.strengths[0])
    pushed = drawn.steering_chance(before, best, noise > 0)
    scaled = drawn.scaling_chance(before, length, layer, scale, at_write, noise > 0)
    right = np.where(
        unchanged, before, drawn.generator(name).random(len(trials)) < np.where(strength > 0, pushed, scaled)
    )
    after = np.where(right, length, np.where(before, length + 1, answer)).tolist()
    model_store.add(
        "interventions", [{"key": trial.key, "answer": answer} for trial, answer in zip(trials, after, strict=True)]
    )


WRITERS = {
    **dict.fromkeys(
        ["residuals", "other_residuals", "padded_residuals", "deciding_residuals", *UNTRAINED], write_residuals
    ),
    **dict.fromkeys(["digits", "forced_digit", "traces", "right_traces", "untrained_traces"], write_readout),
    **dict.fromkeys(["lever", "scale_grid", "scale_sweep", "steering", "noise"], write_trials),
}
