"""Every supported architecture, against `generate`, plain hooks and the model's own hidden states."""

import json
from contextlib import ExitStack
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
import supported
import tiny
import torch
import zoo
from test_internals import close
from test_interventions import VECTOR, edited
from test_loading import loaded
from transformers import CONFIG_MAPPING

from listcount.architectures import NOT_CAUSAL, OWN_INPUTS, foreseen_lacks, not_packed
from listcount.edits import Edit
from listcount.engine import hooked
from listcount.engine.anatomy import first_of
from listcount.engine.interventions import direction
from listcount.engine.reinitialize import reinitialize

PROMPTS, TOKENS = [tiny.PROMPTS[0], tiny.PROMPTS[1]], 3
BRIEF = tiny.PROTOCOL.decoding.model_copy(update={"budget": TOKENS})


def engine_of(kind, **overrides):
    if kind not in CONFIG_MAPPING:
        pytest.skip(f"this transformers has no {kind}")
    return tiny.engine(zoo.network(kind, **overrides), decoding=BRIEF)


def block_of(network, layer):
    paths = tuple(f".{name}.{layer}" for name in ("layers", "h", "blocks"))
    [block] = [module for path, module in network.named_modules() if path.endswith(paths)]
    return block


@torch.no_grad()
def under_hooks(engine, kind, prompt, edit):
    """The tokens of `generate`, and the edited block's output at the answer position."""
    block, outputs = block_of(engine.network, edit.layer), []
    at, vector = slice(None) if edit.everywhere else slice(-1, None), torch.from_numpy(VECTOR) * bool(edit.push)
    late = hasattr(block, "layer_scalar")  # Gemma 4 goes on after its MLP, so a push must go in before that

    def scale(module, inputs, output):
        first_of(output)[..., at, :] *= edit.scale
        first_of(output)[..., at, :] += vector / block.layer_scalar if late else 0

    def push(module, inputs, output):
        first_of(output)[:, at] += 0 if late else vector
        outputs.append(first_of(output)[0, -1].clone())

    with ExitStack() as hooks:
        for name in supported.writers(kind):
            hooks.enter_context(block.get_submodule(name).register_forward_hook(scale))
        hooks.enter_context(block.register_forward_hook(push))
        return tiny.generated(engine, prompt, TOKENS), outputs[0]


def check_edits(engine, kind):
    layer = 1 if kind == "nemotron_h" else 2
    edits = [Edit(layer), Edit(layer, -0.5), Edit(layer, 3.0, everywhere=True), Edit(layer, push="vector")]
    pairs = [*((PROMPTS[0], edit) for edit in edits), (PROMPTS[1], edits[2])]
    sequences = [replace(sequence, brief=True) for sequence in edited(engine, pairs)]
    found = sorted(engine.run(sequences, ("residual",)), key=lambda sequence: sequence.index)
    for sequence, (prompt, edit) in zip(found, pairs, strict=True):
        tokens, output = under_hooks(engine, kind, prompt, edit)
        assert sequence.tokens == tokens[: len(sequence.tokens)], edit
        close(sequence.states[0, layer], output)
    assert not torch.allclose(found[0].states, found[1].states, atol=0.01), "the edit did nothing"


@torch.no_grad()
def check_states(engine):
    """The residuals, the lens and, if there are writes, how far they move two logits apart."""
    network, [tokens] = engine.network, engine.chat_format.encode(PROMPTS[:1])
    plain = network(torch.tensor([tokens]), output_hidden_states=True, use_cache=False)
    [sequence], logits = engine.look([tokens]), plain.logits[0, -1]
    close(np.log(engine.chances([copy(sequence)], [list(range(400))])[0]), logits.log_softmax(0)[:400])
    if engine.lacks:
        return
    embedded, *outputs, _ = (states[0, -1] for states in plain.hidden_states)  # the last is normed
    close(sequence.states[0, :-1], torch.stack(outputs))
    config = network.config.get_text_config()
    if config.model_type == "gemma4_text":  # it has a third write
        return
    [trace], residual = engine.traces([copy(sequence)], [[20, 21]]), sequence.states[0]
    sequence.states = torch.stack([residual, *[embedded.expand_as(residual)] * 2])
    total = sum(trace["attention"] + trace["mlp"]) + engine.traces([sequence], [[20, 21]])[0]["mlp"][0]
    if cap := getattr(config, "final_logit_softcapping", None):
        logits = (logits / cap).atanh() * cap
    head, bias = network.get_output_embeddings(), getattr(engine.anatomy.norm, "bias", None)
    constant = head(torch.zeros(64) if bias is None else bias)
    close(total, (logits - constant)[21] - (logits - constant)[20])


@pytest.mark.parametrize("kind", supported.TESTED)
def test_an_architecture_gets_what_its_config_foretells(kind, tmp_path):
    engine = engine_of(kind)
    if kind in supported.WRAPPERS:
        engine.network.save_pretrained(tmp_path)
        tiny.tokenizer().save_pretrained(tmp_path)
        engine = tiny.engine(loaded(tmp_path).network, decoding=BRIEF)
        assert not [name for name, _ in engine.network.named_parameters() if "vision_tower" in name or "visual" in name]
    config = json.loads(engine.network.config.to_json_string())
    assert engine.lacks == foreseen_lacks(config)
    if "residuals" in engine.lacks:
        return
    assert engine.fallback == not_packed(config, False)
    assert (engine.fallback is None) == supported.is_packed(kind)
    check_states(engine)
    if not engine.lacks:
        check_edits(engine, kind)


