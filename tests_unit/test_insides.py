"""Captured states, the lens and the block split, against plain hooks on per-prompt forward passes."""

from copy import copy

import numpy as np
import pytest
import tiny
import torch
from test_loading import loaded
from tiny import PROMPTS
from torch.overrides import TorchFunctionMode

from listcount.edits import Edit
from listcount.engine import check, guess, sites
from listcount.engine.decode import Decoder
from listcount.engine.memory import Limits
from listcount.engine.turn import Turn
from listcount.prompts.padding import padded
from listcount.recipes import readout, residuals
from listcount.recipes.book import RECIPES, with_needs
from listcount.recipes.recipe import Study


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
    return tiny.engine(network)


def test_residuals_come_from_the_answering_pass(engine, monkeypatch):
    monkeypatch.setattr(guess, "CONFIDENCE", 0)  # guesses put other positions in the same pass
    turns = list(Decoder(engine.network, engine.codec.turns(PROMPTS[:12]), Limits(100, 500), watch=("residual",)))
    tiny.assert_like_generate(engine, PROMPTS[:12], turns)
    for turn in turns:
        close(engine.residuals(turn), plain(engine.network, turn.prompt)[0])


def test_writes_add_up_and_the_last_lens_is_the_logits(engine):
    for turn in engine.look(engine.codec.encode(PROMPTS[:3])):
        residual, attention, mlp = turn.states
        embedded = engine.network.model.embed_tokens(torch.tensor(turn.prompt[-1:])).detach()
        close(embedded + (attention + mlp).cumsum(0), residual)
        logits = plain(engine.network, turn.prompt)[1]
        close(np.log(engine.chances([copy(turn)], [list(range(400))])[0]), logits.log_softmax(0)[:400])

        [trace] = engine.traces([turn], [[20, 21]])
        close(np.log([trace["right"][-1], trace["wrong"][-1]]), logits.log_softmax(0)[[20, 21]])
        # With the embedding's share, the shifts sum to the difference of the logits before any cap.
        turn.states = torch.stack([residual, embedded.expand_as(mlp), mlp])
        total = sum(trace["attention"]) + sum(trace["mlp"]) + engine.traces([turn], [[20, 21]])[0]["attention"][0]
        uncapped = engine.network.lm_head(engine.network.model.norm(residual[-1])).detach()
        close(total, uncapped[21] - uncapped[20])


def test_the_check_at_load_catches_a_wrong_site(monkeypatch):
    monkeypatch.setattr(sites, "has_post_norm", lambda layer: False)
    engine = tiny.engine(tiny.network("olmo2"))
    assert "layer writes differ" in check.check_fast_path(engine.network, engine.sample)


def test_a_reasoning_model_is_read_before_its_final_integer():
    engine = tiny.reasoner()
    turns = list(engine.run(engine.codec.turns(PROMPTS), ("residual",)))
    answered = [turn for turn in turns if turn.answer is not None]
    assert 3 < len(answered) < len(turns)
    assert any(letter.isdigit() for turn in answered for letter in turn.text.partition("</think>")[0])
    for turn in answered:
        before = engine.codec.decode(turn.tokens[: turn.position])
        assert not any(letter.isdigit() for letter in before.split("</think>", 1)[1])
        assert engine.codec.decode(turn.tokens[turn.position :])[0].isdigit()
        close(engine.residuals(turn), plain(engine.network, turn.prompt + turn.tokens[: turn.position])[0])
    assert all(turn.states is None for turn in turns if turn.answer_at is None)


