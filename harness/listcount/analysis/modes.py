"""Mode classes. Each has a margin: how far inside the class a model is, negative if outside."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from listcount.analysis.behaviour import neighbour_mass, parity_margin, too_low, top_share
from listcount.analysis.estimates import Estimate
from listcount.analysis.generations import Generations
from listcount.protocol.schema import LONG
from listcount.yaml_files import Share, Strict


class Modes(Strict):
    near_evens: Share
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
            "parity": self.parity(answers),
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

    def parity(self, answers: Generations) -> Estimate:
        return parity_margin(answers, self.near_evens)

    def rule_fit(self, answers: Generations, fix_rate: Estimate) -> Estimate:
        """Positive if the neighbour mass is on the side of the concentration rule that the fix rate calls for."""
        return (neighbour_mass(answers) - self.concentrated) * (1 if self.recovers(fix_rate) else -1)
