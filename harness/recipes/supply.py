"""Getting a model's evidence: from the store if it is there, else by computing it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from listcount.errors import Unavailable, one_line
from listcount.model import Model
from listcount.recipes.book import RECIPES, with_needs
from listcount.recipes.job import Job
from listcount.recipes.recipe import Study
from listcount.recipes.sites import Site
from listcount.sources import hub
from listcount.sources.machine import GB, memory_needed, this_machine
from listcount.sources.weights import Weights, in_folder
from listcount.store.records import Manifest, Variant
from listcount.store.store import Shelf, Store

# How far a run may go for a model's evidence.
Reach = Literal["store", "disk", "hub"]


class Supplied(BaseModel):
    """What there is to judge a model by, and why there is no more."""

    manifests: list[Manifest] = []
    done: list[str] = []  # recipes whose evidence is complete
    closed: str | None = None  # why the recipes that need its insides do not apply
    problem: str | None = None
    crashed: bool = False


@dataclass
class Supplier:
    name: str
    model: Model
    reach: Reach
    recipes: set[str]
    store: Store
    study: Study
    site: Site
    weights: Weights | None = None
    variant: Variant | None = None

    def survey(self, promised: int = 0) -> Supplied | None:
        """Every quick check. None means that there is work to do, and that it can be done.

        `promised` is the disk space that other models' downloads will take.
        """
        try:
            self._identify()
            if not (found := self.supplied("there is work to do")).problem:
                return found
            self._check_runnable(promised)
        except Unavailable as obstacle:
            return self._from_store(obstacle)
        return None

    def doubt(self) -> str | None:
        """Why the stored evidence may be another model's. Weights on hand leave no doubt."""
        return None

    @property
    def shelf(self) -> Shelf:
        return self.store.shelf(self.variant.key if self.variant else "none")

    @property
    def download_bytes(self) -> int:
        return self.weights.download_bytes if self.weights else 0

    def fetch(self) -> Path | None:
        """The folder to load, downloaded if need be; and a store to write to."""
        try:
            self.store.open_for_writing()
        except OSError as error:
            raise Unavailable(f"the evidence store cannot be written: {one_line(error)}") from None
        return self.weights.folder or hub.download(self.model, self.weights) if self.weights else None

    def job(self, folder: Path | None) -> Job:
        assert self.variant
        precision = self.variant.precision
        return Job(
            model=self.model,
            folder=folder,
            memory=memory_needed(self.weights.parameters, precision) if self.weights and precision else 0,
            variant=self.variant,
            store=self.store.root,
            study=self.study,
            recipes=self.missing(),
        )

    def _identify(self) -> None:
        model = self.model
        if Path(model.source).is_dir():  # even when nothing may be run, an edited folder is another model
            self.weights = in_folder(Path(model.source))
        elif self.reach != "store":
            try:
                self.weights = hub.current(model) if self.reach == "hub" else hub.cached(model)
            except Unavailable:
                if model.billions:  # of two obstacles, name the one that no token or network removes
                    self.site.check_fit(model.billions * 1e9, model.precision)
                raise
        if self.reach == "store" or not self.weights:
            raise Unavailable(what_it_takes(self.name, model))
        precision = model.precision or self.site.precision
        self.variant = Variant.of(model, self.weights.id, precision, self.study.protocol.decoding)

    def _check_runnable(self, promised: int) -> None:
        if self.weights:
            self.site.check_fit(self.weights.parameters, self.model.precision)
            if self.weights.download:
                hub.check_access(self.model, self.weights)
                hub.check_disk(self.weights.download_bytes, promised)

    def _from_store(self, obstacle: Unavailable) -> Supplied:
        """Evidence made elsewhere serves a model that cannot be run here, if only one variant can be meant."""
        model, decoding = self.model, self.study.protocol.decoding
        variants = {
            found.variant
            for found in self.store.manifests()
            if (found.variant.weights == self.weights.id if self.weights else names(found, model))
            and found.variant.precision
            in ([model.precision] if model.precision or model.endpoint else ["fp32", "bf16"])
            and found.variant == Variant.of(model, found.variant.weights, found.variant.precision, decoding)
        }
        if len(variants) > 1:
            listed = ", ".join(sorted(f"{one.weights} in {one.precision}" for one in variants))
            return Supplied(
                problem=f"the store holds several variants of it ({listed}). "
                "Choose one with --precision, or with revision= in its fixture."
            )
        self.variant = next(iter(variants), None)
        if self.variant:
            return self.supplied(f"its stored evidence is incomplete at size {self.study.size}; {obstacle}")
        return Supplied(problem=str(obstacle))

    def missing(self) -> list[str]:
        shelf = self.shelf
        known, missing = shelf.manifests(), []
        for name in self._applicable():
            recipe = RECIPES[name]
            if not known or any(need in missing for need in recipe.needs) or recipe.todo(shelf, self.study):
                missing.append(name)
        return missing

    def _closed(self) -> str | None:
        reasons = [manifest.fallback for manifest in self.shelf.manifests()]
        return reasons[0] if reasons and all(reasons) else None

    def _applicable(self) -> list[str]:
        closed = self._closed()
        return [name for name in with_needs(self.recipes) if not (closed and RECIPES[name].insides)]

    def supplied(self, problem: str | None = None, crashed: bool = False) -> Supplied:
        """The problem is reported only if some evidence is in fact missing."""
        missing = self.missing()
        return Supplied(
            manifests=self.shelf.manifests(),
            done=[name for name in self._applicable() if name not in missing],
            closed=self._closed(),
            problem=problem if missing else None,
            crashed=crashed and bool(missing),
        )


def names(manifest: Manifest, model: Model) -> bool:
    """Whether a manifest was written for this source and revision."""
    same = (manifest.source, manifest.endpoint) == (model.source, model.endpoint)
    return same and model.revision in (manifest.revision, manifest.variant.weights)


def at_hand(model: Model, manifests: list[Manifest], compute: bool) -> bool:
    """Whether a model's evidence is stored, or its weights are on disk and fit this machine."""
    if any(names(manifest, model) for manifest in manifests):
        return True
    if model.endpoint:
        return False
    with suppress(Unavailable):
        folder = Path(model.source)
        if compute and (weights := in_folder(folder) if folder.is_dir() else hub.cached(model)):
            this_machine().check_fit(weights.parameters, model.precision)
            return True
    return False


def what_it_takes(name: str, model: Model) -> str:
    advice = f"run with --models={name}"
    if not model.billions:
        return f"{advice}, without --no-compute."
    precision = model.precision or "bf16"
    memory = memory_needed(model.billions * 1e9, precision) / GB
    licence = ", and access to its gated repository" if model.gated else ""
    disk = model.billions * 2
    return f"{advice}. It takes about {disk:.0f} GB of disk and {memory:.0f} GB of GPU memory in {precision}{licence}."
