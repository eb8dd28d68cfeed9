"""Measures of a model's answers."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np

from listcount.analysis.estimates import Estimate, Ints, largest, mean, ratio, smallest
from listcount.analysis.generations import Generations
from listcount.errors import NotApplicable
from listcount.protocol.schema import EVEN, LONG, ODD


def accuracy(answers: Generations) -> Estimate:
    """A turn with no integer counts as wrong."""
    return answers.share(answers.right)


def gap(answers: Generations) -> Estimate:
    """Accuracy on even long lists, less that on odd ones."""
    return accuracy(answers.at(EVEN)) - accuracy(answers.at(ODD))


def rebound(answers: Generations) -> Estimate:
    """Accuracy at 12 and 14, less that at 11 and 13. A plain decline with length has a gap, but no rebound."""
    return accuracy(answers.at(EVEN[1:])) - accuracy(answers.at(ODD[:-1]))


def beyond_ceiling(answers: Generations) -> Estimate:
    """How much of a gap cannot be one step in accuracy, which is all that a fixed answer or min(L, 12) has.

    It is the mean fall from an even length to the next, without the largest; or an odd length's dip below both sides.
    """
    at = {length: accuracy(answers.at(length)) for length in LONG}
    falls = [at[even] - at[even + 1] for even in EVEN]
    two_falls = smallest((first + second) * 0.5 for first, second in combinations(falls, 2))
    return largest([two_falls, *(smallest([at[odd - 1] - at[odd], at[odd + 1] - at[odd]]) for odd in ODD[:-1])])


def beyond_decline(answers: Generations) -> Estimate:
    """The gap, less what a steady decline with length adds to it. Such a decline takes as much from the rebound."""
    ends = accuracy(answers.at(EVEN[0])) - accuracy(answers.at(ODD[-1]))
    return ends * (1 / 6) + rebound(answers) * (5 / 6)


def parity_margin(answers: Generations, near_evens: float) -> Estimate:
    """Positive if there is a gap whose mistakes are odd-to-even: the least of the four measures that say so."""
    lands = on_near_evens(answers.at(ODD)) - near_evens if len(answers.at(ODD).wrongs) else gap(answers)
    return smallest([gap(answers), lands, beyond_ceiling(answers), beyond_decline(answers)])


def no_count(answers: Generations) -> Estimate:
    """The share of replies that are text with no count. One that was only hard to read may hold one."""
    return answers.share(~answers.answered & (answers.form != "unknown_markers") & (answers.form != "refused"))


def too_low(answers: Generations) -> Estimate:
    """The share of wrong integers that are below the truth."""
    wrongs = answers.wrongs
    return wrongs.share(wrongs.answer < wrongs.length)


def too_high(answers: Generations) -> Estimate:
    wrongs = answers.wrongs
    return wrongs.share(wrongs.answer > wrongs.length)


def on_even_neighbours(answers: Generations) -> Estimate:
    """The share of wrong integers that are even and next to the truth."""
    wrongs = answers.wrongs
    return wrongs.share((abs(wrongs.answer - wrongs.length) == 1) & (wrongs.answer % 2 == 0))


def on_near_evens(answers: Generations) -> Estimate:
    """The share of wrong integers that are one of the two nearest even ones on either side of an odd truth."""
    wrongs = answers.wrongs
    return wrongs.share(np.isin(abs(wrongs.answer - wrongs.length), (1, 3)))


def wrong_mass(answers: Generations, integers: Iterable[int]) -> Estimate:
    """The share of wrong integers that are one of these."""
    wrongs = answers.wrongs
    return wrongs.share(np.isin(wrongs.answer, list(integers)))


def small_over_large(answers: Generations, below: int) -> Estimate:
    """The share of the commonest small wrong integer, less that of the commonest other."""
    wrongs = answers.wrongs
    others = np.unique(wrongs.answer[wrongs.answer >= below]).tolist() or [below]
    return top_share(wrongs, among=range(below)) - top_share(wrongs, among=others)


def chunk_counts(answers: Generations) -> Ints:
    """What a model that counted words, not items, would say."""
    return np.array([len(items.split()) for items in answers.items], dtype=int)


def neighbour_mass(answers: Generations) -> Estimate:
    """The share of wrong integers at odd long lengths that are next to the truth."""
    wrongs = answers.at(ODD).wrongs
    return wrongs.share(abs(wrongs.answer - wrongs.length) == 1)


def top_share(answers: Generations, among: Iterable[int] | None = None, few: int = 1) -> Estimate:
    """The share of integers taken by the `few` commonest, of those in `among` or of all."""
    given = answers.where(answers.answered)
    candidates = list(among or np.unique(given.answer).tolist() or [0])
    return largest(given.share(np.isin(given.answer, chosen)) for chosen in combinations(candidates, few))


def signed_error(answers: Generations) -> dict[int, Estimate]:
    """The mean of answer − truth at each length."""
    return {length: mean((cell.answer - length)[cell.answered]) for length, cell in answers.by_length().items()}


def token_ratio(first: Generations, second: Generations) -> Estimate:
    """How many times as many tokens an item takes in the first lists as in the second."""
    if not first.item_tokens.any():
        raise NotApplicable("it is served, so its tokenizer is out of reach.")
    return ratio(mean(first.item_tokens / first.length), mean(second.item_tokens / second.length))
