"""How the count is read out of the residual: the lens, the block split and the digits."""

from dataclasses import dataclass

import numpy as np

from listcount.analysis.estimates import Estimate, Floats, exact, largest, mean
from listcount.errors import NotApplicable


@dataclass(frozen=True, eq=False)
class Traces:
    """At the token where a cliff failure goes wrong. Each array is [failure, layer]."""

    right: Floats  # the lens's probability for the right token
    wrong: Floats  # and for the one emitted
    attention: Floats  # how far the write moves the logits from right to wrong
    mlp: Floats
    late: range

    def overwritten(self) -> Estimate:
        """How far the right token's probability falls, from its peak in the second half of the network."""
        return largest(mean(self.right[:, at] - self.right[:, -1]) for at in self._inner_layers())

    def lead(self) -> Estimate:
        """How far the right token's probability is ever above the wrong one's, in the second half of the network."""
        return largest(mean(self.right[:, at] - self.wrong[:, at]) for at in self._inner_layers())

    def _inner_layers(self) -> range:
        layers = self.right.shape[1]
        return range((layers - 1) // 2, max(layers - 1, 1))

    def as_it_chose(self) -> "Traces":
        """With "wrong" standing, in each list, for whichever of the two tokens this network prefers in the end."""
        swap = (self.right[:, -1] > self.wrong[:, -1])[:, None]
        right, wrong = np.where(swap, self.wrong, self.right), np.where(swap, self.right, self.wrong)
        return Traces(
            right,
            wrong,
            np.where(swap, -self.attention, self.attention),
            np.where(swap, -self.mlp, self.mlp),
            self.late,
        )

    def late_push(self, writes: Floats) -> Estimate:
        return mean(writes[:, self.late].sum(1))


@dataclass(frozen=True, eq=False)
class ForcedDigit:
    """On lists of 11, after a forced "1": the probabilities of "1" and of "2"."""

    chances: Floats | None  # [list, digit]; None if the tokenizer does not split 11 and 12

    def chance(self, digit: int) -> Floats:
        if self.chances is None:
            raise NotApplicable('its tokenizer does not split "11" and "12" into digits.')
        return self.chances[:, digit - 1]


@dataclass(frozen=True, eq=False)
class Digits:
    """Cosines between the unembeddings of 0 to 9. Nothing is sampled, so the estimates are exact."""

    cosines: Floats | None

    def _pairs(self) -> dict[tuple[int, int], float]:
        if self.cosines is None:
            raise NotApplicable("its tokenizer does not give each digit a token.")
        return {(low, high): float(self.cosines[low, high]) for high in range(10) for low in range(high)}

    def cosine(self, low: int, high: int) -> Estimate:
        return exact(self._pairs()[low, high])

    def alignment(self, adjacent: bool) -> Estimate:
        chosen = [value for (low, high), value in self._pairs().items() if (high - low == 1) == adjacent]
        return exact(float(np.mean(chosen)), len(chosen))

    def lead(self, low: int, high: int) -> Estimate:
        """How far one pair's cosine is above that of every other."""
        pairs = self._pairs()
        return exact(pairs.pop((low, high)) - max(pairs.values()))
