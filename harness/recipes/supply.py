"""Getting a model's evidence: from the store if it is there, else by computing it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from listcount.architectures import not_covered
from listcount.errors import Broken, Unavailable, one_line
from listcount.model import Model
from listcount.recipes.book import RECIPES, with_needs
from listcount.recipes.job import Job
from listcount.recipes.recipe import Study
from listcount.recipes.sites import Site
from listcount.secrets import public_url
from listcount.sources import hub
from listcount.sources.machine import GB, memory_needed, this_machine
from listcount.sources.weights import Source, Weights, content_id, in_folder, old_id
from listcount.store import migration
from listcount.store.records import Manifest, Variant
from listcount.store.store import Shelf, Store

# How far a run may go for a model's evidence.
Reach = Literal["store", "disk", "hub"]


class Supplied(BaseModel):
    """What there is to judge a model by, and why there is no more."""

    shelf: str = "none"
    manifests: list[Manifest] = []
    done: list[str] = []  # recipes whose evidence is complete
    closed: str | None = None  # why the recipes that need its insides do not apply
    problem: str | None = None
    crashed: bool = False
    cautions: list[str] = []  # sentences on how its run departs from the shipped set-up
    stand_in: bool = False  # it has the name of a paper checkpoint, but is not known to be that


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
    tokenizer: Weights | None = None  # if it comes from another checkpoint
    variant: Variant | None = None
    shelf_name: str = "none"
    old_shelves: list[str] = field(default_factory=list)  # of release 0.1, still to be reviewed
    cautions: list[str] = field(default_factory=list)

    def survey(self, promised: int = 0, verify: bool = True) -> Supplied | None:
        """Every quick check. None means that there is work to do, and that it can be done.

        `promised` is the disk space that other models' downloads will take.
        """
        try:
            self._identify()
            self.find_shelf()
            if verify:
                self.verify()
                self._file_under_this_name()
            if not self.missing():
                return self.supplied()
            self._check_runnable(promised)
        except Broken as fault:
            return Supplied(problem=str(fault), crashed=True)
        except Unavailable as obstacle:
            return self._from_store(obstacle)
        return None

    def verify(self) -> None:
        """Raises if the stored evidence may be another model's. Weights on hand leave no doubt."""

    @property
    def shelf(self) -> Shelf:
        return self.store.shelf(self.shelf_name).under(self.study.settings)

    @property
    def checkpoints(self) -> list[Weights]:
        return [weights for weights in (self.weights, self.tokenizer) if weights]

    @property
    def download_bytes(self) -> int:
        return sum(weights.download_bytes for weights in self.checkpoints)

    def open_store(self) -> None:
        try:
            self.store.open_for_writing()
        except OSError as error:
            raise Unavailable(f"the evidence store cannot be written: {one_line(error)}") from None

    def job(self, recipes: list[str]) -> Job:
        """With no recipes, it only tries the tokenizer and reviews old evidence."""
        assert self.variant
        precision = self.weights and (self.model.precision or self.site.precision)
        return Job(
            model=self.model,
            weights=self.weights,
            tokenizer=self.tokenizer.folder if self.tokenizer else None,
            memory=memory_needed(self.weights.parameters, precision) if self.weights and precision else 0,
            variant=self.variant,
            store=self.store.root,
            shelf=self.shelf_name,
            old_shelves=self.old_shelves,
            study=self.study,
            recipes=recipes,
        )

    def _identify(self) -> None:
        model = self.model
        try:
            self.weights = self._locate(source_of(model))
            if self.weights and model.tokenizer:
                self.tokenizer = self._locate(Source(model.tokenizer, "main", model.trust_remote_code, True))
        except Broken:
            raise
        except Unavailable:
            if model.billions:  # of two obstacles, name the one that no token or network removes
                self.site.check_fit(model.billions * 1e9, model.precision)
            raise
        if not self.weights or (model.tokenizer and not self.tokenizer):
            raise Unavailable(what_it_takes(self.name, model))
        hub_id = {} if self.weights.is_local else {"repository": model.source.lower()}  # a folder may move
        content = content_id(hub_id, *(weights.files for weights in self.checkpoints))
        precision = model.precision or (None if self.reach == "store" else self.site.precision)
        self.variant = Variant.of(model, self.weights.id, content, precision, self.study.protocol.decoding)
        if self.reach == "store":  # even when nothing may be run, an edited folder is another model
            raise Unavailable(what_it_takes(self.name, model))

    def _locate(self, source: Source) -> Weights | None:
        if Path(source.name).is_dir():
            return in_folder(source)
        if Path(source.name).is_absolute():
            raise Unavailable(f"the folder {source.name} does not exist.")
        if self.reach != "hub":
            return hub.cached(source) if self.reach == "disk" else None
        try:
            return hub.current(source)
        except Unavailable as obstacle:
            if not (weights := hub.cached(source)):
                raise
            self.cautions.append(f"{self.name} is the downloaded copy, commit {weights.id[:8]}, since {obstacle}")
            return weights

    def _is_of_these_weights(self, manifest: Manifest) -> bool:
        assert self.variant
        if not migration.is_old(manifest):
            return manifest.variant.content == self.variant.content
        if not (weights := self.weights) or weights.has_adapter:  # release 0.1 may have left the adapter out
            return False
        if not weights.is_local and manifest.source == self.model.source and manifest.variant.weights != weights.id:
            then = hub.cached(replace(weights.source, revision=manifest.variant.weights))
            return bool(then and then.files == weights.files)
        return manifest.variant.weights == old_id(weights)

    def find_shelf(self) -> None:
        """The folder that holds these weights' evidence under equivalent settings, or else a new one."""
        assert self.variant
        stored = [(name, manifest) for name, manifest in self.store.manifests() if manifest.answers_as(self.variant)]
        found = {name: migration.is_old(manifest) for name, manifest in stored if self._is_of_these_weights(manifest)}
        current = [name for name, old in found.items() if not old]
        self.shelf_name = self.variant.key if self.variant.key in current or not current else current[0]
        self.old_shelves = [] if current else list(found)

    def _file_under_this_name(self) -> None:
        """Evidence made at another revision or path must be found by this one too, once the weights are gone."""
        manifests, model = self.shelf.manifests(), self.model
        if self.weights and not any(names(manifest, model) for manifest in manifests):
            name = {"source": model.source, "revision": model.revision, "tokenizer": model.tokenizer}
            with suppress(OSError):  # a store may be read-only
                self.shelf.add("manifests", [made.model_dump(mode="json") | name for made in manifests[:1]])

    def _check_runnable(self, promised: int) -> None:
        if self.weights:
            self.site.check_fit(self.weights.parameters, self.model.precision)
            if self.download_bytes:
                hub.check_disk(self.download_bytes, promised)

    def _from_store(self, obstacle: Unavailable) -> Supplied:
        """Evidence made elsewhere serves a model that cannot be run here, if only one variant can be meant."""
        model, known = self.model, self.variant and self.weights
        found: dict[str, Manifest] = {}
        for name, manifest in self.store.manifests():
            made = manifest.variant
            usual = made.precision if made.precision in ("fp32", "bf16") else None
            wanted = Variant.of(model, "", "", model.precision or usual, self.study.protocol.decoding)
            if manifest.answers_as(wanted) and (
                self._is_of_these_weights(manifest) if known else names(manifest, model)
            ):
                found[name] = manifest
        found = _without_superseded(found, self.study)
        if len(found) > 1:
            listed = ", ".join(sorted(f"{made.variant.weights} in {made.variant.precision}" for made in found.values()))
            return Supplied(
                problem=f"the store holds several variants of it ({listed}). "
                "Choose one with --precision, or with revision= in its fixture."
            )
        if not found:
            return Supplied(problem=str(obstacle))
        [self.shelf_name] = found
        gone = Path(model.source).is_absolute() and not self.weights and not model.endpoint
        if not known and (self.reach == "hub" or gone):
            self.cautions.append(f"{self.name} is judged from stored evidence, which could not be checked: {obstacle}")
        return self.supplied(f"its stored evidence is incomplete at size {self.study.size}; {obstacle}")

    def missing(self, strict: bool = True) -> list[str]:
        """The recipes with work to do. Unless `strict`, a reply that should be redone still serves."""
        shelf = self.shelf.under(self.study.settings, strict)
        known, missing = shelf.manifests(), []
        for name in self._applicable():
            recipe = RECIPES[name]
            if not known or any(need in missing for need in recipe.needs) or recipe.todo(shelf, self.study):
                missing.append(name)
        return missing

    def _closed(self) -> str | None:
        """A refusal is worked out again from the stored facts, so it lasts no longer than its cause."""
        manifests = self.shelf.manifests()
        reasons = (not_covered(made.architecture, made.rotary, made.variant.remote_code) for made in manifests)
        return next(filter(None, reasons), None) if all(made.fallback for made in manifests) else None

    def _applicable(self) -> list[str]:
        closed = self._closed()
        return [name for name in with_needs(self.recipes) if not (closed and RECIPES[name].insides)]

    def failed(self, failure: Exception) -> Supplied:
        """What is stored can still be judged, but the run has not done what it was asked."""
        return self.supplied().model_copy(update={"problem": str(failure), "crashed": type(failure) is not Unavailable})

    def supplied(self, problem: str | None = None, crashed: bool = False) -> Supplied:
        """The problem is reported only if some evidence is in fact missing."""
        missing = self.missing(strict=False)
        return Supplied(
            shelf=self.shelf_name,
            manifests=self.shelf.manifests(),
            done=[name for name in self._applicable() if name not in missing],
            closed=self._closed(),
            problem=problem if missing else None,
            crashed=crashed and bool(missing),
            cautions=self.cautions,
        )


