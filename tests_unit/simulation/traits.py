"""How a simulated model behaves. The defaults are our assumptions, for what the paper gives no figure."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

LONGEST, LARGEST = 15, 40  # length, and answer


def curve(short, even, odd, **cells):
    """Accuracy by length: below 10, and at even and odd lengths from 10. `at_11=` sets one length."""
    return np.array([cells.get(f"at_{n}", short if n < 10 else odd if n % 2 else even) for n in range(LONGEST + 1)])


def slips(at=None, under=None, **kinds):
    """[length, answer]: the chance of each wrong answer, from weights on kinds of slip and on fixed integers.

    Those in `under` are given only for longer lists.
    """
    length, answer = np.ogrid[: LONGEST + 1, : LARGEST + 1]
    off = answer - length
    places = {
        "down": off == -1,
        "up": off == 1,
        "two_off": abs(off) == 2,
        "three_off": abs(off) == 3,
        "low": (off < 0) & (answer > 0),
        "high": (off > 1) & (answer > 16),
        "doubled": answer == 2 * length,
    }
    weighted = [(places[kind], weight) for kind, weight in kinds.items()]
    weighted += [((answer == integer) & (off != 0), weight) for integer, weight in (at or {}).items()]
    weighted += [((answer == integer) & (off < 0), weight) for integer, weight in (under or {}).items()]
    table = sum(weight * where / where.sum(1, keepdims=True).clip(1) for where, weight in weighted)
    table = table + 1e-9 * (off == 20)  # for a length that leaves no other choice
    return table / table.sum(1, keepdims=True)


@dataclass(frozen=True)
class Traits:
    # Answers. A prompt set that has no curve of its own takes `words`, and likewise `wrongs`.
    words: np.ndarray
    wrongs: np.ndarray
    strings: np.ndarray | None = None
    others: np.ndarray | None = None  # the other three conditions
    curves: dict = field(default_factory=dict)  # by ask, or by the name of a prompt set
    other_wrongs: dict = field(default_factory=dict)
    refuses: float = 0.0
    string_tokens: float = 4.0
    penalty: bool = False  # whether it ships a repetition penalty
    rule: Callable | None = None  # (lengths, generator) -> texts, in place of all the above

    # Probes: the chance of a hit.
    probe: float = 0.96  # where the model is right
    probe_on_wrongs: float = 0.94
    emitted: float = 0.45
    interpolates: float = 1.0  # the share of hits that survive leaving their count out
    extrapolates: float = 0.0  # and training only on lower counts
    deciding: float = 0.0  # how much easier the emitted integer is to read at its last digit
    untrained: float = 0.6
    padded: float = 0.5

    # Read-out.
    forced_two: float = 0.885
    lens_peak: float = 0.4  # the right token's probability inside the network; it ends at 0.2
    lens_wrong: float = 0.0  # the wrong token's, as a multiple of that, besides its late rise
    control_share: float = 0.2  # of the lead and the push, on right answers and in an untrained network
    mlp_push: float = 3.0  # logits, over the late layers; attention's is 1
    digit_lead: float = 0.015

    # Interventions: the chance of fixing a failure, or of breaking a right answer.
    lever: float = 0.2  # at the best layer
    lever_at_write: float = 0.05  # if it has a post-norm
    lever_at_cliff: float | None = None  # if it differs from that at shorter lengths
    elsewhere: float = 0.1  # at other layers and settings, as a share of the best
    rival: float = -0.1  # how far the best other scale is ahead of reverse_half
    breaks: float = 0.2
    even_fixed: float = 0.45  # at the scale that trades odd lengths for even
    odd_broken: float = 0.11
    steering: float = 0.33
    steering_breaks: float = 0.33
    noise: float = 0.2  # a random vector's fix rate, as a share of the real one's

    # Corpora.
    frequency: tuple = ()  # log documents by length from 3
    favourite: int = 10  # the integer that chosen replies may overweight
    overweight: float = 0.0
