"""The packed path gives the answers of plain `generate`."""

import random

import pytest
import tiny
import torch
from tiny import PROMPTS, assert_like_generate

from listcount.engine import attention, decode, drafter, memory, plain
from listcount.engine.decode import Decoder
from listcount.engine.memory import Limits
from listcount.protocol.parsing import Reader
from listcount.protocol.schema import Enumeration

PATHS = [(None, False), ("forced", True), ("forced", False)]  # packed, hooked, and plain `generate`


@pytest.fixture(scope="module")
def mistral():
    engine = tiny.terse(tiny.network("mistral"))
    return engine, [tiny.generated(engine, prompt) for prompt in PROMPTS]


@pytest.fixture
def passes(monkeypatch):
    """The number of tokens in each pass."""
    sizes, forward = [], decode.forward

    def counting(network, packed):
        sizes.append(len(packed.tokens))
        return forward(network, packed)

    monkeypatch.setattr(decode, "forward", counting)
    return sizes


@pytest.mark.parametrize("kind", ["mistral", "gemma2"])
def test_the_attention_meant_for_a_gpu_gives_the_same_answers(kind, monkeypatch):
    monkeypatch.setattr(decode, "on_gpu", lambda network: True)
    engine = tiny.engine(tiny.network(kind))
    assert_like_generate(engine, PROMPTS[:12], engine.answer(PROMPTS[:12]))


@pytest.mark.parametrize("chat", [True, False])
@pytest.mark.parametrize("kind", tiny.ARCHITECTURES)
def test_same_answers_as_generate(kind, chat):
    engine = tiny.terse(tiny.network(kind), chat=chat)
    assert engine.fallback is None
    sequences = assert_like_generate(engine, PROMPTS, engine.answer(PROMPTS))
    assert any((sequence.answer or 0) >= 10 for sequence in sequences), "no answer was split over tokens"
    assert min(len(sequence.prompt) for sequence in sequences) > tiny.WINDOW


@pytest.mark.parametrize(
    "limits", [Limits(1, 1), Limits(40, 450), Limits(10_000, 10_000), Limits(400, 900, 2, 100, spill=True)]
)
def test_any_limits_give_the_same_answers(mistral, limits):
    engine, references = mistral
    sequences = (decoder := Decoder(engine.anatomy, limits)).decode(engine.chat_format.sequences(PROMPTS))
    first, scheduler = next(sequences), decoder.scheduler
    assert_like_generate(engine, PROMPTS, [first, *sequences], references)
    assert scheduler.cache.size - scheduler.cache.free == len(scheduler.previous[1]), "slots leaked"
    assert decoder.scheduler is None


def test_right_and_wrong_guesses_change_nothing(mistral, monkeypatch):
    engine, references = mistral
    draw = random.Random(0)

    def sometimes_right(self, tokens):
        known = [reference for reference in references if reference[: len(tokens)] == tokens]
        return [*draw.choice(known)[len(tokens) :][: draw.randrange(5)], draw.randrange(400)]

    monkeypatch.setattr(drafter.Drafter, "draft", sometimes_right)
    assert_like_generate(
        engine,
        PROMPTS,
        Decoder(engine.anatomy, Limits(200, 600)).decode(engine.chat_format.sequences(PROMPTS)),
        references,
    )


def test_a_learned_reply_takes_one_pass(mistral, passes, monkeypatch):
    engine, references = mistral
    at = max(range(len(PROMPTS)), key=lambda at: len(next(engine.answer([PROMPTS[at]])).tokens))
    reply = next(engine.answer([PROMPTS[at]])).tokens
    taught = drafter.Drafter()
    for _ in range(300):
        taught.learn(reply)
    monkeypatch.setattr(decode, "Drafter", lambda: taught)
    passes.clear()
    assert_like_generate(engine, [PROMPTS[at]], engine.answer([PROMPTS[at]]), [references[at]])
    assert len(reply) > 5
    assert len(passes) == 1


def test_a_loop_or_an_expected_reply_takes_few_passes(passes):
    network, [letter] = tiny.endless("qwen2"), tiny.tokenizer().encode("a", add_special_tokens=False)
    decoding = tiny.PROTOCOL.decoding.model_copy(update={"reasoning_budget": 120})
    engine = tiny.engine(network, decoding=decoding, reasoning=True)
    [sequence], reply = engine.chat_format.sequences(PROMPTS[:1]), tiny.generated(engine, PROMPTS[0], 120)
    sequence.expected = reply
    passes.clear()
    assert next(engine.run([sequence])).tokens == reply
    assert len(passes) < 12

    network.lm_head.register_forward_hook(lambda *call: call[-1] + 1e3 * (torch.arange(408) == letter))
    passes.clear()
    assert next(engine.answer(PROMPTS[:1])).tokens == [letter] * 120
    assert len(passes) < 12


def test_no_prefix_is_computed_twice_and_rows_stop_early(mistral, passes, monkeypatch):
    engine, references = mistral
    monkeypatch.setattr(drafter, "CONFIDENCE", 2)
    monkeypatch.setattr(drafter, "MATCHES", ())
    sequences = list(Decoder(engine.anatomy, Limits(100, 10_000)).decode(engine.chat_format.sequences(PROMPTS)))
    distinct = {tuple(sequence.prompt[: end + 1]) for sequence in sequences for end in range(len(sequence.prompt))}
    assert sum(passes) == len(distinct) + sum(len(sequence.tokens) - 1 for sequence in sequences)
    assert sum(len(sequence.tokens) for sequence in sequences) < sum(map(len, references))


