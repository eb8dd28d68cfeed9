"""Checkpoints in folders: precisions, placement, and the ways in which they can be broken."""

import json

import pytest
import tiny
import torch
from safetensors.torch import load_file, save_file
from tiny import PROMPTS, assert_like_generate

from listcount import Model
from listcount.backends.checkpoints import Source, in_folder
from listcount.engine.engine import Engine
from listcount.engine.load import load
from listcount.errors import Unavailable


def loaded(folder, precision="fp32", **options):
    model = Model(folder, **options)
    return Engine(*load(folder, model, precision), model, tiny.PROTOCOL)


@pytest.mark.parametrize("kind", tiny.ARCHITECTURES)
def test_each_architecture_loads_onto_the_fast_path(kind, tmp_path):
    engine = loaded(tiny.save(tmp_path, kind))
    assert engine.no_internals is None
    assert_like_generate(engine, PROMPTS[:3], engine.answer(PROMPTS[:3]))


def test_the_checkpoints_dtype_and_penalties_are_ignored(tmp_path):
    tiny.save(tmp_path, "gpt2")
    clean = [sequence.tokens for sequence in loaded(tmp_path).answer(PROMPTS[:8])]
    settings = {"eos_token_id": [1, 2], "repetition_penalty": 9.0, "do_sample": True, "suppress_tokens": clean[0]}
    (tmp_path / "generation_config.json").write_text(json.dumps(settings))
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"dtype": "bfloat16"}))
    engine = loaded(tmp_path)
    assert engine.network.dtype == torch.float32
    assert [sequence.tokens for sequence in engine.answer(PROMPTS[:8])] == clean
    assert set(engine.network.own_settings) == {"repetition_penalty", "suppress_tokens"}
    assert next(engine.answer_as_shipped(PROMPTS[:8])).tokens[0] not in clean[0]
    assert [sequence.tokens for sequence in engine.answer(PROMPTS[:8])] == clean


def test_nf4(tmp_path):
    bitsandbytes = pytest.importorskip("bitsandbytes")
    engine = loaded(tiny.save(tmp_path, initializer_range=0.05), "nf4")
    linear = engine.network.model.layers[0].mlp.up_proj
    assert isinstance(linear, bitsandbytes.nn.Linear4bit)
    assert linear.weight.quant_type == "nf4"
    assert engine.no_internals is None
    # nf4 computes in bf16, where a near-tie can go either way.
    same = [
        sequence.tokens[0] == tiny.generated(engine, PROMPTS[sequence.index], 1)[0]
        for sequence in engine.answer(PROMPTS)
    ]
    assert sum(same) >= 0.85 * len(PROMPTS)


@pytest.mark.parametrize("offloaded", [["model.layers.1", "lm_head"], ["model.embed_tokens", "model.layers.0"]])
def test_offloaded_modules(offloaded, tmp_path):
    modules = [
        "model.embed_tokens",
        "model.rotary_emb",
        "model.norm",
        "lm_head",
        *(f"model.layers.{i}" for i in range(4)),
    ]
    engine = loaded(tiny.save(tmp_path), device_map=dict.fromkeys(modules, "cpu") | dict.fromkeys(offloaded, "disk"))
    assert engine.network.get_submodule(offloaded[1]).parameters().__next__().is_meta
    assert engine.no_internals is None
    whole = loaded(tmp_path)
    assert_like_generate(whole, PROMPTS[:5], engine.answer(PROMPTS[:5]))


def test_missing_weights_are_refused(tmp_path):
    path = tiny.save(tmp_path) / "model.safetensors"
    save_file({name: x.clone() for name, x in load_file(path).items() if "layers.2.mlp" not in name}, path)
    with pytest.raises(Unavailable, match="lacks 3 of its weights"):
        loaded(tmp_path)


def test_a_missing_tokenizer_is_refused(tmp_path):
    tiny.network("qwen2").save_pretrained(tmp_path)
    with pytest.raises(Unavailable, match="tokenizer"):
        loaded(tmp_path)


def test_a_cut_short_or_missing_shard_is_refused(tmp_path):
    tiny.network().save_pretrained(tmp_path, max_shard_size="200KB")
    assert in_folder(Source(str(tmp_path))).parameters == tiny.network().num_parameters()
    shard = sorted(tmp_path.glob("*.safetensors"))[1]
    shard.write_bytes(shard.read_bytes()[:-9])
    with pytest.raises(Unavailable, match="incomplete or damaged"):
        in_folder(Source(str(tmp_path)))
    shard.unlink()
    with pytest.raises(Unavailable, match="incomplete or damaged"):
        in_folder(Source(str(tmp_path)))
