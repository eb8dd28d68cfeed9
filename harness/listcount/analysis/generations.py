"""One model's answers to a set of lists, as columns."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from listcount.analysis.estimates import Bools, Estimate, Floats, Ints, proportion
from listcount.protocol.prompts import Prompt


@dataclass(frozen=True, eq=False)
class Generations:
    id: Ints  # the list's place in its prompt set, the same for every model
    condition: NDArray[np.str_]
    length: Ints
    answer: Floats  # nan when there is no integer, or the turn was cut off
    truncated: Bools
    form: NDArray[np.object_]  # see prompts.reading.Form
    item_tokens: Ints
    ask: NDArray[np.object_]
    items: NDArray[np.object_]
    prompt: NDArray[np.object_]
    text: NDArray[np.object_]
    per_cell: int = 1  # the whole set has this many lists of each condition and length, with consecutive ids

    @classmethod
    def of(cls, prompts: list[Prompt], records: list[dict[str, Any]]) -> "Generations":
        size = max(prompt.index for prompt in prompts) + 1
        in_cells = all(prompt.index == at % size for at, prompt in enumerate(prompts))
        return cls(
            np.arange(len(prompts)),
            np.array([prompt.condition for prompt in prompts]),
            np.array([prompt.length for prompt in prompts]),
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
        return self.where(self.condition == condition)

    def where(self, keep: Bools) -> "Generations":
        return replace(self, **{name: column[keep] for name, column in vars(self).items() if name != "per_cell"})

    def at(self, lengths: int | Iterable[int]) -> "Generations":
        return self.where(np.isin(self.length, lengths if isinstance(lengths, int) else list(lengths)))

    def by_length(self) -> dict[int, "Generations"]:
        return {length: self.at(length) for length in np.unique(self.length).tolist()}

    def share(self, hits: Bools) -> Estimate:
        """If some replies could not be read, the estimate carries these answers, and its value without those."""
        found, read = proportion(hits, self.id, self.per_cell), self.read
        return (
            found
            if read.all()
            else replace(found, groups=(self,), if_read=proportion(hits[read], self.id[read], self.per_cell))
        )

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
