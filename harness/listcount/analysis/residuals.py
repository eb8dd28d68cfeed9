"""Residuals at the answer position, read from disk a layer at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from listcount.analysis.estimates import Floats
from listcount.analysis.generations import Generations


@dataclass(frozen=True, eq=False)
class Residuals:
    answers: Generations
    arrays: dict[str, NDArray[Any]]  # memory-mapped, each [layer, row, hidden]
    places: list[tuple[Any, Any]]  # each list's array and row; None if its reasoning never reached an integer
    key: str  # changes if anything else here does

    def last_layer(self) -> "Residuals":
        arrays = {name: array[-1:] for name, array in self.arrays.items()}
        return Residuals(self.answers, arrays, self.places, f"{self.key} last")

    @cached_property
    def lists(self) -> Generations:
        """Those that have a residual, in the order of `layer`'s rows."""
        return self.answers.where(np.array([name is not None for name, _ in self.places]))

    @property
    def layers(self) -> int:
        return max((len(array) for array in self.arrays.values()), default=1)

    def layer(self, index: int) -> Floats:
        """The block's output [list, hidden], before any final norm."""
        rows = np.array([self.arrays[name][index, row] for name, row in self.places if name], ndmin=2)
        return as_float32(rows)[: len(self.lists)].astype(np.float64)


def as_float32(states: NDArray[Any]) -> NDArray[np.float32]:
    """bf16 is stored as its bits, which are the upper half of a float32's."""
    return (states.astype(np.uint32) << 16).view(np.float32) if states.dtype == np.uint16 else states.astype(np.float32)