def test_the_page_lists_what_is_tested():
    assert supported.PAGE.read_text(encoding="utf-8") == supported.page()


@pytest.mark.parametrize("reuse", [True, False])
@pytest.mark.parametrize("kind", ["gemma4_text", "gpt_oss", "gpt_neox"])
def test_the_hooked_path_gives_what_the_packed_one_does(kind, reuse):
    engine = engine_of(kind)
    engine.fallback, engine.reuse, engine.pad = "forced", reuse, reuse
    check_states(engine)
    check_edits(engine, kind)


def test_gemma_4s_experts_are_part_of_its_write():
    engine = engine_of("gemma4_text", enable_moe_block=True, num_experts=4, top_k_experts=2, moe_intermediate_size=32)
    check_edits(engine, "gemma4_text")


def test_the_hooked_path_computes_a_prompt_once_and_drops_finished_rows():
    engine, fed = tiny.engine(zoo.network("lfm2")), []
    pairs = [(PROMPTS[0], Edit(layer, scale)) for layer in range(4) for scale in (-3, 0, 3)]
    with engine.network.get_input_embeddings().register_forward_pre_hook(lambda _, ids: fed.append(ids[0].numel())):
        found = list(engine.run([replace(sequence, brief=True) for sequence in edited(engine, pairs)]))
    assert len({len(sequence.tokens) for sequence in found}) > 1
    assert sum(fed) == len(found[0].prompt) - 1 + sum(len(sequence.tokens) for sequence in found)


def test_a_cache_that_cannot_be_rearranged_is_not_reused(monkeypatch):
    select = hooked.Rows.select
    monkeypatch.setattr(hooked.Rows, "select", lambda self, rows: select(self, sorted(rows)))
    engine = engine_of("lfm2")
    assert not engine.reuse
    check_edits(engine, "lfm2")


def test_a_model_that_sees_its_padding_is_not_padded():
    network = zoo.network("lfm2")
    assert tiny.engine(network).pad
    assert len({len(tokens) for tokens in tiny.engine(network).chat_format.encode(PROMPTS)}) > 1
    network.model.register_forward_pre_hook(
        lambda _, args, named: (args, named | {"attention_mask": None}), with_kwargs=True
    )
    assert not tiny.engine(network).pad


def test_longrope_keys_are_computed_again_when_its_frequencies_change():
    switch = len(tiny.engine().chat_format.encode(PROMPTS[:1])[0]) + 1
    rotary = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 8, "long_factor": [9.0] * 8}
    engine = engine_of("phi3", original_max_position_embeddings=switch, rope_parameters=rotary)
    assert "longrope" in engine.fallback
    assert engine.reuse
    engine.network.generation_config.use_cache = False  # so that every key has the frequencies of the whole length
    check_edits(engine, "phi3")


@pytest.mark.parametrize(("kind", "layer"), [("granitemoeshared", 2), ("nemotron_h", 0)])
def test_pushes_and_noise_reach_a_block_with_two_mlps_or_none(kind, layer):
    engine, edit = engine_of(kind), Edit(layer, -0.5, push="vector")
    sequences = edited(engine, [(PROMPTS[0], it) for it in (None, edit, replace(edit, noise=7))])
    found = sorted(engine.run(sequences, ("residual", "mlp")), key=lambda sequence: sequence.index)
    (plain, write), (changed, _), (noisy, _) = (sequence.states[:, layer] for sequence in found)
    close(changed - plain, torch.from_numpy(VECTOR) - 1.5 * write)
    close(noisy - plain, (changed - plain).norm() * torch.from_numpy(direction(7, 64)))


@pytest.mark.parametrize(
    ("kind", "overrides", "why"), [("bert", {"is_decoder": False}, NOT_CAUSAL), ("roberta", {}, OWN_INPUTS)]
)
def test_a_model_whose_states_would_mislead_gives_answers_alone(kind, overrides, why):
    engine = engine_of(kind, **overrides)
    assert engine.lacks == {"residuals": why, "writes": why}
    assert engine.failure is None


@pytest.mark.parametrize("kind", ["gemma4_text", "gpt_oss", "deepseek_v3", "gpt2", "qwen3_next", "mamba", "apertus"])
def test_no_kind_of_weight_survives_reinitialising(kind):
    first, second = engine_of(kind), zoo.network(kind, seed=1)
    first.reinitialize(seed=0)
    reinitialize(second, seed=0)
    torch.testing.assert_close(first.network.state_dict(), second.state_dict(), rtol=0, atol=0)
    check_states(first)
    new = type(second)(second.config).state_dict()
    for name, weight in second.state_dict().items():
        if new[name].min() == new[name].max():  # such as a norm's gain
            assert torch.equal(weight, new[name]), name
