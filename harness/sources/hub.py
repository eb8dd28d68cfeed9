"""A checkpoint's files, on the Hugging Face Hub or in its cache."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import huggingface_hub as hf
from huggingface_hub import errors

from listcount.errors import Unavailable, one_line
from listcount.model import Model
from listcount.sources.machine import GB
from listcount.sources.weights import Weights, in_folder, settings_files, weight_files

TIMEOUT = 30


def cached(model: Model) -> Weights | None:
    """The downloaded copy, found without the network."""
    with suppress(Unavailable, ValueError):
        config = hf.try_to_load_from_cache(model.source, "config.json", revision=model.revision)
        if isinstance(config, str):
            return in_folder(Path(config).parent, commit=Path(config).parent.name)
    return None


def current(model: Model) -> Weights:
    """The commit that the revision names now, or the downloaded copy if the Hub does not answer."""
    try:
        with _explained(model):
            info = hf.model_info(model.source, revision=model.revision, files_metadata=True, timeout=TIMEOUT)
    except Unavailable:
        if weights := cached(model):
            return weights
        raise
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
    shards = weight_files(sizes)
    if not shards or "config.json" not in sizes or info.sha is None:
        raise Unavailable(f"{model.source} holds no transformers checkpoint (config.json and its weights).")
    parameters = info.safetensors.total if info.safetensors else sum(sizes[name] for name in shards) // 2
    found = {
        name: hf.try_to_load_from_cache(model.source, name, revision=info.sha)
        for name in shards + settings_files(sizes)
    }
    missing = tuple(name for name, path in found.items() if not isinstance(path, str))
    folder = None if missing else Path(str(found["config.json"])).parent
    licence = next((tag.removeprefix("license:") for tag in info.tags or [] if tag.startswith("license:")), None)
    return Weights(
        info.sha, folder, parameters, missing, sum(map(sizes.__getitem__, missing)), licence, bool(info.gated)
    )


def layers(model: Model, weights: Weights) -> int | None:
    """From config.json, which is fetched past the cache if need be."""
    with suppress(Unavailable), _explained(model), tempfile.TemporaryDirectory() as scratch:
        fetch = partial(hf.hf_hub_download, model.source, "config.json", revision=weights.id, cache_dir=scratch)
        config = weights.folder / "config.json" if weights.folder else Path(fetch())
        return int(json.loads(config.read_bytes())["num_hidden_layers"])
    return None


def check_access(model: Model, weights: Weights) -> None:
    """Find out now, not after hours on other models, that a download would be refused."""
    with _explained(model):
        hf.get_hf_file_metadata(hf.hf_hub_url(model.source, "config.json", revision=weights.id), timeout=TIMEOUT)


def free_disk() -> int:
    cache = Path(hf.constants.HF_HUB_CACHE).absolute()
    return shutil.disk_usage(next(path for path in (cache, *cache.parents) if path.exists())).free


def check_disk(size: int, promised: int = 0) -> None:
    """`promised` is what the run's earlier downloads will take and keep."""
    if size > (free := free_disk()) - promised:
        others = f", of which this run's other downloads take {promised / GB:.1f} GB" * bool(promised)
        offer = "Pass --delete-weights to keep only the evidence of each model, make" if size <= free else "Make"
        raise Unavailable(
            f"its download is {size / GB:.1f} GB, and {hf.constants.HF_HUB_CACHE} has {free / GB:.1f} GB free{others}. "
            f"{offer} room, or set HF_HOME to a larger disk."
        )


def delete_download(model: Model, weights: Weights) -> None:
    """Only the files that were absent before this run."""
    if weights.download:
        cache = hf.scan_cache_dir()
        ours = [
            one
            for repo in cache.repos
            for one in repo.revisions
            if (repo.repo_id, one.commit_hash) == (model.source, weights.id)
        ]
        fetched = [
            file
            for one in ours
            for file in one.files
            if str(file.file_path.relative_to(one.snapshot_path)) in weights.download
        ]
        cache.delete_files(*fetched).execute()


def download(model: Model, weights: Weights) -> Path:
    check_disk(weights.download_bytes)
    with _explained(model):
        # By revision, not commit, so that the cache can resolve that name when offline.
        folder = Path(
            hf.snapshot_download(model.source, revision=model.revision, allow_patterns=list(weights.download))
        )
    if folder.name != weights.id:
        raise Unavailable(f"{model.source} changed on the Hub during this run. Run again.")
    return folder


@contextmanager
def _explained(model: Model) -> Iterator[None]:
    name = model.source
    try:
        yield
    except errors.GatedRepoError:  # a subclass of the next
        raise Unavailable(
            f"{name} is gated. Accept its licence at https://huggingface.co/{name}, "
            "then set HF_TOKEN or run `hf auth login`."
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise Unavailable(
            f"{name} is neither a folder nor a model on the Hub. Check the spelling; if it is private, set HF_TOKEN."
        ) from None
    except errors.RevisionNotFoundError:
        raise Unavailable(f"{name} has no revision {model.revision}.") from None
    except errors.HfHubHTTPError as error:
        raise Unavailable(
            f"the Hub refused {name} (HTTP {error.response.status_code}). Check the spelling and HF_TOKEN."
        ) from None
    except Exception as error:  # offline, or a transport error of the client's HTTP library
        raise Unavailable(f"{name} could not be fetched from the Hub: {one_line(error)}") from None
