"""The alternatives to our assumed choices, which --robustness tries one at a time."""

from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, Field

from listcount.protocol.schema import Protocol
from listcount.yaml_files import Number, Strict, merged

ANALYSIS_ONLY = ("depth", "standardise", "alpha", "folds", "permutations", "extrapolate_from")  # keys of `probe`


class Alternative(Strict):
    """An entry under `alternatives` in choices.yaml, which explains the keys."""

    name: str = Field(pattern=r"\w")
    protocol: dict[str, Any] = Field(default_factory=dict)
    swap_pools: bool = False
    pool_items: int | None = Field(default=None, ge=1)
    margins: Number = Field(default=1, gt=0)
    behind: list[str] = Field(default_factory=list)
    not_for: list[str] = Field(default_factory=list)

    def of(self, protocol: Protocol) -> "Variation":
        changed = Protocol.model_validate(merged(protocol.model_dump(), self.protocol))
        pools, seconds = dict(changed.pools), dict(changed.second_pools)
        for name in seconds:
            if self.swap_pools:
                pools[name], seconds[name] = seconds[name], pools[name]
            if self.pool_items:
                count = max(self.pool_items, changed.longest)
                pools[name] = pools[name][:: len(pools[name]) // count or 1][:count]
        changed = changed.model_copy(update={"pools": pools, "second_pools": seconds})
        return Variation(alternative=self, protocol=None if changed == protocol else changed)

    @property
    def needs_model(self) -> bool:
        analysis = self.protocol.keys() <= {"probe"} and self.protocol.get("probe", {}).keys() <= {*ANALYSIS_ONLY}
        return self.swap_pools or bool(self.pool_items) or not analysis

    def bears_on(self, experiments: Collection[str]) -> bool:
        reached = {*experiments} & {*self.behind} if self.behind else experiments
        return bool(reached) and not {*experiments} & {*self.not_for}


class Variation(BaseModel):
    """An alternative, applied to a run's protocol."""

    alternative: Alternative
    protocol: Protocol | None  # None if it is the run's own
