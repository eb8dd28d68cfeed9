"""Reading the count out of a reply, as text and from scripted checkpoints."""

import json

import pytest
import scripted
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from warm import warm_workers  # noqa: F401

from listcount import Model
from listcount.engine import load
from listcount.errors import InputError, Unavailable
from listcount.protocol.parsing import Reader, opening_marker

LIST = "1. apple\n2. pear\n3. fig\n"
ENUMERATION = Reader(answer_marker="Answer:")


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("12", 12),
        ("1", 1),
        ("1.", 1),
        ("There is 1 item in the brackets.", 1),
        ("There are **7** items, not 8.", 7),
        ("3\n\nThere are 4 items: 1. a", 3),
        (" 1\n\nHow many items are there? Answer: 5", 1),
        ("Sure! There are 9 items, 2 of which are fruit.", 9),
        ("twelve", None),
        ("9" * 5000, None),
        # Reasoning
        ("\n<think>1, 2</think>9", 9),
        ("1, 2, 3</think>\n\n11", 11),
        ("<think>1, 2", None),
        ("<think>4</think><think>5</think>6", 6),
        ("[THINK]Count: 1 apple[/THINK]9", 9),
        ("<|channel|>analysis<|message|>1 apple<|end|><|start|>assistant<|channel|>final<|message|>9", 9),
        ("<seed:think>7?</seed:think><answer>9</answer>", 9),
        ("<unused12>9", 9),
        ("<reflect>I see 7</reflect>9", None),
        ("I see 7 or so</reflect>9", None),
        ("[plan]7[/plan]9", None),
        # Counting aloud
        (f"{LIST}…\nTotal: 9", 9),
        (f"<think>5</think>{LIST}\\boxed{{9}}", 9),
        (f"Here are the items:\n{LIST}\nThere are **3** items inside the brackets.", 3),
        (f"{LIST}Total: 4", 4),
        (f"Answer:\n{LIST}\n9", 9),
        (f"{LIST}The list has 3 words.", 3),
        ("0: apple\n1: pear\n2: fig\nSo the answer is 3.", 3),
        ("apple (1), pear (2), fig (3). That makes 3.", 3),
        ("Count: 1 apple, 2 pear, 3 fig. So 3.", 3),
        ("Step 1: split the list.\nStep 2: count.\nResult: 12", 12),
        ("01. apple\n02. pear\nTotal: 9", 9),
        ("Thinking: I see 7 items, no.\nAnswer: 9", 9),
        ("I count 5 in one half and 4 in the other, so 9.", None),
        ("I think there are 7 items.", 7),
        ("1, 2, 3. I count 3.", 3),
        ("3 + 4 + 2 = 9", 9),
        ("Okay, the user wants 1 integer. I see 7 at first.\n\nFinal answer: 9", 9),
        ("Let me count. Maybe 7... no.\n9", 9),
        (LIST, None),
        ("1. apple\n…", None),
        ("1, 2, 3, 4", None),
        ("The shelf had 1 apple, 1 pear, 1 fig.", None),
        (f"{LIST}The answer is 3. Actually, there are 5 items.", None),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_whole_reply(reply, answer):
    assert Reader().read(reply).answer == answer


@pytest.mark.parametrize(
    ("reader", "reply", "progress", "answer"),
    [
        (Reader(), "1", "going", None),
        (Reader(), "7.", "going", 7),
        (Reader(), LIST, "cut", None),
        (Reader(), "Sure! There are 9 items: apple, pe", "cut", 9),
        (Reader(), "Sure! I see 7 so far and then", "cut", None),
        (Reader(opening="<think>"), "1, 2, 3", "ended", None),
        (Reader(opening="<reflect>"), "I see 7 or", "going", None),
        (Reader.of(True), "I see 7 or", "cut", None),
        (Reader.of(("<reflect>", "</reflect>")), "<reflect>I see 7</reflect>9", "ended", 9),
        (ENUMERATION, "1. a\n2. b\n**Answer:** 2", "ended", 2),
        (ENUMERATION, "1. a\n2. b\n**Answer**: 2", "ended", 2),
        (ENUMERATION, "Answer:\n1. a\n2. b\nFinal answer: there are 12.", "ended", 12),
        (ENUMERATION, "1. a\n2. b\n", "ended", None),
        (ENUMERATION, "1. a\nAnswer: 1", "going", None),
        (ENUMERATION, "Answer: 3</think>1. a\nAnswer: 10.", "ended", 10),
    ],
)
def test_other_readers_and_unfinished_replies(reader, reply, progress, answer):
    assert reader.read(reply, progress).answer == answer


