"""From a user's options to the settings of a run. Whatever is wrong with them is found here, before any long work."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ByteSize, TypeAdapter, ValidationError

from listcount.declare import Claim, claims_in
from listcount.errors import InputError
from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS
from listcount.model import Model, Precision
from listcount.paper import PAPER, SMALL
from listcount.paths import CLAIMS, FIXTURES, THRESHOLDS, import_file
from listcount.protocol.loading import read_protocol, read_variations
from listcount.protocol.schema import MAX_SIZE, PAPER_SIZE, Protocol
from listcount.protocol.variations import Variation
from listcount.run.catalog import StoredModel, stored_models
from listcount.run.lookup import at_hand
from listcount.run.models import Chooser, shipped_models
from listcount.store.store import Store
from listcount.verdicts.baseline import read_baseline
from listcount.verdicts.loading import check_thresholds, read_thresholds
from listcount.verdicts.result import Verdict
from listcount.verdicts.thresholds import Thresholds

SIZES = {"quick": 4, "paper": PAPER_SIZE, "powered": 100}


@dataclass(kw_only=True)
class Options:
    """As docs/options.md describes them."""

    evidence: Path
    models: list[str] = field(default_factory=list)
    size: int | Literal["auto"] | None = None
    precision: Precision | None = None
    memory: int | None = None
    thresholds: Path | None = None
    protocol: str | None = None  # a file, or the name of one that the store holds
    baseline: Path | None = None
    endpoint: str | None = field(default=None, repr=False)
    compute: bool = True
    extend: bool = False
    robustness: bool = False
    corpora: bool = False
    delete_weights: bool = False
    folder: Path = field(default_factory=Path.cwd)  # the project, whose thresholds.yaml is the default

    @property
    def auto(self) -> bool:
        return self.size == "auto"


class Settings(BaseModel):
    options: Options
    models: dict[str, Model]  # every fixture, and each Hub id or folder that was named
    chosen: list[str]
    study: Study
    thresholds: Thresholds
    variations: list[Variation] | None = None  # with --robustness
    baseline: dict[str, Verdict] | None = None  # by the name of each case
    scratch: Path | None = None  # a folder that lasts as long as the run

    @property
    def named(self) -> bool:
        """Whether the user chose the models."""
        return bool(self.options.models)

    @property
    def size_name(self) -> str:
        return "auto" if self.options.auto else str(self.study.size)

    @property
    def partners(self) -> list[str]:
        """A user's own model brings the checkpoints that its fixture names. The paper's are too large to imply."""
        named = [name for own in self.chosen if own not in PAPER for name in self.models[own].partners.values()]
        return [name for name in dict.fromkeys(named) if name not in self.chosen]

    @property
    def wanted(self) -> list[str]:
        return self.chosen + self.partners


def parse_size(text: str) -> int | Literal["auto"]:
    if (text := text.strip().lower()) == "auto":
        return "auto"
    number = int(text[:20]) if text.isdecimal() else SIZES.get(text, 0)
    if not 1 <= number <= MAX_SIZE:
        raise InputError(f"the size {text!r} is not auto, {', '.join(SIZES)} or a number from 1 to {MAX_SIZE}.")
    return number


def parse_memory(text: str) -> int:
    with suppress(ValidationError):
        whole = re.fullmatch(r"\d{1,15}(\.\d+)? ?[kmgt]i?b?", text.strip().lower())  # pydantic reads just the start
        if whole and (size := TypeAdapter(ByteSize).validate_python(whole[0])):
            return int(size)
    raise InputError(f"the memory {text!r} is not a size with its unit, such as 20GB or 1.5GiB.")


def shipped_claims() -> list[Claim]:
    return [claim for file in sorted(CLAIMS.glob("test_*.py")) for claim in claims_in(import_file(file))]


def resolve(options: Options, defined: dict[str, Model], scratch: Path | None = None) -> Settings:
    """`defined` has the user's own model fixtures, which replace shipped ones of the same name."""
    models, store = shipped_models() | defined, Store(options.evidence)
    path = options.thresholds or next(path for path in (options.folder / THRESHOLDS.name, THRESHOLDS) if path.exists())
    thresholds = read_thresholds(path)
    check_thresholds(path, thresholds, {claim.id: claim.measures for claim in shipped_claims()}, models)
    stored = stored_models(store)
    chosen = Chooser(models, stored, options.compute).choose(options.models, options.endpoint)
    for name, model in models.items():
        models[name] = replace(model, precision=None if model.endpoint else options.precision or model.precision)
    manifests = [manifest for _, manifest in store.manifests()]
    size = thresholds.rules.auto.looks[0] if options.size == "auto" else options.size
    chosen = chosen or [name for name in PAPER if at_hand(models[name], manifests, options.compute)]
    if not chosen:
        chosen, size = SMALL[:1], size or SIZES["quick"]
    protocol = _protocol(options.protocol, stored)
    return Settings(
        options=options,
        models=models,
        chosen=chosen,
        study=Study(protocol, size or SIZES["paper"]),
        variations=read_variations(FIXTURES, protocol, EXPERIMENTS) if options.robustness else None,
        thresholds=thresholds,
        baseline=read_baseline(options.baseline) if options.baseline else None,
        scratch=scratch,
    )


def _protocol(given: str | None, stored: dict[str, StoredModel]) -> Protocol:
    for model in stored.values() if given else ():
        if given in model.protocols:
            return model.protocols[given]
    return read_protocol(FIXTURES, Path(given).expanduser().absolute() if given else None)
