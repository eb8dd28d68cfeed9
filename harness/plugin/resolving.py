"""From options to a Run. Whatever is wrong with the input is found here, before any long work."""

import re
import shutil
import tempfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from listcount.errors import InputError
from listcount.fixtures import FIXTURES, THRESHOLDS
from listcount.fixtures import models as shipped
from listcount.plugin.choosing import choose, model_fixtures, serve, with_partners
from listcount.plugin.options import SIZES, path_option
from listcount.plugin.run import Run
from listcount.prompts.loading import read_protocol
from listcount.recipes.recipe import Study
from listcount.recipes.sites import Local, Site
from listcount.recipes.supply import at_hand
from listcount.store.store import Store
from listcount.verdicts.baseline import read_baseline
from listcount.verdicts.reading import check_thresholds, declared_measures, read_thresholds


def resolve(config: pytest.Config) -> Run:
    option = config.option
    if option.no_compute and option.compute_only:
        raise InputError("--no-compute and --compute-only leave nothing to do; give one of them.")
    models = model_fixtures(config)
    path = path_option(config, "thresholds")
    thresholds = read_thresholds(path := path if option.thresholds or path.exists() else THRESHOLDS)
    check_thresholds(path, thresholds, declared_measures(claim_files(config)), models)
    store = Store(path_option(config, "evidence"))
    stored = [manifest for _, manifest in store.manifests()]
    sources = {manifest.source for manifest in stored}
    if option.endpoint is None:
        chosen = [name for word in option.models or [] for name in choose(word, models, sources, "--models")]
    else:
        chosen = [serve(option.models or [], option.endpoint, models)]
    for name in chosen:
        models[name] = with_partners(name, models, sources)
    protocol = read_protocol(FIXTURES, path_option(config, "protocol") if option.protocol else None)
    if option.precision:
        models = {name: replace(model, precision=option.precision) for name, model in models.items()}
    models = {name: replace(model, precision=None) if model.endpoint else model for name, model in models.items()}
    size = option.size or SIZES["paper"]
    if not chosen:
        chosen = [name for name in shipped.PAPER if at_hand(models[name], stored, compute=not option.no_compute)]
    if not chosen:
        chosen, size = shipped.SMALL[:1], option.size or SIZES["quick"]
    return Run(
        models=models,
        chosen=list(dict.fromkeys(chosen)),
        named=bool(option.models),
        compute=not option.no_compute,
        stream_corpora=option.corpora,
        delete_weights=option.delete_weights,
        study=Study(protocol, size),
        thresholds=thresholds,
        baseline=read_baseline(path_option(config, "baseline")) if option.baseline is not None else None,
        evidence=store.root,
        scratch=Path(tempfile.mkdtemp(prefix="listcount-")),
    )


def site_of(config: pytest.Config) -> Site:
    option = config.option
    if option.executor == "local" or option.no_compute:
        return Local()
    if not find_spec("submitit"):
        raise InputError("--executor=slurm needs the `slurm` extra: pip install submitit.")
    if not (shutil.which("sbatch") or option.plan):
        raise InputError("--executor=slurm needs Slurm's commands, and sbatch is not on the PATH.")
    from listcount.recipes.slurm import Slurm

    settings = dict(option.slurm_option or []) | (
        {"partition": option.slurm_partition} if option.slurm_partition else {}
    )
    return Slurm(path_option(config, "out") / "slurm", option.slurm_gpus, option.slurm_time, settings)


def claim_files(config: pytest.Config) -> list[Path]:
    """The shipped claims, and the test files in or beside each path that pytest was given."""
    given = [config.invocation_params.dir / arg.partition("::")[0] for arg in config.args]
    folders = {FIXTURES.with_name("claims"), *(p.parent if p.is_file() else p for p in given)}
    files = sorted({file.resolve() for folder in folders for file in folder.glob("test_*.py")})
    return [file for file in files if re.search(rb"^@claim\(", file.read_bytes(), re.MULTILINE)]
