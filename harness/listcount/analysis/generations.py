"""One model's answers to a set of lists, as columns."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from listcount.analysis.estimates import Bools, Cell, Estimate, Floats, Ints, proportion
from listcount.protocol.prompts import Prompt


@dataclass(frozen=True, eq=False)
class Generations:
    id: Ints  # the list's place in its prompt set, the same for every model
    condition: NDArray[np.str_]
    length: Ints
    index: Ints  # its place in its cell, the same at every size
    answer: Floats  # nan when there is no integer, or the turn was cut off
    truncated: Bools
    form: NDArray[np.object_]  # see prompts.reading.Form
    item_tokens: Ints
    ask: NDArray[np.object_]
    items: NDArray[np.object_]
    prompt: NDArray[np.object_]
    text: NDArray[np.object_]
    per_cell: int = 1  # each condition and length has room for this many lists, with consecutive ids
    cells: dict[Cell, int] | None = None  # under --size=auto: those that these lists come from, and the size of each

    @classmethod
    def of(cls, prompts: list[Prompt], records: list[dict[str, Any]]) -> "Generations":
        index = np.array([prompt.index for prompt in prompts])
        in_cells, size = ((index == 0) | (np.diff(index, prepend=-1) == 1)).all(), int(index.max()) + 1
        return cls(
            (np.cumsum(index == 0) - 1) * size + index if in_cells else np.arange(len(prompts)),
            np.array([prompt.condition for prompt in prompts]),
            np.array([prompt.length for prompt in prompts]),
            index,
            np.array([math.nan if record["answer"] is None else record["answer"] for record in records], dtype=float),
            np.array([record["truncated"] for record in records]),
            np.array([record.get("form", "direct") for record in records], dtype=object),
            np.array([record["item_tokens"] for record in records]),
            np.array([prompt.ask for prompt in prompts], dtype=object),
            np.array([prompt.items for prompt in prompts], dtype=object),
            np.array([record["prompt"] for record in records], dtype=object),
            np.array([record["text"] for record in records], dtype=object),
            size if in_cells else 1,
        )

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, condition: str) -> "Generations":
        if condition not in self.condition:
            raise KeyError(f"no lists of the condition {condition}")
        return self._within(self.condition == condition, lambda cell: cell.condition == condition)

    def where(self, keep: Bools) -> "Generations":
        columns: dict[str, Any] = {name: it for name, it in vars(self).items() if isinstance(it, np.ndarray)}
        return replace(self, **{name: column[keep] for name, column in columns.items()})

    def at(self, lengths: int | Iterable[int]) -> "Generations":
        chosen = [lengths] if isinstance(lengths, int) else list(lengths)
        return self._within(np.isin(self.length, chosen), lambda cell: cell.length in chosen)

    def _within(self, keep: Bools, stays: Callable[[Cell], bool]) -> "Generations":
        """Whole cells. Any other choice of lists may depend on the answers, so that it rules out no cell."""
        cells = self.cells and {cell: size for cell, size in self.cells.items() if stays(cell)}
        return replace(self.where(keep), cells=cells)

    def traced(self, experiment: str) -> "Generations":
        """These answers, knowing their cells, which every estimate made from them then carries."""
        labels = Counter(zip(self.ask.tolist(), self.condition.tolist(), self.length.tolist(), strict=True))
        return replace(self, cells={Cell(experiment, *label): size for label, size in labels.items()})

    def by_length(self) -> dict[int, "Generations"]:
        return {length: self.at(length) for length in np.unique(self.length).tolist()}

    def share(self, hits: Bools) -> Estimate:
        """If some replies could not be read, the estimate carries these answers, and its value without those.

        Cells weigh the same, so where only some have grown it keeps to the lists that all of them have.
        """
        if self.cells and not (common := self.index < min(self.cells.values())).all():
            return self.where(common).share(hits[common])
        found, read = proportion(hits, self.id, self.per_cell), self.read
        found = found if self.cells is None else replace(found, cells=frozenset(self.cells))
        if read.all():
            return found
        return replace(found, groups=(self,), if_read=proportion(hits[read], self.id[read], self.per_cell))

    @property
    def right(self) -> Bools:
        return np.asarray(self.answer == self.length)

    @property
    def answered(self) -> Bools:
        return np.asarray(~np.isnan(self.answer))

    @property
    def read(self) -> Bools:
        """Those with an integer that can be trusted."""
        return np.asarray(self.answered & (self.form != "unverified"))

    @property
    def wrongs(self) -> "Generations":
        """Those answered with a wrong integer."""
        return self.where(self.answered & ~self.right)
