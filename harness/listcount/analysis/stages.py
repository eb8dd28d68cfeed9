"""Measures that follow a model through its training, and back to its data."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from listcount.analysis.behaviour import accuracy, top_share, wrong_mass
from listcount.analysis.estimates import Estimate, correlation, exact, proportion, ratio, reaching
from listcount.analysis.generations import Generations
from listcount.analysis.modes import Modes


def favourites(answers: Generations, modes: Modes) -> list[int]:
    """The commonest wrong mid-range integer on the even-numbered lists; then those that could truly be commoner."""
    integers, half = modes.mid_integers, answers.where(answers.id % 2 == 0).wrongs
    chosen = max(integers, key=lambda integer: int((half.answer == integer).sum()))
    leads = {
        rival: wrong_mass(answers, [rival]) - wrong_mass(answers, [chosen]) for rival in integers if rival != chosen
    }
    return [chosen, *(rival for rival, lead in leads.items() if lead.interval(modes.rival)[1] > 0)]


def favourite_mass(stages: Sequence[Generations], modes: Modes) -> tuple[list[Estimate], list[Estimate]]:
    """Each stage's wrong mass on the last stage's favourite, and each rise from one stage to the next.

    The last stage is scored on the lists that did not choose it. A rise is ruled out only if it is for every rival.
    """
    *earlier, last = stages
    scored = (*earlier, last.where(last.id % 2 == 1))
    masses = [[wrong_mass(stage, [integer]) for stage in scored] for integer in favourites(last, modes)]
    rises = [[after - before for before, after in pairwise(its)] for its in masses]
    return masses[0], [reaching(*step) for step in zip(*rises, strict=True)]


def favourite_lead(answers: Generations, final: Generations, modes: Modes) -> Estimate:
    """By how much more of the wrong mass is on the final checkpoint's favourite than on any other integer."""
    [favourite, *_], wrongs = favourites(final, modes), answers.wrongs
    others = np.unique(wrongs.answer[wrongs.answer != favourite]).tolist() or [0]
    return wrong_mass(answers, [favourite]) - top_share(wrongs, among=others)


def frequency_tracking(answers: Generations, counts: Sequence[int], shortest: int = 0) -> Estimate:
    """The correlation over lengths between an integer's log frequency and the accuracy at that length."""
    cells = {length: cell for length, cell in answers.by_length().items() if length >= shortest}
    return correlation((exact(math.log1p(counts[length])) for length in cells), map(accuracy, cells.values()))


def neighbour_tracking(answers: Generations) -> Estimate:
    """The correlation over lengths between the wrong mass on a length's neighbours and the accuracy at it."""
    cells = answers.by_length()
    masses = [wrong_mass(answers, [length - 1, length + 1]) for length in cells]
    return correlation(masses, map(accuracy, cells.values()))


def overweight(answers: Generations, modes: Modes, chosen: Sequence[int], rejected: Sequence[int]) -> Estimate:
    """How much more of the chosen replies' mentions of the lattice's lengths go to the favourite integer; 0.1 is 10%.

    The interval covers every rival for favourite.
    """

    def share(integer: int, counts: Sequence[int]) -> Estimate:
        mentions = np.arange(sum(counts[length] for length in {*answers.by_length(), integer}))
        return proportion(mentions < counts[integer], mentions)

    first, *rivals = (
        ratio(share(candidate, chosen), share(candidate, rejected)) - 1 for candidate in favourites(answers, modes)
    )
    return -reaching(-reaching(first, *rivals), *(-rival for rival in rivals))