@pytest.mark.parametrize(
    ("prompt", "opening"),
    [
        ("<｜Assistant｜><think>\n", "<think>"),
        ("AI:<reflect>", "<reflect>"),
        ("<|assistant|>\n", ""),
        ("a [/INST]", ""),
    ],
)
def test_a_template_may_open_the_reasoning(prompt, opening):
    assert opening_marker(prompt) == opening


PIECES = st.lists(st.sampled_from(["1", "2", "7", " ", ".", "\n", "*", "A:", "Total: ", "Sure. ", "<think>", "<r>"]))


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(PIECES, st.sampled_from([Reader(), Reader(answer_marker="A:")]))
def test_stopping_early_never_changes_the_answer(pieces, reader):
    early = [reader.read("".join(pieces[:end]), "going") for end in range(len(pieces))]
    assert {reading.answer for reading in early if reading.final} <= {reader.read("".join(pieces)).answer}


def test_scripted_checkpoints_are_read_rightly_or_not_judged(suite):
    folders = {name: str(scripted.named(suite.folder, name)) for name in scripted.REPLIES}
    outcome = suite(f"--models={','.join(folders.values())}", "--size=1", "-k", "test_under_counts")
    answers = {
        name: {line["answer"] for line in outcome.answers if line["model"] == at} for name, at in folders.items()
    }
    assert answers == {"channels": {9}, "brackets": {9}, "aloud": {9}, "unknown": {None}, "runs_on": {None}}
    assert "holds" not in outcome.verdicts.values()
    unknown = outcome.rows["under_counts", folders["unknown"]]
    assert unknown["verdict"] == "inconclusive"
    assert "'<reflect>I see 7 or so</reflect>9'" in unknown["reason"]
    assert 'reasoning=("<reflect>", "</reflect>")' in unknown["reason"]
    assert outcome.results["run"]["models"][folders["aloud"]]["counted_aloud"] == 1
    assert "counted or thought aloud in 100.0% of its replies" in outcome.output


def reply_of(*pieces, model=None, **options):
    network, tokenizer = scripted.build(pieces, **options)
    load.make_greedy(network)
    return next(tiny.engine(network, tokenizer, **model or {}).answer(tiny.PROMPTS[:1]))


def test_the_setting_that_the_message_gives_reads_the_reply():
    pieces, options = scripted.REPLIES["unknown"]
    assert reply_of(*pieces, model={"reasoning": ("<reflect>", "</reflect>")}, **options).answer == 9


def test_a_special_token_of_any_spelling_is_a_marker():
    sequence = reply_of("%%", "I see ", "7", " or so", "@@", "9", special=("%%", "@@"))
    assert sequence.reading.form == "unknown_markers"
    assert sequence.answer is None


def test_a_turn_ends_at_the_token_that_only_the_template_names():
    template = (
        "{% for m in messages %}{{ m.role }}: {{ m.content }}<eot>{% endfor %}{{ 'AI:' * add_generation_prompt }}"
    )
    sequence = reply_of("Twelve.", "<eot>", "Question ", "2", special=("<eot>",), template=template)
    assert sequence.text == "Twelve."


@pytest.mark.parametrize("markers", ["<think>", ("<a>",), ("<a>", "<a>"), ("", "</a>")])
def test_malformed_markers_are_refused(markers):
    with pytest.raises(InputError, match="two different markers"):
        Model("x", reasoning=markers)


def test_a_tokenizer_declared_as_another_class_keeps_its_spaces(tmp_path):
    settings = tiny.save(tmp_path) / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"tokenizer_class": "LlamaTokenizerFast"}))
    tokenizer = load.load(tmp_path, Model(tmp_path), "fp32")[1]
    assert tokenizer.encode(tiny.PROMPTS[0]) == tiny.tokenizer().encode(tiny.PROMPTS[0])


def test_a_tokenizer_that_runs_words_together_is_refused(tmp_path):
    file = tiny.save(tmp_path) / "tokenizer.json"
    squeeze = {"type": "Replace", "pattern": {"String": " "}, "content": ""}
    file.write_text(json.dumps(json.loads(file.read_text()) | {"normalizer": squeeze}))
    with pytest.raises(Unavailable, match="Howmanyitems"):
        load.load(tmp_path, Model(tmp_path), "fp32")


def test_a_count_that_runs_away_is_stopped():
    assert not Reader().read(", ".join(map(str, range(1, 51))), "going").final
    assert Reader().read(", ".join(map(str, range(1, 70))), "going").final
