"""Measures of intervened answers. Every comparison is with an unchanged rerun on the same path."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from listcount.analysis.estimates import Bools, Estimate, Ints, largest, proportion, smallest
from listcount.analysis.generations import Generations
from listcount.analysis.selection import Fixes
from listcount.edits import Site
from listcount.protocol.schema import ODD


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Whether each of some lists was answered rightly: unchanged, and under each setting."""

    lists: Generations
    before: Bools
    after: Bools  # [list, setting]

    def where(self, keep: Bools) -> Self:
        return type(self)(self.lists.where(keep), self.before[keep], self.after[keep])

    def fixes(self, splits: int) -> Fixes:
        failures = self.where(~self.before)
        return Fixes(failures.after, failures.lists.id, splits)

    def accuracy(self, setting: int | None = None) -> Estimate:
        return self.lists.share(self.before if setting is None else self.after[:, setting])


@dataclass(frozen=True, eq=False)
class Lever:
    """reverse_half at each late layer, on every odd-length failure."""

    layers: range
    sites: dict[Site, Fixes]
    sample: int
    lengths: Ints  # of the probe set's lists, by id

    def at_cliff(self) -> Estimate:
        """The held-out fix rate among the failures at lengths 11, 13 and 15."""
        fixes = self.sites["module"]
        cliff = np.isin(self.lengths[fixes.ids], ODD)
        return Fixes(fixes.fixed[cliff], fixes.ids[cliff], fixes.splits).held_out()

    def fix_rate(self, site: Site = "module") -> Estimate:
        return self.sites[site].held_out()

    def split_spread(self) -> Estimate:
        return self.sites["module"].split_spread()

    def small_samples(self) -> Estimate:
        return self.sites["module"].small_samples(self.sample)

    @property
    def best_layer(self) -> int:
        return self.layers[self.sites["module"].best_setting]


@dataclass(frozen=True, eq=False)
class ScaleGrid:
    """Every late layer and scale, on a few failures."""

    layers: range
    scales: list[float]
    nominee: float
    fixed: Bools  # [failure, layer, scale]
    ids: Ints

    def fix_rate(self, scale: float) -> Estimate:
        """The share of failures that this scale fixes at some layer."""
        return proportion(np.asarray(self.fixed[..., self.scales.index(scale)].any(1)), self.ids)

    def shortfall(self) -> Estimate:
        """How far the best other scale is ahead of the nominee."""
        return largest(self.fix_rate(s) - self.fix_rate(self.nominee) for s in self.scales if s != self.nominee)


@dataclass(frozen=True, eq=False)
class ScaleSweep:
    """Every scale at the best layer, on the whole lattice."""

    layer: int
    scales: list[float]
    nominee: float
    outcomes: Outcomes

    def parity(self, remainder: int) -> Outcomes:
        return self.outcomes.where(self.outcomes.lists.length % 2 == remainder)

    def _trades(self) -> list[Estimate]:
        even, odd = self.parity(0), self.parity(1)
        settings = range(len(self.scales))
        return [smallest([even.accuracy(s) - even.accuracy(), odd.accuracy() - odd.accuracy(s)]) for s in settings]

    def trade(self) -> Estimate:
        """At the scale where it is largest, the lesser of the gain on even lengths and the loss on odd ones."""
        return largest(self._trades())

    def at_best_trade(self, remainder: int) -> Estimate:
        return self.parity(remainder).accuracy(int(np.argmax([trade.value for trade in self._trades()])))

    def changed(self, to_right: bool) -> Estimate:
        """The share of all lists that the nominee fixes, or breaks."""
        before, after = self.outcomes.before, self.outcomes.after[:, self.scales.index(self.nominee)]
        return self.outcomes.lists.share((before != after) & (after == to_right))


@dataclass(frozen=True, eq=False)
class Steering:
    """Each layer and strength, on cliff failures and on right answers that get the same push."""

    fixes: Fixes
    controls: Outcomes

    def control_accuracy(self) -> Estimate:
        """At the setting that fixes most."""
        return self.controls.where(self.controls.before).accuracy(self.fixes.best_setting)

    def broken(self) -> Estimate:
        return -(self.control_accuracy() - 1)
