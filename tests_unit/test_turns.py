"""Rendering a prompt, and when a turn stops."""

import pytest
import tiny

from listcount import Model
from listcount.engine.turn import Codec

THINKS = tiny.TEMPLATE + "<think>\n"


def codec(template=tiny.TEMPLATE, added=(), **model):
    words = tiny.tokenizer(template)
    words.add_tokens(list(added), special_tokens=True)
    return Codec(words, Model("tiny", **model), tiny.PROTOCOL, [1, 2])


def follow(codec, reply):
    turn = codec.turns(["?"])[0]
    for token in codec.tokenizer.encode(reply, add_special_tokens=False):
        if not turn.done:
            turn.push(token)
    return turn


@pytest.mark.parametrize(
    ("reply", "text", "answer"),
    [
        ("11</s>", "11", 11),
        ("11<end>9", "11", 11),
        ("It is 12. Or 13", "It is 12.", 12),
        ("<unused7>none</s>", "<unused7>none", None),
        ("１２。x", "１２。", 12),
    ],
)
def test_a_turn_stops_when_its_integer_is_complete(reply, text, answer):
    turn = follow(codec(), reply)
    assert (turn.text, turn.answer, turn.done, turn.truncated) == (text, answer, True, False)


def test_a_digit_at_the_end_of_the_budget_is_not_an_answer():
    turn = follow(codec(), "\n" * 31 + "22</s>")
    assert (turn.text[-1], turn.answer, turn.truncated) == ("2", None, True)


@pytest.mark.parametrize("added", [(), ("<think>", "</think>")])
def test_digits_in_reasoning_are_not_the_answer(added):
    turn = follow(codec(THINKS, added), "1, 2, 3, " * 30 + "</think> So 14. Or 15")
    assert (turn.answer, turn.text[-6:]) == (14, "So 14.")
    assert follow(codec(THINKS, added), "it is 14.</s>").answer is None


def test_a_model_may_open_its_own_reasoning():
    either = codec(added=("<think>", "</think>"))
    assert follow(either, "<think>" + "1, 2, " * 30 + "</think>7</s>").answer == 7
    assert follow(either, "7</s>").answer == 7
    assert len(follow(either, "\n" * 50).tokens) == 32


@pytest.mark.parametrize("chat", [True, False])
def test_one_bos(chat):
    assert codec(chat=chat).encode(["?"])[0].count(0) == 1


def test_a_base_model_gets_the_plain_prompt():
    assert codec(chat=False).render(["Ask"]) == codec(template=None).render(["Ask"]) == ["Ask\nAnswer:"]


def test_the_date_in_a_template_is_frozen():
    template = '{% set form = "%d %b %Y" %}{{ strftime_now(form) }} {{ messages[0].content }}'
    assert codec(template).render(["Ask"]) == ["30 Jan 2025 Ask"]
