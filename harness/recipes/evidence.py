"""A model's stored evidence, for reading."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from listcount.analysis.generations import Generations
from listcount.analysis.residuals import Residuals
from listcount.recipes.book import RECIPES
from listcount.recipes.recipe import Study
from listcount.store.store import Shelf


@dataclass
class Evidence:
    """Indexed by recipe name; each is read once."""

    shelf: Shelf
    study: Study
    seen: dict[str, Any] = field(default_factory=dict)

    def __getitem__(self, recipe: str) -> Any:
        if recipe not in self.seen:
            self.seen[recipe] = RECIPES[recipe].read(self.shelf, self.study)
        return self.seen[recipe]

    def answers(self, recipes: Iterable[str]) -> list[tuple[str, Generations]]:
        """The un-intervened answers that some recipes hold, with the recipe of each. The lattice's come first."""
        found = []
        for recipe in sorted(recipes, key=lambda recipe: recipe != "generations"):
            held = self[recipe].answers if isinstance(self[recipe], Residuals) else self[recipe]
            several = held.values() if isinstance(held, dict) else [held]
            found += [(recipe, one) for one in several if isinstance(one, Generations)]
        return found


def gated_answers(evidence: Mapping[str, Evidence], recipes: Iterable[str]) -> list[tuple[str, Generations]]:
    """The sets of answers that a claim's gates apply to, each with a name for messages."""
    gated = [recipe for recipe in recipes if RECIPES[recipe].gated]
    return [
        (name if recipe == "generations" else f"{name} ({recipe})", one)
        for name, its in evidence.items()
        for recipe, one in its.answers(gated)
    ]
