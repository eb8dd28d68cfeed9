"""Confidence levels for a claim that is judged again and again, as its lists grow."""

import math
from functools import cache

import numpy as np
from scipy.special import ndtr

from listcount.analysis.estimates import Floats, z_score

GRID = np.linspace(0, 1, 121)


@cache
def per_look(level: float, sizes: tuple[int, ...]) -> list[float]:
    """A level for each look, such that a bound is crossed at any of them no more often than at a lone look.

    The early looks get the larger shares of the error, since what they decide saves the most lists.
    """
    if len(sizes) == 1:
        return [level]
    shares, low, high = (1 - level) * np.sqrt(np.divide(sizes[0], sizes)), 0.0, 1.0
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (low, middle) if _crossing(1 - middle * shares, sizes) > (1 - level) / 2 else (middle, high)
    return [1 - float(f"{error:.2g}") for error in low * shares]


def _crossing(levels: Floats, sizes: tuple[int, ...]) -> float:
    """The chance that the z-score of a growing sample with no effect is too high at some look."""
    middles, mass = np.zeros(1), np.ones(1)  # of the samples that have not crossed yet
    for level, kept in zip(levels, np.divide((0, *sizes[:-1]), sizes), strict=True):
        edges = -6 + (z_score(level) + 6) * GRID
        mass = mass @ np.diff(ndtr((edges - math.sqrt(kept) * middles[:, None]) / math.sqrt(1 - kept)))
        middles = (edges[1:] + edges[:-1]) / 2
    return float(1 - mass.sum())
