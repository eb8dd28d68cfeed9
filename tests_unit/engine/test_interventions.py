"""Intervened answers, against a plain forward hook with `generate`."""

from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from tiny import PROMPTS

from listcount.edits import UNCHANGED, Edit
from listcount.engine import drafter
from listcount.engine.decode import Decoder
from listcount.engine.interventions import direction
from listcount.engine.memory import Limits
from listcount.experiments import steering
from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS

VECTOR = np.random.default_rng(0).standard_normal(64, dtype=np.float32) * 3


def hooked(engine, prompt, edit):
    layer = engine.network.model.layers[edit.layer]
    module = layer.mlp if edit.site == "module" else getattr(layer, "post_feedforward_layernorm", layer.mlp)

    def hook(module, inputs, output):
        at = slice(None) if edit.everywhere else slice(-1, None)
        output[:, at] = output[:, at] * edit.scale + torch.tensor(VECTOR, device=output.device) * bool(edit.push)

    with module.register_forward_hook(hook):
        return tiny.generated(engine, prompt)


def edited(engine, pairs):
    sequences = engine.chat_format.sequences([prompt for prompt, _ in pairs])
    for sequence, (_, edit) in zip(sequences, pairs, strict=True):
        sequence.edit, sequence.vector = edit, VECTOR if edit and edit.push else None
    return sequences


def check_against_hooks(engine, limits=None):
    edits = [
        Edit(layer, scale, site, everywhere)
        for layer, scale in ((1, -0.5), (3, 3.0))
        for site in ("module", "write")
        for everywhere in (False, True)
    ]
    pairs = [(prompt, edit) for prompt in PROMPTS[:4] for edit in [None, UNCHANGED, *edits, Edit(2, push="vector")]]
    references = [hooked(engine, prompt, edit) if edit else tiny.generated(engine, prompt) for prompt, edit in pairs]
    sequences = Decoder(engine.anatomy, limits).decode(edited(engine, pairs))
    tiny.assert_like_generate(engine, [prompt for prompt, _ in pairs], sequences, references)
    assert any(reference[0] != references[at // 11 * 11][0] for at, reference in enumerate(references)), (
        "no first token changed"
    )
    assert references[::11] == references[1::11]
    tiny.assert_like_generate(engine, PROMPTS[:4], engine.answer(PROMPTS[:4]), references[::11])  # nothing lingers


@pytest.mark.parametrize("kind", tiny.ARCHITECTURES)
def test_edited_rows_side_by_side_equal_plain_hooks(kind):
    check_against_hooks(tiny.terse(tiny.network(kind)))


def test_edits_survive_guesses_and_a_full_cache(monkeypatch):
    monkeypatch.setattr(drafter, "CONFIDENCE", 0)
    check_against_hooks(tiny.engine(tiny.network("gemma2")), Limits(300, 1))


def writes(engine, edits):
    sequences = [
        replace(sequence, one_token=True) for sequence in edited(engine, [(PROMPTS[0], edit) for edit in edits])
    ]
    return [
        sequence.states[0, 2]
        for sequence in sorted(engine.run(sequences, ("mlp",)), key=lambda sequence: sequence.index)
    ]


@pytest.mark.parametrize(("kind", "at_module"), [("gemma2", -1), ("olmo2", -1), ("qwen2", -0.5)])
def test_a_post_norm_turns_reverse_half_into_reverse(kind, at_module):
    plain, module, write = writes(tiny.engine(tiny.network(kind)), [None, Edit(2, -0.5, "module"), Edit(2, -0.5)])
    torch.testing.assert_close(module, plain * at_module, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(write, plain * -0.5, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("edit", [Edit(2, -0.5, "module"), Edit(2, push="vector")])
def test_noise_has_the_norm_of_the_change_that_it_replaces(edit):
    plain, changed, noisy = writes(tiny.engine(tiny.network("olmo2")), [None, edit, replace(edit, noise=7)])
    expected = (changed - plain).norm() * torch.from_numpy(direction(7, 64))
    torch.testing.assert_close(noisy - plain, expected, atol=1e-3, rtol=1e-3)
    assert (noisy - plain).norm().item() == pytest.approx((changed - plain).norm().item(), rel=1e-3)


def test_a_new_layer_or_scale_computes_only_itself(tmp_path):
    study = Study(tiny.PROTOCOL, 1)
    model_store = tiny.compute(tiny.engine(), tmp_path, study, ["residuals", "scale_grid"])

    def todo(**changes):
        settings = tiny.PROTOCOL.interventions.model_copy(update=changes)
        changed = Study(tiny.PROTOCOL.model_copy(update={"interventions": settings}), 1)
        return [trial.edit for trial in EXPERIMENTS["scale_grid"].pending(model_store, changed)]

    assert todo() == []
    assert {edit.scale for edit in todo(scales=[*tiny.PROTOCOL.interventions.scales, 5])} == {5}
    assert {edit.layer for edit in todo(late=0.5)} == {2}
    assert {edit.everywhere for edit in todo(positions="all")} == {True}


def test_a_steering_vector_comes_from_the_other_half(tmp_path):
    study = Study(tiny.PROTOCOL, 4)
    model_store = tiny.compute(tiny.engine(), tmp_path, study, ["residuals"])
    states, (failures, _) = (
        EXPERIMENTS["residuals"].read(model_store, study),
        steering.steering_sweeps(model_store, study),
    )
    id_, truth, emitted = failures.lists.id[0], failures.lists.length[0], failures.lists.answer[0]
    edit, lists = failures.edits(id_)[-1], states.lists
    means = [
        states.layer(edit.layer)[(lists.length == n) & (lists.id % 2 != id_ % 2)].mean(0) for n in (truth, emitted)
    ]
    np.testing.assert_allclose(failures.vectors(edit.push), 4 * (means[0] - means[1]), rtol=1e-5)