def test_long_reasoning_in_a_small_cache():
    """Rows that outgrow the cache are set aside and resumed."""
    decoding = tiny.PROTOCOL.decoding.model_copy(update={"reasoning_budget": 150})
    engine = tiny.engine(tiny.endless("qwen2"), decoding=decoding, reasoning=True)
    prompts = PROMPTS[:6]
    sequences = Decoder(engine.anatomy, Limits(500, 1)).decode(engine.chat_format.sequences(prompts))
    sequences = assert_like_generate(
        engine, prompts, sequences, [tiny.generated(engine, prompt, 150) for prompt in prompts]
    )
    assert all(sequence.truncated and sequence.answer is None and len(sequence.tokens) == 150 for sequence in sequences)


def test_a_reply_that_outgrows_the_usual_budget_gets_room():
    engine, prompts = tiny.engine(tiny.endless("qwen2")), PROMPTS[:12]
    sequences = assert_like_generate(
        engine, prompts, Decoder(engine.anatomy, Limits(500, 1)).decode(engine.chat_format.sequences(prompts))
    )
    assert max(len(sequence.tokens) for sequence in sequences) > 8 * tiny.PROTOCOL.decoding.budget


def test_backs_off_when_memory_runs_out(mistral, monkeypatch):
    engine, references = mistral
    forward, calls = decode.forward, []

    def shrinking(network, packed):
        calls.append(len(packed.tokens))
        if len(calls) > 1 and len(packed.tokens) > 200:
            raise torch.OutOfMemoryError
        return forward(network, packed)

    monkeypatch.setattr(decode, "forward", shrinking)
    assert_like_generate(engine, PROMPTS, engine.answer(PROMPTS), references)
    assert calls[1] > 200


def test_gives_up_when_nothing_fits(mistral, monkeypatch):
    def never(network, packed):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(decode, "forward", never)
    with pytest.raises(torch.OutOfMemoryError):
        list(mistral[0].answer(PROMPTS[:2]))


def test_limits_follow_free_memory(mistral, monkeypatch):
    roomy = memory.fit_limits(mistral[0].anatomy, 200)
    monkeypatch.setattr(memory, "free_ram", lambda: 2**20)
    tight = memory.fit_limits(mistral[0].anatomy, 200)
    assert tight.tokens < roomy.tokens
    assert tight.slots < roomy.slots


@pytest.mark.parametrize(
    ("kind", "overrides", "why"),
    [
        ("mamba", {"state_size": 4}, "mamba architecture"),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}, "dynamic rotary"),
    ],
)
def test_other_models_take_the_hooked_path(kind, overrides, why):
    engine = tiny.engine(tiny.network(kind, **overrides))
    assert why in engine.fallback
    prompts = [*PROMPTS[:4], PROMPTS[0].replace("How", "Who"), PROMPTS[0]]
    assert_like_generate(engine, prompts, engine.answer(prompts))


def test_the_fallback_backs_off(mistral, monkeypatch):
    engine, references = mistral
    run = plain._run

    def two_at_most(network, batch):
        run(network, batch)
        if len(batch) > 2:
            raise torch.OutOfMemoryError

    monkeypatch.setattr(plain, "_run", two_at_most)
    prompts = PROMPTS[:1] * 7
    assert_like_generate(
        engine, prompts, plain.generate(engine.network, engine.chat_format.sequences(prompts)), references[:1] * 7
    )


@pytest.mark.parametrize(
    ("kind", "at", "instead"), [("mistral", 4, lambda row, head, query, key: key <= query), ("gemma2", 5, None)]
)
def test_the_check_at_load_catches_a_lost_window_or_soft_cap(kind, at, instead, monkeypatch):
    attend = attention.PackedBatch.attend
    monkeypatch.setattr(
        attention.PackedBatch, "attend", lambda self, *args: attend(self, *args[:at], instead, *args[at + 1 :])
    )
    assert "logits differ" in tiny.engine(tiny.network(kind)).fallback


@pytest.mark.parametrize(("fallback", "reuse"), PATHS)
def test_nan_logits_are_never_an_answer(fallback, reuse):
    engine = tiny.engine()
    engine.fallback, engine.reuse = fallback, reuse
    engine.network.model.norm.weight.data[0] = torch.nan
    with pytest.raises(FloatingPointError):
        list(engine.answer(PROMPTS[:2]))


def test_enumeration_reads_after_its_marker_and_never_a_cut_off_turn():
    engine, prompts = tiny.engine(tiny.endless("qwen2")), PROMPTS[:20]
    engine.chat_format.protocol = tiny.PROTOCOL.model_copy(update={"enumeration": Enumeration(marker="2", budget=36)})
    texts = [engine.chat_format.decode(tiny.generated(engine, prompt, 36)) for prompt in prompts]
    answers = [Reader(answer_marker="2").read(text, "cut").answer for text in texts]
    for engine.fallback, engine.reuse in PATHS:
        sequences = sorted(engine.answer(prompts, enumerating=True), key=lambda sequence: sequence.index)
        assert [sequence.answer for sequence in sequences] == answers
        assert {(it.truncated, it.answer is None) for it in sequences} == {(True, True), (False, False)}


def test_a_finished_row_makes_room_at_once(mistral, passes):
    list(Decoder(mistral[0].anatomy, Limits(100, 10_000)).decode(mistral[0].chat_format.sequences(PROMPTS)))
    full = [size >= 100 for size in passes]
    assert sum(full) > 10
    assert full == sorted(full, reverse=True), "a pass ran short while rows were waiting"
