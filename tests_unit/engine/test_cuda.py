"""The engine on a GPU."""

import pytest
import tiny
import torch
from test_internals import close, plain
from test_interventions import check_against_hooks
from test_loading import loaded
from test_streaming import check_streamed
from tiny import PROMPTS, assert_like_generate

from listcount.backends.machine import this_machine
from listcount.engine.decode import Decoder
from listcount.engine.memory import Limits

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_the_default_is_bf16():
    assert this_machine().precision == "bf16"


@pytest.mark.parametrize("kind", tiny.ARCHITECTURES)
def test_fp32_answers_equal_generate(kind):
    engine = tiny.engine(tiny.network(kind).cuda())
    assert engine.fallback is None
    for sequence in assert_like_generate(
        engine, PROMPTS, engine.run(engine.chat_format.sequences(PROMPTS), ("residual",))
    ):
        close(engine.residuals(sequence), plain(engine.network, sequence.prompt)[0])
    check_against_hooks(engine)


@pytest.mark.parametrize("kind", tiny.ARCHITECTURES)
def test_bf16_takes_the_fast_path(kind, tmp_path):
    engine = loaded(tiny.save(tmp_path, kind, initializer_range=0.05), "bf16")
    assert engine.fallback is None
    assert engine.network.device.type == "cuda"
    same = [
        sequence.tokens[0] == tiny.generated(engine, PROMPTS[sequence.index], 1)[0]
        for sequence in engine.answer(PROMPTS)
    ]
    assert sum(same) >= 0.85 * len(PROMPTS)


def test_layers_offloaded_to_ram(tmp_path):
    on_card = dict.fromkeys(["model.embed_tokens", "model.rotary_emb", "model.layers.0", "model.layers.1"], 0)
    in_ram = dict.fromkeys(["model.layers.2", "model.layers.3", "model.norm", "lm_head"], "cpu")
    engine = loaded(tiny.save(tmp_path, "gemma2"), device_map=on_card | in_ram)
    assert engine.fallback is None
    assert_like_generate(engine, PROMPTS[:8], engine.answer(PROMPTS[:8]))


@pytest.mark.parametrize("precision", ["fp32", "nf4"])
def test_streaming(precision, tmp_path):
    check_streamed(tiny.save(tmp_path, "gemma2", initializer_range=0.05), precision)


def test_a_cache_in_ram():
    engine = tiny.engine(tiny.network().cuda())
    engine.decoder.limits = Limits(400, 900, spill=True)
    assert_like_generate(engine, PROMPTS[:8], engine.answer(PROMPTS[:8]))


def test_recovers_from_real_out_of_memory():
    engine = tiny.engine(tiny.network().cuda())
    too_many = torch.cuda.mem_get_info()[1] // 512  # a slot takes 1,024 bytes
    torch.cuda.set_per_process_memory_fraction(0.02)
    try:
        sequences = Decoder(engine.anatomy, Limits(8192, too_many)).decode(engine.chat_format.sequences(PROMPTS[:4]))
        assert_like_generate(engine, PROMPTS[:4], sequences)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.mark.parametrize("precision", ["bf16", "nf4"])
def test_the_whole_suite(suite, precision):
    del suite.environment["CUDA_VISIBLE_DEVICES"]
    folder = tiny.save(suite.folder / "tiny", "gemma2", initializer_range=0.1)
    outcome = suite(f"--models={folder}", f"--precision={precision}", "--size=2", "-n", "2", claims=["claims/"])
    assert outcome.status == 0
    assert outcome.loads == 1
    assert "error" not in {row["verdict"] for row in outcome.rows.values()}
    assert outcome.results["run"]["models"][str(folder)]["manifests"][0]["device"] == torch.cuda.get_device_name()
