"""Mode classes. Each has a margin: how far inside the class a model is, negative if outside."""

import math
from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, model_validator

from listcount.analysis.behaviour import gap, neighbour_mass, rebound, too_low, top_share
from listcount.analysis.estimates import Estimate, largest, smallest
from listcount.analysis.generations import Generations
from listcount.protocol.schema import LONG
from listcount.yaml_files import Share, Strict


class Modes(Strict):
    oscillation_top_answer: Share
    under_count: Share
    collapse: Share
    mid_range: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(le=20)]]
    few: int = Field(ge=1, le=4)
    rival: float = Field(gt=0.5, lt=1)
    concentrated: Share
    near_null: Share

    @model_validator(mode="after")
    def _enough_mid_range(self) -> Self:
        if len(self.mid_integers) < self.few:
            raise ValueError("mid_range must run from low to high and hold at least `few` integers")
        return self

    @property
    def mid_integers(self) -> range:
        return range(self.mid_range[0], self.mid_range[1] + 1)

    def margins(self, answers: Generations) -> dict[str, Estimate]:
        top = top_share(answers.at(LONG))
        return {
            "parity": smallest([gap(answers), rebound(answers), -(top - self.oscillation_top_answer)]),
            "under-count": too_low(answers) - self.under_count,
            "collapse": top - self.collapse,
        }

    def classes(self, answers: Generations, level: float) -> list[str]:
        """The classes that a model is in with this confidence: several, or none. Unread replies earn it none."""
        lowest = {
            name: min(estimate.interval(level)[0] for estimate in (margin, margin.if_read or margin))
            for name, margin in self.margins(answers).items()
        }
        return [name for name, margin in lowest.items() if margin > 0]

    def forecast(self, answers: Generations, fix_rate: Estimate) -> dict[str, object] | None:
        """The concentration rule on point estimates: concentrated wrongs predict that reverse_half recovers."""
        mass = neighbour_mass(answers).value
        if math.isnan(mass + fix_rate.value):
            return None
        predicted = mass >= self.concentrated
        return {
            "neighbour_mass": mass,
            "predicts": "recovery" if predicted else "near-null",
            "fix_rate": fix_rate.value,
            "hit": predicted == self.recovers(fix_rate),
        }

    def recovers(self, fix_rate: Estimate) -> bool:
        return fix_rate.value >= self.near_null

    def both_parity(self, first: Generations, second: Generations) -> Estimate:
        """Positive when both models are in the parity class."""
        return smallest(self.margins(answers)["parity"] for answers in (first, second))

    def split(self, panel: Iterable[Generations]) -> Estimate:
        """Positive when some class holds one of these models and not another."""
        margins = [self.margins(answers) for answers in panel]
        return largest(
            smallest([largest(model[name] for model in margins), largest(-model[name] for model in margins)])
            for name in margins[0]
        )
