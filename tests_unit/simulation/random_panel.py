"""Panels drawn at random from all that agrees with the paper's figures.

A figure that the paper prints is met. A range is drawn from evenly. What it leaves open is drawn widely, and drawn
again until the model is as the paper describes. Nothing here knows the thresholds.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from listcount.protocol.schema import PARAPHRASES
from simulation.traits import LARGEST, LONGEST, Traits, curve, slips

STEEPEST = 0.06  # the most that accuracy falls with each item, from length 10 on
LENGTH, ANSWER = np.ogrid[: LONGEST + 1, : LARGEST + 1]
CLIFF = (LENGTH > 10) & (LENGTH % 2 == 1)
NEAR_EVEN, NEIGHBOUR = np.isin(abs(ANSWER - LENGTH), (1, 3)), abs(ANSWER - LENGTH) == 1


def declining(gap, slope, centre=0.5, start=1.0):
    """Accuracy by length. The decline is part of the gap, as it is in any measured one."""
    long = np.arange(10, LONGEST + 1)
    tail = centre - slope * (long - 12.5) + (gap - slope) * (0.5 - long % 2)
    return np.r_[[start] * 3, np.linspace(start, centre + 2.5 * slope, 8)[:-1], tail]


def gap_of(accuracy):
    return accuracy[10::2].mean() - accuracy[11::2].mean()


def share(accuracy, wrongs, counted, among=True):
    """The true share of wrong answers [length, answer] that are `counted`."""
    mass = (1 - accuracy[:, None]) * wrongs * (LENGTH >= 3) * among
    return (mass * counted).sum() / mass.sum()


def tracking(accuracy, wrongs):
    masses = [share(accuracy, wrongs, abs(ANSWER - length) == 1) for length in range(3, LONGEST + 1)]
    return np.corrcoef(masses, accuracy[3:])[0, 1]


def pooled(traits):
    return (traits.words + traits.strings + 3 * traits.others) / 5


def until(make, agrees):
    for _ in range(100_000):
        if (found := make()) is not None and agrees(found):
            return found
    raise AssertionError("no draw agrees with the paper")


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng([seed, 15])
        self.between = self.random.uniform

    def accuracy(self, gap, slope=None):
        def make():
            steep = self.between(0, STEEPEST) if slope is None else slope
            return declining(gap, steep, self.between(0.05, 0.95), self.between(0.7, 1))

        return until(make, lambda found: 0 <= found.min() <= found.max() <= 1)

    def slips(self, **weights):
        return slips(**dict(zip(weights, self.random.dirichlet(list(weights.values())), strict=True)))

    def lattice(self, pooled_gap, words=None):
        """Common words at 0.30 to 0.89, random strings 0.07 to 0.24 above them, and the rest making up the gap."""
        slope = self.between(0, STEEPEST)

        def make():
            own = words() if words else self.accuracy(pooled_gap + self.between(-0.05, 0.05), slope)
            lift = self.between(0.07, 0.24) / (1 - own[3:].mean())
            if not 0.30 <= own[3:].mean() <= 0.89 or lift > 1:
                return None
            strings = own + lift * (1 - own)
            return own, strings, self.accuracy((5 * pooled_gap - gap_of(own) - gap_of(strings)) / 3, slope)

        return dict(zip(("words", "strings", "others"), until(make, bool), strict=True))

    def piled(self, accuracy, diffuse, pile, counted, target):
        """The mixture of two kinds of wrong answers in which `counted` has that share; None if there is none."""

        def miss(weight):
            return share(accuracy, (1 - weight) * diffuse + weight * pile, counted) - target

        weight = brentq(miss, 0, 1, xtol=1e-3) if miss(0) * miss(1) < 0 else None
        return None if weight is None else (1 - weight) * diffuse + weight * pile

    def odd_to_even(self, accuracy, even_mass=None):
        """Most wrong answers at the cliff are nearby even integers."""

        def make():
            diffuse = self.slips(down=3, up=3, two_off=1, three_off=1, low=0.5)
            modes = slips(dict(zip((8, 12, 14), self.random.dirichlet([1, 2, 1]), strict=True)))
            return (
                self.piled(accuracy, diffuse, modes, np.isin(ANSWER, (8, 12, 14)), even_mass) if even_mass else diffuse
            )

        return until(make, lambda wrongs: share(accuracy, wrongs, NEAR_EVEN, CLIFF) >= 0.5)

    def under(self, low):
        return low * self.slips(down=1, low=1) + (1 - low) * slips(up=1)

    def probed(self, traits, emitted, overall=None):
        """Probes at 0.92 to 0.98, and 0.85 to 0.96 on wrongs, with errors as good as independent of the model's."""
        wrong = 1 - traits.words[3:].mean()

        def make():
            on_wrongs, both = self.between(0.85, 0.96), overall or self.between(0.92, 0.98)
            return (both - wrong * on_wrongs) / (1 - wrong), on_wrongs

        right, on_wrongs = until(make, lambda p: p[0] <= 1 and abs(p[0] - p[1]) * wrong * (1 - wrong) <= 0.02)
        controls = {"interpolates": self.between(0.6, 1), "extrapolates": self.between(0, 0.3)}
        controls |= {"untrained": self.between(0.3, 0.8), "padded": self.between(0.3, 0.8)}
        return replace(traits, probe=right, probe_on_wrongs=on_wrongs, emitted=self.between(*emitted), **controls)

    def asks(self, low, high):
        return {ask: self.accuracy(self.between(low, high), self.between(0, 0.02)) for ask in PARAPHRASES}

    def qwen_32b(self):
        def words():
            fall, slope = (3 * self.between(0.77, 0.88) - 0.95) / 2, self.between(0, 0.04)
            twelve = self.between(fall + 2 * slope, 1) if fall + 2 * slope < 1 else fall
            ends = np.clip([twelve, twelve - fall, twelve - 2 * slope, twelve - 2 * slope - fall], 0, 1)
            return np.r_[[1] * 3, self.between(0.5, 1, 7), 1, 0.05, ends]

        def make():
            lattice = self.lattice(self.between(0.24, 0.40), words)
            return Traits(**lattice, wrongs=self.odd_to_even(lattice["words"], 0.72))

        def agrees(traits):
            mixed = abs(share(pooled(traits), traits.wrongs, ANSWER < LENGTH) - 0.46) < 0.05
            accurate = abs(pooled(traits)[3:].mean() - 0.70) < 0.03  # 910 of its 1,300 answers are right
            return mixed and accurate and abs(tracking(pooled(traits), traits.wrongs) + 0.86) < 0.1

        items = self.between(0.65, 0.78)
        curves = self.asks(0.80, 0.92) | {"tool_arguments": self.accuracy(0.9, 0), "warehouse": curve(1, 0.13, 0)}
        curves |= {"multi_word": curve(0.05, items, 0.05, at_8=items), "enumerate_then_answer": self.ceiling()}
        inside = {"lens_peak": self.between(0.3, 0.7), "mlp_push": self.between(2, 6), "rival": self.between(-0.2, 0)}
        return replace(
            until(make, agrees),
            curves=curves,
            other_wrongs={"multi_word": slips({12: 0.85}, doubled=0.05, down=0.1)},
            penalty=True,
            steering_breaks=self.between(0.33, 0.65),
            **inside,
        )

    def ceiling(self):
        return curve(1, *[self.between(0.98, 1)] * 2)

    def olmo(self, favourite):
        """Its errors follow their neighbours' wrong mass at r = −0.59, which no steady decline does."""

        def make():
            levels = self.between(0, 0.7, 3).repeat(2) + self.between(-0.02, 0.02) * np.array([1, -1] * 3)
            words = np.r_[[1] * 3, np.sort(self.between(0, 1, 7))[::-1], levels.clip(0)]
            lift = self.between(0.07, 0.24) / (1 - words[3:].mean())
            pile = slips(under={favourite: 1}, down=1e-6)
            wrongs = self.piled(words, self.under(self.between(0.95, 0.99)), pile, favourite == ANSWER, 0.28)
            return None if wrongs is None else Traits(words, wrongs, words + lift * (1 - words), words)

        def agrees(traits):
            return traits.words[3:].mean() >= 0.3 and abs(tracking(pooled(traits), traits.wrongs) + 0.59) < 0.1

        def with_corpus():
            traits = until(make, agrees)
            return replace(traits, frequency=self.frequency(pooled(traits)), favourite=favourite)

        curves = {ask: curve(1, *[self.between(0, 0.15)] * 2) for ask in PARAPHRASES}
        return replace(
            until(with_corpus, lambda traits: traits.frequency),
            curves=curves | {"enumerate_then_answer": curve(1, 1, 0.97)},
        )

    def frequency(self, accuracy):
        """Log frequencies whose correlation with accuracy is 0.66, and −0.12 from 8 up; () if none is found."""
        long, noise = (row - row.mean() for row in (accuracy[8:], self.random.normal(size=8)))
        noise -= long * (noise @ long) / (long @ long)
        tail = -0.12 * long / np.linalg.norm(long) + 0.993 * noise / np.linalg.norm(noise)

        def at(rise):
            return 9 + np.r_[rise * np.linspace(1, 0.3, 5), tail]

        def miss(rise):
            return np.corrcoef(at(rise), accuracy[3:])[0, 1] - 0.66

        return tuple(at(brentq(miss, 0, 3))) if miss(0) < 0 < miss(3) else ()

    def olmo_stage(self, favourite, mass):
        def make():
            words = self.accuracy(self.between(-0.03, 0.03), self.between(0, 0.03))
            small = slips({5: 0.3, 6: 0.2, 4: 0.15}, low=self.between(0.1, 0.4))
            wrongs = self.piled(words, small, slips({favourite: 1}, low=1e-6), favourite == ANSWER, mass)
            return None if wrongs is None else Traits(words, wrongs)

        return until(make, lambda traits: 0.15 < traits.words[3:].mean() < 0.6)

    def panel(self):
        between, favourite = self.between, int(self.random.integers(8, 13))
        qwen_14b = self.lattice(between(0.24, 0.40), lambda: self.accuracy(0.53))
        gemma = self.lattice(0.25, lambda: self.accuracy(0.27))
        r1, llama, mistral = (self.lattice(gap) for gap in (between(0.24, 0.40), between(-0.3, -0.03), 0.28))
        bases = {"qwen_14b_base": self.accuracy(0.22), "qwen_32b_base": self.accuracy(0.47)}
        near = between(0.13, 0.63)
        gemma_asks = {"tool_arguments": self.accuracy(0.2), "warehouse": self.accuracy(0.23)}
        panel = {
            "qwen_32b": self.qwen_32b(),
            "qwen_14b": Traits(
                **qwen_14b,
                wrongs=self.odd_to_even(qwen_14b["words"], 0.65),
                curves=self.asks(0.38, 0.52),
                penalty=True,
                lever=0.25,
                steering=0.43,
                steering_breaks=between(0.43, 0.65),
            ),
            "qwen_72b": Traits(**self.lattice(0.10), wrongs=self.slips(two_off=6, low=3, down=1, up=1)),
            "gemma_27b": Traits(
                **gemma,
                wrongs=self.odd_to_even(gemma["words"]),
                curves=self.asks(0.27, 0.33) | gemma_asks | {"enumerate_then_answer": self.ceiling()},
                lever=0.055,
                steering=0.28,
                steering_breaks=0.65,
            ),
            "olmo_32b": self.olmo(favourite),
            "llama_70b": Traits(**llama, wrongs=self.under(between(0.95, 0.99))),
            "r1_distill": Traits(**r1, wrongs=self.odd_to_even(r1["words"])),
        }
        emitted = {
            "qwen_14b": (0.40, 0.55),
            "qwen_32b": (0.40, 0.55),
            "olmo_32b": (0.69, 0.76),
            "llama_70b": (0.69, 0.76),
        }
        for name, traits in panel.items():
            panel[name] = self.probed(traits, emitted.get(name, (0.40, 0.76)), 0.92 if name == "gemma_27b" else None)
        fixed = int(self.random.choice([11, 13]))
        return panel | {
            "gemma_9b": Traits(
                curve(0.8, 0.03, 0.03, **{f"at_{fixed}": 0.93}), slips({fixed: between(0.6, 0.9)}, down=0.2)
            ),
            "llama_8b": Traits(self.accuracy(between(-0.1, 0.1)), self.under(between(0.85, 0.99))),
            "mistral_24b": Traits(
                **mistral, wrongs=slips(down=0.2, up=0.17, three_off=near, two_off=0.63 - near), lever=0.28
            ),
            **{name: Traits(words, self.odd_to_even(words, 0.45)) for name, words in bases.items()},
            "olmo_32b_base": (base := self.olmo_stage(favourite, 0.07)),
            "olmo_32b_sft": replace(base, refuses=between(0.9, 1)),
            "olmo_32b_dpo": self.olmo_stage(favourite, 0.17),
        }
