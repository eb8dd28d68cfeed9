"""Captured states, the lens and the block split, against plain hooks on per-prompt forward passes."""

import re
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from test_loading import loaded
from tiny import PROMPTS
from torch.overrides import TorchFunctionMode

from listcount.architectures import NO_SUM
from listcount.edits import Edit
from listcount.engine import capture, check, drafter
from listcount.engine.decode import Decoder
from listcount.engine.memory import Limits
from listcount.engine.sequence import Sequence
from listcount.experiments import readout, residuals
from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS, with_needs
from listcount.protocol.padding import padded


@torch.no_grad()
def plain(network, tokens):
    """Each block's output [layer, hidden] and the logits, at the last token."""
    outputs = []
    hooks = [
        layer.register_forward_hook(lambda m, i, out: outputs.append(out[0, -1])) for layer in network.model.layers
    ]
    logits = network(torch.tensor([tokens], device=network.device)).logits[0, -1]
    for hook in hooks:
        hook.remove()
    return torch.stack(outputs).cpu(), logits.cpu()


def close(ours, theirs):
    torch.testing.assert_close(torch.as_tensor(ours), torch.as_tensor(theirs), rtol=1e-3, atol=2e-3, check_dtype=False)


@pytest.fixture(scope="module", params=tiny.ARCHITECTURES)
def engine(request):
    network = tiny.network(request.param)
    with torch.no_grad():
        network.model.norm.weight += torch.randn(64) / 3  # so that ignoring the gain would show
    return tiny.terse(network)


def test_residuals_come_from_the_answering_pass(engine, monkeypatch):
    monkeypatch.setattr(drafter, "CONFIDENCE", 0)  # drafts put other positions in the same pass
    sequences = list(
        Decoder(engine.anatomy, Limits(100, 500)).decode(engine.chat_format.sequences(PROMPTS[:12]), ("residual",))
    )
    tiny.assert_like_generate(engine, PROMPTS[:12], sequences)
    for sequence in sequences:
        close(engine.residuals(sequence), plain(engine.network, sequence.prompt)[0])


def test_writes_add_up_and_the_last_lens_is_the_logits(engine):
    for sequence in engine.look(engine.chat_format.encode(PROMPTS[:3])):
        residual, attention, mlp = sequence.states
        embedded = engine.network.model.embed_tokens(torch.tensor(sequence.prompt[-1:])).detach()
        close(embedded + (attention + mlp).cumsum(0), residual)
        logits = plain(engine.network, sequence.prompt)[1]
        close(np.log(engine.chances([copy(sequence)], [list(range(400))])[0]), logits.log_softmax(0)[:400])

        [trace] = engine.traces([sequence], [[20, 21]])
        close(np.log([trace["right"][-1], trace["wrong"][-1]]), logits.log_softmax(0)[[20, 21]])
        # With the embedding's share, the shifts sum to the difference of the logits before any cap.
        sequence.states = torch.stack([residual, embedded.expand_as(mlp), mlp])
        total = sum(trace["attention"]) + sum(trace["mlp"]) + engine.traces([sequence], [[20, 21]])[0]["attention"][0]
        uncapped = engine.network.lm_head(engine.network.model.norm(residual[-1])).detach()
        close(total, uncapped[21] - uncapped[20])


def test_the_check_at_load_catches_a_wrong_site(monkeypatch):
    find = check.find_anatomy

    def before_the_post_norm(*arguments):
        block = (anatomy := find(*arguments)).blocks[2]
        block.writes[-1] = replace(block.writes[-1], module=block.module.mlp)
        return anatomy

    monkeypatch.setattr(check, "find_anatomy", before_the_post_norm)
    assert tiny.engine(tiny.network("olmo2")).lacks == {"writes": NO_SUM}


def test_a_reasoning_model_is_read_before_its_final_integer():
    engine = tiny.reasoner()
    sequences = list(engine.run(engine.chat_format.sequences(PROMPTS), ("residual",)))
    answered = [sequence for sequence in sequences if sequence.answer is not None]
    assert 3 < len(answered) < len(sequences)
    assert any(letter.isdigit() for sequence in answered for letter in sequence.text.partition("</think>")[0])
    for sequence in answered:
        before = engine.chat_format.decode(sequence.tokens[: sequence.position])
        assert not any(letter.isdigit() for letter in before.split("</think>", 1)[1])
        assert engine.chat_format.decode(sequence.tokens[sequence.position :])[0].isdigit()
        close(
            engine.residuals(sequence), plain(engine.network, sequence.prompt + sequence.tokens[: sequence.position])[0]
        )
    assert all(sequence.states is None for sequence in sequences if sequence.answer_at is None)