def _without_superseded(found: dict[str, Manifest], study: Study) -> dict[str, Manifest]:
    """One folder for each set of weights and precision. Release 0.1 made one for each token budget too."""
    redone = {made.variant.precision for made in found.values() if not migration.is_old(made)}
    best = {
        (made.variant.content or made.variant.weights, made.variant.precision): name
        for name, made in sorted(found.items(), key=lambda item: item[1].variant.decoding == study.protocol.decoding)
        if not (migration.is_old(made) and made.variant.precision in redone)
    }
    return {name: found[name] for name in best.values()}


def source_of(model: Model) -> Source:
    return Source(model.source, model.revision, model.trust_remote_code)


def names(manifest: Manifest, model: Model) -> bool:
    """Whether a manifest was written for this source and revision."""
    endpoint = model.endpoint and public_url(model.endpoint)
    same = (manifest.source, manifest.endpoint) == (model.source, endpoint)
    same &= manifest.tokenizer == model.tokenizer or migration.is_old(manifest)
    return same and model.revision in (manifest.revision, manifest.variant.weights)


def at_hand(model: Model, manifests: list[Manifest], compute: bool) -> bool:
    """Whether a model's evidence is stored, or its weights are on disk and fit this machine."""
    if any(names(manifest, model) for manifest in manifests):
        return True
    if model.endpoint:
        return False
    with suppress(Unavailable):
        source = source_of(model)
        if compute and (weights := in_folder(source) if Path(source.name).is_dir() else hub.cached(source)):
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
