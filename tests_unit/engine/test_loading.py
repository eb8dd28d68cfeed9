"""Checkpoints in folders: precisions, placement, and the ways in which they can be broken."""

import json

import pytest
import tiny
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from tiny import PROMPTS, assert_like_generate
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

from listcount import Model
from listcount.backends.checkpoints import Source, in_folder
from listcount.engine.engine import Engine
from listcount.engine.lens import unembeddings
from listcount.engine.load import load
from listcount.errors import Unavailable


def loaded(folder, precision="fp32", **options):
    model = Model(folder, **options)
    return Engine(*load(folder, model, precision), model, tiny.PROTOCOL)


@pytest.mark.parametrize("kind", tiny.ARCHITECTURES)
def test_each_architecture_loads_onto_the_fast_path(kind, tmp_path):
    engine = loaded(tiny.save(tmp_path, kind))
    assert engine.fallback is None
    assert_like_generate(tiny.terse(tiny.network(kind)), PROMPTS[:3], tiny.terse(engine.network).answer(PROMPTS[:3]))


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
    assert engine.fallback is None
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
    assert engine.fallback is None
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


@pytest.mark.parametrize("other", [{"num_hidden_layers": 2}, {"num_hidden_layers": 6}, {"hidden_size": 32}])
def test_another_models_adapter_is_refused(other, tmp_path):
    get_peft_model(tiny.network(**other), LoraConfig(target_modules=["v_proj"])).save_pretrained(tmp_path / "lora")
    with pytest.raises(Unavailable, match="does not fit its base model"):
        load(tiny.save(tmp_path), Model(tmp_path), "fp32", adapter=tmp_path / "lora")


def test_an_adapter_on_the_unembedding_is_part_of_its_rows():
    network = tiny.network()
    network.add_adapter(LoraConfig(target_modules=["lm_head"], init_lora_weights=False))
    whole = network.lm_head.weight + network.lm_head.get_delta_weight("default")
    torch.testing.assert_close(unembeddings(network, torch.tensor([[20, 21]]))[0], whole[[20, 21]])


@pytest.mark.parametrize("bits", [4, 8])
def test_a_checkpoint_saved_quantised_gets_every_claim_and_its_control(bits, tmp_path):
    whole = tiny.save(tmp_path / "whole", initializer_range=0.05)
    saved = BitsAndBytesConfig(**{f"load_in_{bits}bit": True}, bnb_4bit_compute_dtype=torch.bfloat16)
    AutoModelForCausalLM.from_pretrained(whole, quantization_config=saved, device_map="cpu").save_pretrained(tmp_path)
    tiny.tokenizer().save_pretrained(tmp_path)
    engine = loaded(tmp_path)
    assert engine.lacks == {}
    trained = next(engine.look([engine.sample])).states.float()
    assert (trained - next(loaded(whole).look([engine.sample])).states).norm() < 0.5 * trained.norm()
    engine.reinitialize(seed=5)
    assert 0.8 < (next(engine.look([engine.sample])).states - trained).norm() / trained.norm() < 2
