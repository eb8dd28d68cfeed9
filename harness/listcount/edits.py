"""An intervention, as data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

# Gemma 2 and OLMo 2 normalise the MLP module's output before writing it to the residual.
Site = Literal["module", "write"]


@dataclass(frozen=True)
class Edit:
    """A change to what one layer's MLP adds to the residual, from the answer position on."""

    layer: int
    scale: float = 1.0
    site: Site = "write"
    everywhere: bool = False  # at every position of the prompt too
    push: str = ""  # names a vector that is added
    noise: int = 0  # a seed: the change keeps its norm, but takes a random direction

    @cached_property
    def key(self) -> str:
        return f"{self.layer} {float(self.scale)} {self.site} {self.everywhere:d} {self.noise} {self.push}"


UNCHANGED = Edit(layer=0)
