"""The pools and the lattice."""

import hashlib
import re
from pathlib import Path

from wordfreq import zipf_frequency

from listcount.protocol.loading import read_pool, read_protocol
from listcount.protocol.prompts import lattice, multi_word_lists, word_lists

FIXTURES = Path(__file__).parents[2] / "fixtures"
PROTOCOL = read_protocol(FIXTURES)


def test_the_second_pools_are_disjoint_as_shipped():
    for name, pool in PROTOCOL.second_pools.items():
        assert pool == read_pool(FIXTURES / "pools" / f"second_{name}.txt")
    assert min(zipf_frequency(word, "en") for word in PROTOCOL.second_pools["common_words"]) >= 4


def test_no_pool_holds_a_numeral():
    assert not [word for pool in PROTOCOL.pools.values() for word in pool if any(map(str.isnumeric, word))]


def test_word_frequencies():
    zipf = {name: [zipf_frequency(word, "en") for word in pool] for name, pool in PROTOCOL.pools.items()}
    assert min(zipf["common_words"]) >= 4
    assert 1 <= min(zipf["rare_words"]) <= max(zipf["rare_words"]) < 3
    assert max(zipf["random_strings"]) == 0


def test_the_papers_lattice():
    prompts = lattice(PROTOCOL, 20)
    assert len({prompt.text for prompt in prompts}) == 1300
    for prompt in prompts:
        items = re.fullmatch(
            r"How many items are inside the brackets\? Return only one integer\. Items: \[(.*)\]", prompt.text
        )[1]
        assert len(set(items.split(" "))) == len(items.split(" ")) == prompt.length
        assert set(items.split(" ")) <= set(PROTOCOL.pools[prompt.condition])


def test_the_lattice_is_the_same_everywhere():
    assert (
        hashlib.sha256("\n".join(p.text for p in lattice(PROTOCOL, 20)).encode()).hexdigest()[:16] == "e4b8471f9308db63"
    )


def test_a_larger_size_extends_a_smaller():
    assert [prompt for prompt in lattice(PROTOCOL, 7) if prompt.index < 4] == lattice(PROTOCOL, 4)


def test_every_ask_gets_the_lattices_lists():
    lists = [
        prompt.items for prompt in lattice(PROTOCOL, 3) if prompt.condition == "common_words" and prompt.length == 11
    ]
    for ask, wording in PROTOCOL.asks:
        assert [prompt.text for prompt in word_lists(PROTOCOL, 3, [11], ask)] == [
            wording.format(list=items) for items in lists
        ]
    assert "output the integer number of arguments you will pass" in PROTOCOL.asks.tool_arguments


def test_multi_word_items():
    prompts = multi_word_lists(PROTOCOL, 20)
    assert len(prompts) == 6 * 40
    assert all([len(item.split()) for item in prompt.items.split(", ")] == [2] * prompt.length for prompt in prompts)