@pytest.mark.parametrize("build", [tiny.reasoner, lambda: tiny.engine(tiny.network("gemma2").bfloat16())])
def test_every_recipe_runs_and_reads(build, tmp_path):
    study = Study((engine := build()).codec.protocol, 1)
    shelf = tiny.cook(engine, tmp_path, study, RECIPES)
    assert not [name for name, recipe in RECIPES.items() if recipe.todo(shelf, study)]
    found = {name: recipe.read(shelf, study) for name, recipe in RECIPES.items()}
    assert all(isinstance(array, np.memmap) for array in found["residuals"].arrays.values())
    assert found["probes"].scores.shape == (5, 4, len(found["residuals"].lists))
    assert not np.allclose(found["residuals"].layer(-1), found["untrained_residuals"].layer(-1), atol=0.1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_stored_residuals_are_exact_and_damage_is_recomputed(dtype, tmp_path):
    engine, study = tiny.engine(tiny.network().to(dtype)), Study(tiny.PROTOCOL, 1)
    shelf = tiny.cook(engine, tmp_path, study, ["residuals"])
    turns = sorted(
        engine.run(engine.codec.turns([one.text for one in study.probe_set]), ("residual",)), key=lambda t: t.index
    )
    assert np.array_equal(residuals.read(shelf, study).layer(2), [turn.states[0, 2].double().numpy() for turn in turns])

    array = next(tmp_path.glob("*/arrays/*.npy"))
    array.write_bytes(array.read_bytes()[:-1] + b"x")
    assert RECIPES["residuals"].todo(tiny.cook(engine, tmp_path, study, []), study)
    assert not RECIPES["residuals"].todo(tiny.cook(engine, tmp_path, study, ["residuals"]), study)


@pytest.mark.parametrize(("said", "context", "right", "wrong"), [("12.", "1", "1", "2"), ("So 9.", "So ", "1", "9")])
def test_the_trace_is_read_where_the_answer_goes_wrong(said, context, right, wrong, tmp_path):
    engine, study = tiny.engine(), Study(tiny.PROTOCOL, 1)
    shelf, words = tiny.cook(engine, tmp_path, study, []), engine.codec.tokenizer
    turn = engine.codec.turns(PROMPTS[:1])[0]
    for token in words.encode(said, add_special_tokens=False):
        turn.push(token)
    failure = {"prompt": PROMPTS[0], "tokens": turn.tokens, "answer_at": turn.answer_at, "length": 11, "key": "k"}
    readout.trace(engine, shelf, study, [failure], lambda: None)
    readout.force(engine, shelf, study, [failure], lambda: None)

    def chances(context, digits):
        logits = plain(engine.network, turn.prompt + words.encode(context, add_special_tokens=False))[1]
        return logits.log_softmax(0)[words.convert_tokens_to_ids(digits)]

    trace = readout.results(shelf, "traces")["k"]
    close(np.log([trace["right"][-1], trace["wrong"][-1]]), chances(context, [right, wrong]))
    close(np.log(readout.results(shelf, "forced")["k"]), chances(context.removesuffix("1") + "1", ["1", "2"]))


def test_whole_number_tokens_have_no_forced_digit(tmp_path):
    words = tiny.tokenizer()
    words.add_tokens(["11", "12"])
    engine, study = tiny.engine(words=words), Study(tiny.PROTOCOL, 1)
    shelf = tiny.cook(engine, tmp_path, study, [])
    one = {
        "prompt": PROMPTS[0],
        "tokens": words.convert_tokens_to_ids(["12", "."]),
        "answer_at": 0,
        "length": 11,
        "key": "k",
    }
    readout.force(engine, shelf, study, [one], lambda: None)
    readout.trace(engine, shelf, study, [one], lambda: None)
    assert readout.results(shelf, "forced") == {"k": None}
    assert readout.results(shelf, "traces")["k"]


@pytest.mark.parametrize("how", ["whole", "offloaded", "nf4"])
@pytest.mark.parametrize("kind", ["qwen2", "gemma2"])
def test_nothing_of_the_weights_survives_forgetting(kind, how, tmp_path):
    def after_forgetting(seed):
        folder = tmp_path / str(seed)
        network = tiny.network(kind, seed, initializer_range=0.05, head_dim=16)  # nf4 kernels want widths of 32
        for weight in network.parameters():
            weight.data += torch.randn_like(weight) / 50  # as training would, to norms and biases too
        network.save_pretrained(folder)
        tiny.tokenizer().save_pretrained(folder)
        places = {"model.embed_tokens": "cpu", "model.rotary_emb": "cpu", "model.norm": "cpu", "lm_head": "cpu"}
        places = places | {"model.layers": "disk"} if how == "offloaded" else None
        engine = loaded(folder, "nf4" if how == "nf4" else "fp32", device_map=places)
        engine.forget(seed=0)
        return next(engine.look([engine.sample])).states

    first, second = after_forgetting(1), after_forgetting(2)
    assert first.isfinite().all()
    assert torch.equal(first, second)


def test_padded_lists_hide_the_count_from_the_token_count():
    codec, prompts = tiny.engine().codec, Study(tiny.PROTOCOL, 10).probe_set
    lists = padded(tiny.PROTOCOL, prompts, codec.count_tokens)
    lengths = [len(one.items.split()) for one in lists]
    assert lengths == [one.length for one in prompts]
    plain_r, padded_r = (
        np.corrcoef(lengths, [codec.count_tokens(f" {one.items}") for one in some])[0, 1] for some in (prompts, lists)
    )
    assert plain_r > 0.9
    assert abs(padded_r) < 0.15


def test_recipes_come_after_what_they_need():
    assert with_needs(["scale_sweep", "expect"]) == ["residuals", "generations", "lever", "scale_sweep"]
    for at, recipe in enumerate(RECIPES.values()):
        assert set(recipe.needs) <= set(list(RECIPES)[:at])
    assert [name for name, recipe in RECIPES.items() if recipe.make][-1] == "untrained_residuals"


class Transfers(TorchFunctionMode):
    """Counts the calls that would make a GPU wait for the host."""

    count = 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        self.count += func.__name__ in ("cpu", "to", "item", "tolist", "__bool__", "__int__", "__float__")
        return func(*args, **(kwargs or {}))


def test_a_pass_and_a_lens_wait_on_the_host_no_more_for_more_rows():
    engine, counts = tiny.engine(), []
    for rows in (2, 30):
        turns = [Turn(engine.codec, at, [5 + at, 9, 9], one_token=True, edit=Edit(2, -0.5)) for at in range(rows)]
        with Transfers() as transfers:
            engine.traces(list(engine.run(turns, sites.STREAMS)), [[20, 21]] * rows)
        counts.append(transfers.count)
    assert 0 < counts[0] == counts[1]
