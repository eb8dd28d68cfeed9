"""Input-side controls"""

from listcount import claim
from listcount.analysis.behaviour import accuracy, chunk_counts, gap, token_ratio
from listcount.paper import CORE, PARITY


@claim(over=CORE, premises=["makes_errors"])
def test_random_strings_easier(generations, expect):
    """Random strings are counted more accurately than common words."""
    expect(advantage=accuracy(generations["random_strings"]) - accuracy(generations["common_words"]))


@claim(over=CORE)
def test_random_strings_token_load(generations, expect):
    """In the longest lists, a random string takes several times the tokens of a common word."""
    longest = generations.at(15)
    expect(ratio=token_ratio(longest["random_strings"], longest["common_words"]))


@claim(over=["qwen_32b"], optional=["filler", "brackets"])
def test_items_not_chunks(multi_word, filler, brackets, expect):
    """With an even number of two-word items, most answers count the items and few count the words."""
    even = multi_word.where(multi_word.length % 2 == 0)
    expect(
        items=accuracy(even),
        chunks=even.share(even.answer == chunk_counts(even)),
        filler_effect=accuracy(filler) - accuracy(brackets) if filler and brackets else {},
    )


@claim(over=["qwen_32b"], premises=["counts_even_items"])
def test_odd_chunks_fall_on_even(multi_word, expect):
    """With an odd number of two-word items, most answers are an even integer that is neither count."""
    odd, eleven = multi_word.where(multi_word.length % 2 == 1), multi_word.at(11)
    expect(
        neither=odd.share((odd.answer % 2 == 0) & (odd.answer != chunk_counts(odd))),
        twelve_for_eleven=eleven.share(eleven.answer == 12),
    )


@claim(over=CORE, premises=["makes_errors"], audits={"parity_drop": ["gap"], "random_strings_easier": ["advantage"]})
def test_audit_second_pool(second_pool, generations, case, modes, thresholds, expect):
    """On other words and strings, random strings are still easier, and a model with the parity drop keeps its gap."""
    words, classes = second_pool["common_words"], modes.classes(generations, thresholds.rules.confidence.holds)
    parity = case.subject in PARITY if case.subject in CORE else "parity" in classes
    expect(advantage=accuracy(second_pool["random_strings"]) - accuracy(words), gap=gap(words) if parity else {})
