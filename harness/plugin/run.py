"""What the controller and the workers share: the settings, and two files in a scratch folder."""

from functools import cached_property
from pathlib import Path

import pytest
from pydantic import BaseModel, TypeAdapter

from listcount.fixtures.models import PAPER
from listcount.model import Model
from listcount.recipes.corpora import Counted
from listcount.recipes.evidence import Evidence
from listcount.recipes.recipe import Study
from listcount.recipes.supply import Supplied
from listcount.store.files import write_atomically
from listcount.store.store import Store
from listcount.verdicts.rows import Case, Verdict
from listcount.verdicts.thresholds import Thresholds


class Order(BaseModel):
    """A collected claim, and the evidence that its fixtures name."""

    case: Case
    recipes: list[str]
    corpora: list[str]


class Supplies(BaseModel):
    models: dict[str, Supplied] = {}
    corpora: dict[str, Counted] = {}


ORDERS = TypeAdapter(dict[str, Order])  # by node id


class Run(BaseModel):
    """Resolved once, by the controller."""

    models: dict[str, Model]  # every fixture, and each Hub id or folder that was named
    chosen: list[str]
    named: bool  # whether --models chose them
    compute: bool = True
    stream_corpora: bool = False
    delete_weights: bool = False
    study: Study
    thresholds: Thresholds
    baseline: dict[str, Verdict] | None = None  # by the name of each case
    evidence: Path
    scratch: Path

    @property
    def partners(self) -> list[str]:
        """A user's own model brings the checkpoints that its fixture names. The paper's are too large to imply."""
        named = [name for own in self.chosen if own not in PAPER for name in self.models[own].partners.values()]
        return [name for name in dict.fromkeys(named) if name not in self.chosen]

    @property
    def wanted(self) -> list[str]:
        return self.chosen + self.partners

    @cached_property
    def store(self) -> Store:
        return Store(self.evidence, spare=self.scratch)

    @cached_property
    def _read(self) -> dict[str, Evidence]:
        return {}

    def evidence_of(self, supplied: Supplied) -> Evidence:
        shelf = self.store.shelf(supplied.shelf).under(self.study.settings)
        return self._read.setdefault(supplied.shelf, Evidence(shelf, self.study))

    def send_orders(self, orders: dict[str, Order]) -> None:
        write_atomically(self.scratch / "orders.json", ORDERS.dump_json(orders))

    @cached_property
    def orders(self) -> dict[str, Order]:
        return ORDERS.validate_json((self.scratch / "orders.json").read_bytes())

    def send_supplies(self, supplies: Supplies) -> None:
        write_atomically(self.scratch / "supplies.json", supplies.model_dump_json().encode())

    @cached_property
    def supplies(self) -> Supplies:
        return Supplies.model_validate_json((self.scratch / "supplies.json").read_bytes())


RUN = pytest.StashKey[Run]()