@pytest.mark.parametrize("build", [tiny.reasoner, lambda: tiny.engine(tiny.network("gemma2").bfloat16())])
def test_every_recipe_runs_and_reads(build, tmp_path):
    study = Study((engine := build()).chat_format.protocol, 1)
    model_store = tiny.compute(engine, tmp_path, study, EXPERIMENTS)
    assert not [name for name, experiment in EXPERIMENTS.items() if experiment.pending(model_store, study)]
    found = {name: experiment.read(model_store, study) for name, experiment in EXPERIMENTS.items()}
    assert all(isinstance(array, np.memmap) for array in found["residuals"].arrays.values())
    assert found["probes"].scores.shape == (5, 4, len(found["residuals"].lists))
    assert not np.allclose(found["residuals"].layer(-1), found["untrained_residuals"].layer(-1), atol=0.1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_stored_residuals_are_exact_and_damage_is_recomputed(dtype, tmp_path):
    engine, study = tiny.engine(tiny.network().to(dtype)), Study(tiny.PROTOCOL, 1)
    model_store = tiny.compute(engine, tmp_path, study, ["residuals"])
    sequences = sorted(
        engine.run(engine.chat_format.sequences([prompt.text for prompt in study.probe_set]), ("residual",)),
        key=lambda t: t.index,
    )
    assert np.array_equal(
        residuals.ProbeSet().read(model_store, study).layer(2),
        [sequence.states[0, 2].double().numpy() for sequence in sequences],
    )

    array = next(tmp_path.glob("*/arrays/*.npy"))
    array.write_bytes(array.read_bytes()[:-1] + b"x")
    assert EXPERIMENTS["residuals"].pending(tiny.compute(engine, tmp_path, study, []), study)
    assert not EXPERIMENTS["residuals"].pending(tiny.compute(engine, tmp_path, study, ["residuals"]), study)


@pytest.mark.parametrize(("said", "context", "right", "wrong"), [("12.", "1", "1", "2"), ("So 9.", "So ", "1", "9")])
def test_the_trace_is_read_where_the_answer_goes_wrong(said, context, right, wrong, tmp_path):
    engine, study = tiny.engine(), Study(tiny.PROTOCOL, 1)
    model_store, words = tiny.compute(engine, tmp_path, study, []), engine.chat_format.tokenizer
    sequence = engine.chat_format.sequences(PROMPTS[:1])[0]
    for token in words.encode(said, add_special_tokens=False):
        sequence.push(token)
    failure = {
        "prompt": PROMPTS[0],
        "tokens": sequence.tokens,
        "answer_at": sequence.answer_at,
        "length": 11,
        "key": "k",
    }
    readout.Tracing().compute(engine, model_store, study, [failure], lambda: None)
    readout.Forcing().compute(engine, model_store, study, [failure], lambda: None)

    def chances(context, digits):
        logits = plain(engine.network, sequence.prompt + words.encode(context, add_special_tokens=False))[1]
        return logits.log_softmax(0)[words.convert_tokens_to_ids(digits)]

    trace = readout.results(model_store, "traces")["k"]
    close(np.log([trace["right"][-1], trace["wrong"][-1]]), chances(context, [right, wrong]))
    close(np.log(readout.results(model_store, "forced")["k"]), chances(context.removesuffix("1") + "1", ["1", "2"]))


def test_the_deciding_digit_is_read_where_it_is_predicted(tmp_path):
    engine, study = tiny.engine(), Study(tiny.PROTOCOL, 2)
    store = tiny.compute(engine, tmp_path, study, ["residuals", "deciding_residuals"])
    states, records = EXPERIMENTS["deciding_residuals"].read(store, study).layer(-1), store.by_prompt("residuals")
    answered = [(state, records[prompt.text]) for state, prompt in zip(states, study.probe_set, strict=True)]
    answered = [(state, record) for state, record in answered if record["answer"]]
    assert any(record["answer"] >= 10 for _, record in answered)
    for state, record in answered:
        digits = re.match(r"\d+", engine.chat_format.decode(record["tokens"][record["answer_at"] :]))[0]
        before = record["tokens"][: record["answer_at"] + len(digits) - 1]
        close(state, plain(engine.network, engine.chat_format.encode([record["prompt"]])[0] + before)[0][-1])


def test_whole_number_tokens_have_no_forced_digit(tmp_path):
    words = tiny.tokenizer()
    words.add_tokens(["11", "12"])
    engine, study = tiny.engine(words=words), Study(tiny.PROTOCOL, 1)
    model_store = tiny.compute(engine, tmp_path, study, [])
    record = {
        "prompt": PROMPTS[0],
        "tokens": words.convert_tokens_to_ids(["12", "."]),
        "answer_at": 0,
        "length": 11,
        "key": "k",
    }
    readout.Forcing().compute(engine, model_store, study, [record], lambda: None)
    readout.Tracing().compute(engine, model_store, study, [record], lambda: None)
    assert readout.results(model_store, "forced") == {"k": None}
    assert readout.results(model_store, "traces")["k"]


@pytest.mark.parametrize("how", ["whole", "offloaded", "nf4"])
@pytest.mark.parametrize("kind", ["qwen2", "gemma2"])
def test_nothing_of_the_weights_survives_forgetting(kind, how, tmp_path):
    def reinitialized(seed):
        folder = tmp_path / str(seed)
        network = tiny.network(kind, seed, initializer_range=0.05, head_dim=16)  # nf4 kernels want widths of 32
        for weight in network.parameters():
            weight.data += torch.randn_like(weight) / 50  # as training would, to norms and biases too
        network.save_pretrained(folder)
        tiny.tokenizer().save_pretrained(folder)
        places = {"model.embed_tokens": "cpu", "model.rotary_emb": "cpu", "model.norm": "cpu", "lm_head": "cpu"}
        places = places | {"model.layers": "disk"} if how == "offloaded" else None
        engine = loaded(folder, "nf4" if how == "nf4" else "fp32", device_map=places)
        engine.reinitialize(seed=0)
        return next(engine.look([engine.sample])).states

    first, second = reinitialized(1), reinitialized(2)
    assert first.isfinite().all()
    assert torch.equal(first, second)


def test_padded_lists_hide_the_count_from_the_token_count():
    chat_format, prompts = tiny.engine().chat_format, Study(tiny.PROTOCOL, 10).probe_set
    lists = padded(tiny.PROTOCOL, prompts, chat_format.count_tokens)
    lengths = [len(prompt.items.split()) for prompt in lists]
    assert lengths == [prompt.length for prompt in prompts]
    plain_r, padded_r = (
        np.corrcoef(lengths, [chat_format.count_tokens(f" {prompt.items}") for prompt in some])[0, 1]
        for some in (prompts, lists)
    )
    assert plain_r > 0.9
    assert abs(padded_r) < 0.15


def test_recipes_come_after_what_they_need():
    assert with_needs(["scale_sweep", "expect"]) == ["residuals", "generations", "lever", "scale_sweep"]
    for at, experiment in enumerate(EXPERIMENTS.values()):
        assert set(experiment.needs) <= set(list(EXPERIMENTS)[:at])


def test_the_weights_are_destroyed_last(tmp_path):
    study, trained = Study(tiny.PROTOCOL, 1), tiny.engine()
    store = tiny.compute(tiny.engine(), tmp_path, study, ["residuals", "untrained_residuals", "digits"])
    digits = [trained.chat_format.spell(digit)[0] for digit in range(10)]
    close(readout.results(store, "digits")["cosines"], trained.cosines(digits))


class Transfers(TorchFunctionMode):
    """Counts the calls that would make a GPU wait for the host."""

    count = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.count += func.__name__ in ("cpu", "to", "item", "tolist", "__bool__", "__int__", "__float__")
        return func(*args, **(kwargs or {}))


def test_a_pass_and_a_lens_wait_on_the_host_no_more_for_more_rows():
    engine, counts = tiny.engine(), []
    for rows in (2, 30):
        sequences = [
            Sequence(engine.chat_format, at, [5 + at, 9, 9], one_token=True, edit=Edit(2, -0.5)) for at in range(rows)
        ]
        with Transfers() as transfers:
            engine.traces(list(engine.run(sequences, capture.STREAMS)), [[20, 21]] * rows)
        counts.append(transfers.count)
    assert 0 < counts[0] == counts[1]
