"""Getting a model's evidence: from the store if it is there, else by computing it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from listcount.architectures import ANATOMY, Config, Lacks, saved_quantisation
from listcount.backends import hub
from listcount.backends.checkpoints import GGUF, Source, Weights, content_id, in_folder, matching, old_id, serve_gguf
from listcount.backends.machine import Machine, memory_needed
from listcount.backends.shape import Shape
from listcount.errors import Broken, Unavailable, one_line
from listcount.execution.executors import Executor
from listcount.execution.job import Job
from listcount.experiments.experiment import Study
from listcount.judging.needs import Needs
from listcount.model import Model, Precision
from listcount.run.lookup import base_of, distinct, names, source_of, what_it_takes
from listcount.run.status import ModelStatus
from listcount.store import migration
from listcount.store.records import Manifest, Variant
from listcount.store.store import ModelStore, Store

# How far a run may go for a model's evidence.
Reach = Literal["store", "disk", "hub"]


@dataclass(eq=False)
class Provider:
    name: str
    model: Model
    reach: Reach
    needs: Needs
    store: Store
    study: Study
    executor: Executor
    limit: int | None = None  # of --memory
    weights: Weights | None = None
    tokenizer: Weights | None = None  # if it comes from another checkpoint
    adapter: Weights | None = None  # if it is kept apart from the weights
    variant: Variant | None = None
    store_name: str = "none"
    old_stores: list[str] = field(default_factory=list)  # of release 0.1, still to be reviewed
    cautions: list[str] = field(default_factory=list)

    def preflight(self, promised: int = 0, verify: bool = True) -> ModelStatus | None:
        """Every quick check. None means that there is work to do, and that it can be done.

        `promised` is the disk space that other models' downloads will take.
        """
        try:
            self._identify()
            self._find_store()
            if verify:
                self.verify()
                self._file_under_this_name()
            if not self.missing():
                return self.status()
            if self.streamed and (stored := self._made_elsewhere()):
                return stored
            self._check_runnable(promised)
        except Broken as fault:
            return ModelStatus(problem=str(fault), crashed=True)
        except Unavailable as obstacle:
            return self._from_store(obstacle)
        return None

    def verify(self) -> None:
        """Raises if the stored evidence may be another model's. Weights on hand leave no doubt."""

    @property
    def model_store(self) -> ModelStore:
        return self.store.model_store(self.store_name).under(self.study.settings)

    @property
    def checkpoints(self) -> list[Weights]:
        return [weights for weights in (self.weights, self.tokenizer, self.adapter) if weights]

    @cached_property
    def config(self) -> Config:
        return hub.settings(self.weights) if self.weights else {}

    @property
    def parameters(self) -> float:
        """From the Hub or the folder; failing that, from the fixture. 0 if neither says."""
        return self.weights.parameters if self.weights else (self.model.billions or 0) * 1e9

    @property
    def footprint(self) -> tuple[float, Precision]:
        """As a count of weights in some precision. A checkpoint that was saved quantised takes what its files do."""
        assert self.weights
        if saved_quantisation(self.config):
            return self.weights.size / 2, "bf16"
        return self.weights.parameters, self.model.precision or self.executor.precision

    @property
    def shape(self) -> Shape | None:
        """None if it cannot be streamed: it was saved quantised, or its fixture places it. Or its size is not known."""
        fixed = self.model.device_map or self.model.endpoint or saved_quantisation(self.config)
        return Shape.of(self.parameters, self.config) if self.parameters and not fixed else None

    @property
    def machine(self) -> Machine | None:
        return (whole := self.executor.machine) and whole.within(self.limit)

    @property
    def streamed(self) -> bool:
        shape, machine = self.shape, self.machine
        return bool(
            shape and machine and not machine.holds(shape.parameters, self.model.precision or machine.precision)
        )

    @property
    def download_bytes(self) -> int:
        return sum(weights.download_bytes for weights in self.checkpoints)

    def open_store(self) -> None:
        try:
            self.store.open_for_writing()
        except OSError as error:
            raise Unavailable(f"the evidence store cannot be written: {one_line(error)}") from None

    def job(self, experiments: list[str]) -> Job:
        """With no experiments, it only tries the tokenizer and reviews old evidence."""
        assert self.variant
        # An adapter that was saved with a tokenizer was trained with it, and maybe with its own chat template.
        trained_with = self.adapter if self.adapter and "tokenizer_config.json" in self.adapter.files else None
        return Job(
            name=self.name,
            model=self.model,
            weights=self.weights,
            tokenizer=source.folder if (source := self.tokenizer or trained_with) else None,
            adapter=self.adapter,
            memory=memory_needed(*self.footprint) if self.weights else 0,
            shape=self.shape,
            limit=self.limit,
            variant=self.variant,
            store=self.store.root,
            store_name=self.store_name,
            old_stores=self.old_stores,
            study=self.study,
            experiments=experiments,
            needs=self.needs,
        )

    def _identify(self) -> None:
        model = self.model
        try:
            named = self._locate_parts()
        except Broken:
            raise
        except Unavailable:
            if model.billions and self.machine:  # of two obstacles, name the one that no token or network removes
                self.machine.check_runs(model.billions * 1e9, model.precision, self.shape)
            raise
        if (
            not named
            or not self.weights
            or (model.tokenizer and not self.tokenizer)
            or (model.adapter and not self.adapter)
        ):
            raise Unavailable(what_it_takes(self.name, model))
        hub_id = {} if self.weights.is_local else {"repository": self.weights.source.name.lower()}  # a folder may move
        content = content_id(hub_id, *(weights.files for weights in self.checkpoints))
        precision = model.precision or (None if self.reach == "store" else self.executor.precision)
        self.variant = Variant.of(model, named.id, content, precision, self.study.protocol.decoding)
        if self.reach == "store":  # even when nothing may be run, an edited folder is another model
            raise Unavailable(what_it_takes(self.name, model))

    def _locate_parts(self) -> Weights | None:
        """Finds the weights, adapter and tokenizer, and gives the one that is the model's source."""
        model, own_code = self.model, self.model.trust_remote_code
        self.adapter = self._locate(Source.named(model.adapter, own_code)) if model.adapter else None
        if self.adapter and not self.adapter.is_adapter:
            raise Broken(f"{model.adapter} is no adapter: it needs adapter_config.json and adapter_model.* alone.")
        named = weights = self._locate(source_of(model))
        if named and named.is_adapter and not model.adapter:
            self.adapter = named
            weights = self._locate(base_of(named))
        if weights and self.adapter and weights.has_adapter:
            raise Broken(f"{weights.source.name} has an adapter already, and only one can be applied.")
        self.weights = weights
        if weights and model.tokenizer:
            self.tokenizer = self._locate(Source.named(model.tokenizer, own_code, tokenizer_only=True))
        return named

    def _locate(self, source: Source) -> Weights | None:
        if Path(source.name).is_dir():
            return in_folder(source)
        if Path(source.name).is_file() and matching([source.name], GGUF):
            raise Broken(serve_gguf(source.name, "-m"))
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
        if not (weights := self.weights) or weights.has_adapter or self.adapter:  # release 0.1 may have left it out
            return False
        if not weights.is_local and manifest.source == self.model.source and manifest.variant.weights != weights.id:
            then = hub.cached(replace(weights.source, revision=manifest.variant.weights))
            return bool(then and then.files == weights.files)
        return manifest.variant.weights == old_id(weights)

    def _find_store(self) -> None:
        """The folder that holds these weights' evidence under equivalent settings, or else a new one."""
        assert self.variant
        stored = [(name, manifest) for name, manifest in self.store.manifests() if manifest.answers_as(self.variant)]
        found = {name: migration.is_old(manifest) for name, manifest in stored if self._is_of_these_weights(manifest)}
        current = [name for name, old in found.items() if not old]
        self.store_name = self.variant.key if self.variant.key in current or not current else current[0]
        self.old_stores = [] if current else list(found)

    def _file_under_this_name(self) -> None:
        """Evidence made at another revision or path must be found by this one too, once the weights are gone."""
        manifests, model = self.model_store.manifests(), self.model
        if self.weights and not any(names(manifest, model) for manifest in manifests):
            name = {"source": model.source, "revision": model.revision, "tokenizer": model.tokenizer}
            name["adapter"] = model.adapter
            with suppress(OSError):  # a store may be read-only
                self.model_store.add("manifests", [made.model_dump(mode="json") | name for made in manifests[:1]])

    def _check_runnable(self, promised: int) -> None:
        if self.weights:
            if self.machine:
                self.machine.check_runs(*self.footprint, self.shape)
            if self.download_bytes:
                hub.check_disk(self.download_bytes, promised)

    def _made_elsewhere(self) -> ModelStatus | None:
        """Whole evidence of these weights in another precision, which spares a small machine days of streaming."""
        own, stored = self.store_name, self._from_store(Unavailable("it does not fit."))
        if stored.problem or self.missing():
            self.store_name = own
            return None
        return stored

    def _from_store(self, obstacle: Unavailable) -> ModelStatus:
        """Evidence made elsewhere serves a model that cannot be run here, if only one variant can be meant."""
        model, known = self.model, self.variant and self.weights
        found: dict[str, Manifest] = {}
        for name, manifest in self.store.manifests():
            made = manifest.variant
            usual = made.precision if made.precision in ("fp32", "bf16", "fp16") else None
            wanted = Variant.of(model, "", "", model.precision or usual, self.study.protocol.decoding)
            same = self._is_of_these_weights(manifest) if known else names(manifest, model)
            edited = self.adapter and content_id(self.adapter.files) != manifest.adapter_id
            if same and not edited and manifest.answers_as(wanted):
                found[name] = manifest
        found = distinct(found, self.study)
        if len(found) > 1:
            listed = ", ".join(sorted(f"{made.variant.weights} in {made.variant.precision}" for made in found.values()))
            return ModelStatus(
                problem=f"the store holds several variants of it ({listed}). "
                "Choose one with --precision, or with revision= in its fixture."
            )
        if not found:
            return ModelStatus(problem=str(obstacle))
        [self.store_name] = found
        gone = Path(model.source).is_absolute() and not self.weights and not model.endpoint
        if not known and (self.reach == "hub" or gone):
            self.cautions.append(f"{self.name} is judged from stored evidence, which could not be checked: {obstacle}")
        size = "auto" if self.needs.procedure.auto else self.study.size
        return self.status(f"its stored evidence is incomplete at size {size}; {obstacle}")

    def missing(self) -> list[str]:
        """The experiments with work to do, as far as the store shows that yet."""
        return self.needs.missing(self.model_store, self.study, self.lacks())

    def lacks(self) -> Lacks:
        """What the model was found to lack. A run that can compute looks again once a library has changed."""
        found = [made for made in self.model_store.manifests() if made.anatomy == ANATOMY]
        if self.weights and self.reach != "store" and any(made.lacks for made in found):
            found = [made for made in found if made.versions["transformers"] == version("transformers")]
        lacked = [made.lacks for made in found] or [{}]
        return {what: why for what, why in lacked[0].items() if all(what in lacks for lacks in lacked)}

    def failed(self, failure: Exception) -> ModelStatus:
        """What is stored can still be judged, but the run has not done what it was asked."""
        return self.status().model_copy(update={"problem": str(failure), "crashed": type(failure) is not Unavailable})

    def status(self, problem: str | None = None, crashed: bool = False) -> ModelStatus:
        """The problem is reported only if some evidence is in fact missing."""
        status = ModelStatus(
            store_name=self.store_name,
            manifests=self.model_store.manifests(),
            lacks=self.lacks(),
            cautions=self.cautions,
        )
        return status.with_progress(self.needs, self.model_store, self.study, problem, crashed)
