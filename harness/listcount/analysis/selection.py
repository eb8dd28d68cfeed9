"""Fix rates when the best of several settings is chosen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from listcount.analysis.estimates import Bools, Estimate, Floats, Ints, binomial, exact, largest, proportion

RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Fixes:
    """Whether each setting turned each failure into the whole right integer."""

    fixed: Bools  # [failure, setting]
    ids: Ints
    splits: int

    def rates(self) -> list[Estimate]:
        return [proportion(column, self.ids) for column in self.fixed.T]

    def best(self) -> Estimate:
        """The best setting's rate on all failures, which the choice flatters."""
        return largest(self.rates())

    @property
    def best_setting(self) -> int:
        return int(self.fixed.sum(0).argmax())

    def held_out(self) -> Estimate:
        """The mean over split halves of the rate on one half, of the setting that is best on the other.

        A bootstrap of the whole procedure gives its variance, choice included. The interval is that of
        a proportion with this variance, and is never narrower than if no choice had been made.
        """
        n = len(self.ids)
        if n < 2:
            return proportion(np.zeros(0, dtype=bool), self.ids[:0])
        rates, chosen = self._rounds
        value, variance = float(rates[0].mean()), float(rates[1:].mean(1).var())
        effective = min(n, value * (1 - value) / variance) if variance and 0 < value < 1 else n
        return binomial(self.fixed[:, chosen].mean(1), self.ids, value, effective)

    def split_spread(self) -> Estimate:
        """The standard deviation over the splits: the paper's ±."""
        return exact(float(self._rounds[0][0].std(ddof=1)) if len(self.ids) > 1 else np.nan, len(self.ids))

    def small_samples(self, size: int) -> Estimate:
        """The best setting's rate in samples of a few failures: its mean, and its spread as the interval."""
        if len(self.ids) < size:
            return exact(np.nan, 0)
        draw = np.random.default_rng(0)
        samples = self.fixed[[draw.choice(len(self.ids), size, replace=False) for _ in range(1000)]].mean(1).max(1)

        def spread(level: float) -> tuple[float, float]:
            low, high = np.quantile(samples, [(1 - level) / 2, (1 + level) / 2], method="nearest")
            return float(low), float(high)

        return Estimate(float(np.mean(samples)), size, spread)

    @cached_property
    def _rounds(self) -> tuple[Floats, list[int]]:
        """Held-out rates [sample, split] and each split's choice. Sample 0 is the data; the rest are resampled."""
        n, draw = len(self.ids), np.random.default_rng(0)
        # A resample weighs the failures. Copying them would put one failure in both halves.
        weights = np.vstack([np.ones(n), draw.exponential(size=(RESAMPLES, n))])
        rates, chosen = np.empty((len(weights), self.splits)), []
        for split in range(self.splits):
            train = draw.permutation(n) < n // 2
            choosing, scoring = (weights[:, half] @ self.fixed[half] for half in (train, ~train))
            choice = (choosing + draw.random(choosing.shape) * 1e-9).argmax(1)  # ties go at random
            rates[:, split] = scoring[np.arange(len(choice)), choice] / weights[:, ~train].sum(1)
            chosen.append(int(choice[0]))
        return rates, chosen
