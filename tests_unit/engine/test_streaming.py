"""A model that is read from disk on every pass gives what it gives in memory."""

import numpy as np
import pytest
import tiny
import torch
from peft import LoraConfig, get_peft_model
from tiny import PROMPTS

from listcount import Model
from listcount.edits import Edit
from listcount.engine.engine import Engine
from listcount.engine.load import load
from listcount.engine.memory import Limits, Room, explained
from listcount.errors import Broken, InputError, Unavailable
from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS
from listcount.run.settings import parse_memory

TIGHT = 700_000  # bytes, of which a tiny model's block takes 150,000
BRIEF = tiny.PROTOCOL.model_copy(
    update={
        "decoding": tiny.PROTOCOL.decoding.model_copy(update={"budget": 4, "reasoning_budget": 4}),
        "enumeration": tiny.PROTOCOL.enumeration.model_copy(update={"budget": 4}),
    }
)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setattr("listcount.engine.load.HF_ASSETS_CACHE", tmp_path / "scratch")


def pair(folder, precision="fp32", room=TIGHT, adapter=None):
    """In memory, and streamed."""
    rooms, model = (Room(), Room(room, streamed=True)), Model(folder)
    return [Engine(*load(folder, model, precision, None, adapter, its), model, BRIEF) for its in rooms]


def observed(engine):
    """Tokens and residuals, with and without an edit; then the lens and the writes."""
    sequences = engine.chat_format.sequences(PROMPTS[:2] * 2)
    sequences[2].edit = sequences[3].edit = Edit(2, -0.5, "module")
    done = sorted(engine.run(sequences, ("residual",)), key=lambda sequence: sequence.index)
    residuals = torch.stack([sequence.states[0].float() for sequence in done]).numpy()
    [trace] = engine.traces(list(engine.look([sequences[0].prompt])), [[20, 21]])
    return [sequence.tokens for sequence in done], residuals, np.array([*trace.values()])


def check_streamed(folder, precision="fp32", **options):
    resident, streamed = pair(folder, precision, **options)
    assert (streamed.fallback, streamed.lacks) == (resident.fallback, {})
    for seed in (None, 1):
        for engine in (resident, streamed) if seed else ():
            engine.reinitialize(seed)
        ours, theirs = observed(streamed), observed(resident)
        assert precision != "fp32" or ours[0] == theirs[0]
        for mine, reference in zip(ours[1:], theirs[1:], strict=True):
            assert np.linalg.norm(mine - reference) < (1e-4 if precision == "fp32" else 0.04) * np.linalg.norm(
                reference
            )
    assert len(streamed.network.stream.units) > 2
    return streamed


@pytest.mark.parametrize(
    ("kind", "overrides"),
    [
        ("gemma2", {}),
        ("gpt2", {"n_inner": 128}),
        ("mixtral", {"intermediate_size": 32, "num_local_experts": 4, "num_key_value_heads": 2}),  # experts are fused
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}),  # the hooked path
    ],
)
def test_answers_residuals_edits_and_the_untrained_control_are_the_same(kind, overrides, tmp_path):
    network = tiny.network(kind, **overrides)
    network.config.tie_word_embeddings = kind == "gemma2"
    network.tie_weights()
    network.bfloat16().save_pretrained(tmp_path, max_shard_size="200KB")
    tiny.tokenizer().save_pretrained(tmp_path)
    check_streamed(tmp_path)
    assert not list((tmp_path / "scratch").iterdir())


