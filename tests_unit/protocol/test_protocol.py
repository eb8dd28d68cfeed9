"""A user's own protocol and word pools."""

import re
import unicodedata

import planted
import pytest
from planted import PROTOCOL, ROOT

from listcount.errors import InputError
from listcount.protocol.loading import read_choices, read_pool, read_protocol
from listcount.protocol.prompts import multi_word_lists, word_lists

FIXTURES = ROOT / "fixtures"
WORDS = PROTOCOL.pools["multilingual_latin"]


def changed(folder, text):
    (folder / "mine.yaml").write_text(text, encoding="utf-8")
    return read_protocol(FIXTURES, folder / "mine.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        ("\r\n".join(WORDS) + "\r\n").encode("utf-8-sig"),
        ("\n\n" + " \n\n\t".join(WORDS)).encode(),
        "\r".join(WORDS).encode(),
        unicodedata.normalize("NFD", "\n".join(WORDS)).encode(),
    ],
    ids=["windows", "blank lines", "old mac", "decomposed"],
)
def test_a_pool_reads_the_same_however_it_was_saved(saved, tmp_path):
    (tmp_path / "words.txt").write_bytes(saved)
    assert read_pool(tmp_path / "words.txt") == WORDS


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["", "b2b", *WORDS], "line 2: 'b2b' holds a digit"),
        (["Twelve", *WORDS], "line 1: 'Twelve' is a number word"),
        (["cat", "", "Cat", *WORDS], "line 3: 'Cat' repeats line 1"),
        (["ice cream", *WORDS], "line 1: 'ice cream' holds a space"),
        (["cat,", *WORDS], "line 1: 'cat,' holds ','"),
        (WORDS[:14], "line 14: the pool ends with 14 items, and needs 15"),
    ],
    ids=lambda value: value[-14:] if isinstance(value, str) else "",
)
def test_a_bad_pool_is_refused_with_its_line(lines, message, tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(InputError, match=re.escape(message)):
        changed(tmp_path, "pools: {rare_words: words.txt}")


def test_a_pool_may_be_as_small_as_the_longest_list(tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(WORDS[:15]), encoding="utf-8")
    protocol = changed(tmp_path, "pools: {common_words: words.txt}")
    assert all(len({*prompt.items.split()}) == prompt.length for prompt in word_lists(protocol, 2))
    for prompt in multi_word_lists(protocol, 2):
        items = [item.split() for item in prompt.items.split(", ")]
        assert len({first for first, second in items if first != second}) == prompt.length


def test_only_what_differs_is_given_and_marked(tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(WORDS), encoding="utf-8")
    protocol = changed(tmp_path, 'seed: 0\npools: {rare_words: words.txt}\nasks: {warehouse: "Count {list} {now}"}')
    assert protocol.pools["rare_words"] == WORDS
    assert protocol.asks.default == PROTOCOL.asks.default
    marked = {choice.item: choice.changed for choice in read_choices(FIXTURES, protocol) if choice.changed}
    assert marked == {"Pools": ["pools.rare_words"], "Other asks": ["asks.warehouse"]}
    assert changed(tmp_path, "") == PROTOCOL
    pasted = PROTOCOL.asks.default.replace(" ", "\N{NO-BREAK SPACE}")
    assert changed(tmp_path, f'asks: {{default: "{pasted}"}}\ninterventions: {{positions: Answer}}') == PROTOCOL


def test_every_setting_belongs_to_a_choice():
    keys = {key for choice in read_choices(FIXTURES, PROTOCOL) for key in choice.keys}
    for name, value in PROTOCOL.model_dump().items():
        assert name in keys or {f"{name}.{inner}" for inner in value} <= keys


def test_the_second_pool_stays_disjoint_from_a_users_first(tmp_path):
    taken = PROTOCOL.second_pools["common_words"][:50]
    (tmp_path / "words.txt").write_text("\n".join([*WORDS, *map(str.upper, taken)]), encoding="utf-8")
    assert not {*changed(tmp_path, "pools: {common_words: words.txt}").second_pools["common_words"]} & {*taken}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sede: 1", "sede: unknown key. Did you mean seed?"),
        ("asks: {warehuose: 'x {list}'}", "Did you mean warehouse?"),
        ("asks: {default: Count}", "asks.default: an ask must hold {list} exactly once"),
        ("pools: {common: x.txt}", "Did you mean common_words?"),
        ("pools: {rare_words: none.txt}", "none.txt cannot be read"),
        ("pools: words.txt", "pools: expected a mapping"),
        ("- seed", "the file: expected a mapping"),
        ("lengths: [3, 4]", "lengths must include 10 to 15"),
        ("decoding: {budget: 1000000}", "decoding.budget"),
        ("decoding: {date: 2025-02-30}", "out of range"),
        ("interventions: {scale: 7}", "scales must include scale"),
        ("corpora: {preferences: {fields: [text]}}", "preferences two"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        changed(tmp_path, text)


def test_a_changed_protocol_is_marked_and_reuses_no_answer(suite):
    planted.store(suite.evidence, {"qwen_14b": planted.parity})
    mine = suite.folder / "mine.yaml"
    mine.write_text("probe: {alpha: 10}")
    outcome = suite("--no-compute", f"--protocol={mine}")
    assert outcome.status == 0
    assert outcome.results["run"]["protocol_changes"] == ["probe.alpha"]
    assert "Changed in this run: probe.alpha" in (suite.out / "report.html").read_text(encoding="utf-8")
    for text in ("asks: {default: 'Count: {list}'}", "decoding: {date: 2020-01-01}", "seed: 1"):
        mine.write_text(text)
        assert suite("--no-compute", f"--protocol={mine}").says_once("Every selected claim was skipped")
