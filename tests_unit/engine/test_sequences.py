"""Rendering a prompt, and when a sequence stops."""

import pytest
import tiny

from listcount import Model
from listcount.engine.chat_format import ChatFormat
from listcount.errors import InputError, Unavailable

THINKS = tiny.TEMPLATE + "<think>\n"


def chat_format(template=tiny.TEMPLATE, added=(), **model):
    words = tiny.tokenizer(template)
    words.add_tokens(list(added), special_tokens=True)
    return ChatFormat(words, Model("tiny", **model), tiny.PROTOCOL, [1, 2])


def follow(chat_format, reply):
    sequence = chat_format.sequences(["?"])[0]
    for token in chat_format.tokenizer.encode(reply, add_special_tokens=False):
        if not sequence.done:
            sequence.push(token)
    return sequence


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
    sequence = follow(chat_format(), reply)
    assert sequence.text == text
    assert sequence.answer == answer
    assert sequence.done
    assert not sequence.truncated


def test_a_digit_at_the_end_of_the_budget_is_not_an_answer():
    sequence = follow(chat_format(), "\n" * 31 + "22</s>")
    assert sequence.text[-1] == "2"
    assert sequence.answer is None
    assert sequence.truncated


@pytest.mark.parametrize("added", [(), ("<think>", "</think>")])
def test_digits_in_reasoning_are_not_the_answer(added):
    sequence = follow(chat_format(THINKS, added), "1, 2, 3, " * 30 + "</think> So 14. Or 15")
    assert sequence.answer == 14
    assert sequence.text[-6:] == "So 14."
    assert follow(chat_format(THINKS, added), "it is 14.</s>").answer is None


def test_a_model_may_open_its_own_reasoning():
    either = chat_format(added=("<think>", "</think>"))
    assert follow(either, "<think>" + "1, 2, " * 30 + "</think>7</s>").answer == 7
    assert follow(either, "7</s>").answer == 7
    assert len(follow(either, "\n" * 50).tokens) == 32


@pytest.mark.parametrize("chat", [True, False])
def test_one_bos(chat):
    assert chat_format(chat=chat).encode(["?"])[0].count(0) == 1


def test_a_base_model_gets_the_plain_prompt():
    assert chat_format(chat=False).render(["Ask"]) == chat_format(template=None).render(["Ask"]) == ["Ask\nAnswer:"]


def test_the_date_in_a_template_is_frozen():
    template = '{% set form = "%d %b %Y" %}{{ strftime_now(form) }} {{ messages[0].content }}'
    assert chat_format(template).render(["Ask"]) == ["30 Jan 2025 Ask"]


@pytest.mark.parametrize(
    ("template", "settings", "message"),
    [
        ("{{ enable_thinking }}", {"template_args": {"enable_thinkng": False}}, "no argument.*enable_thinking"),
        ("{{ messages[-1].content }}", {"system": "Be brief."}, "leaves out a system prompt"),
        ("{{ raise_exception('No system role') }}", {"system": "Be brief."}, "refuses system=.*No system role"),
        (None, {"system": "Be brief."}, "no chat template"),
    ],
)
def test_prompting_that_would_do_nothing_is_refused(template, settings, message):
    with pytest.raises(Unavailable, match=message):
        chat_format(template, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"template_args": "enable_thinking=False"},
        {"template_args": {"clock": object()}},
        {"template_args": {"add_generation_prompt": False}},
        {"system": ["Be brief."]},
        {"system": "Be brief.", "chat": False},
    ],
)
def test_a_wrong_setting_is_named(settings):
    with pytest.raises(InputError, match=f"{next(iter(settings))}="):
        Model("tiny", **settings)