def test_nf4_is_rounded_as_bitsandbytes_rounds_it(tmp_path):
    check_streamed(tiny.save(tmp_path, initializer_range=0.05), "nf4", room=TIGHT // 2)


@pytest.mark.parametrize("beside", [False, True])
def test_an_adapter_is_applied(beside, tmp_path):
    lora = tmp_path if beside else tmp_path / "lora"
    settings = LoraConfig(target_modules=["v_proj", "down_proj"], init_lora_weights=False)
    get_peft_model(tiny.network(), settings).save_pretrained(lora)
    check_streamed(tiny.save(tmp_path), adapter=None if beside else lora)


def test_only_what_fits_is_ever_held(tmp_path):
    _, engine = pair(tiny.save(tmp_path), room=1_200_000)
    stream, held = engine.network.stream, []

    def measure(*_):
        ahead = [values for future in stream.ahead.values() for values in future.result().values()]
        cache = engine.decoder.scheduler.cache.size * engine.anatomy.slot_bytes
        held.append(
            cache
            + sum(
                its.untyped_storage().nbytes() if not its.is_contiguous() else its.nbytes
                for its in [*stream.matrices, *ahead]
            )
        )

    for block in engine.anatomy.blocks:
        block.mlps[0].module.register_forward_hook(measure)
    list(engine.answer(PROMPTS[:2]))
    assert any(matrix.kept for matrix in stream.matrices.values())
    assert 800_000 < max(held) < 1_200_000
    with pytest.raises(Unavailable, match="even streamed"):
        pair(tmp_path, room=300_000)


def test_experiments_share_passes_and_do_no_work_twice(tmp_path):
    names, passes = ["residuals", "generations", "words", "brackets", "paraphrased", "own_settings"], []
    engine, study = tiny.engine(tiny.babbler(0)), Study(tiny.PROTOCOL, 1)
    engine.network.own_settings = {"repetition_penalty": 1.5}
    engine.decoder.limits = Limits(10**5, 10**5)
    engine.anatomy.blocks[0].module.register_forward_hook(lambda *_: passes.append(1))
    store = tiny.compute(engine, tmp_path, study, names)
    assert len(passes) == 2 + 2  # a digit and the end; and again for the penalty, which waits for the lattice
    assert len(store.read("answers")) == len(store.by_prompt("answers")) == 26 + 52 + 18
    assert not any(EXPERIMENTS[name].pending(store, study) for name in names)


def test_a_repetition_penalty_on_the_packed_path_is_that_of_generate():
    engine = tiny.terse(tiny.endless("qwen2"))

    def tokens(sequences):
        return {sequence.index: sequence.tokens for sequence in sequences}

    engine.network.own_settings, prompts = (
        {"repetition_penalty": 1.3},
        PROMPTS[:1] * 12 + PROMPTS[1:3],
    )  # it learns to draft
    engine.decoder.limits = Limits(12, 1)
    ours, plain = tokens(engine.answer_as_shipped(prompts)), tokens(engine.answer(prompts))
    engine.fallback = "forced"
    assert ours == tokens(engine.answer_as_shipped(prompts)) != plain


def test_fp16_works_and_says_when_it_overflows(tmp_path):
    model = Model(tiny.save(tmp_path, "gemma2", initializer_range=0.05))
    engines = [Engine(*load(tmp_path, model, precision), model, BRIEF) for precision in ("fp16", "fp32")]
    assert engines[0].network.dtype == torch.float16
    np.testing.assert_allclose(*(observed(engine)[1] for engine in engines), atol=0.05)
    network = tiny.network("gemma2")
    network.model.layers[1].post_feedforward_layernorm.weight.data[:] = 60_000
    network.save_pretrained(tmp_path)
    with pytest.raises(Broken, match="overflow fp16"), explained("fp16"):
        Engine(*load(tmp_path, model, "fp16"), model, BRIEF)


def test_memory_as_people_type_it():
    assert {parse_memory(text) for text in ("2GB", "2gb", " 2 G", "2000MB", "2.0GB")} == {2 * 10**9}
    assert parse_memory("1.5GiB") == 3 * 2**29
    for text in ("20", "0GB", "-1GB", "2,5GB", "GB", "2GB3", "lots", ""):
        with pytest.raises(InputError, match="such as 20GB"):
            parse_memory(text)
