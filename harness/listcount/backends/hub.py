"""A checkpoint's files, on the Hugging Face Hub or in its cache."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import huggingface_hub as hf
from huggingface_hub import errors
from huggingface_hub.file_download import repo_folder_name

from listcount.backends.checkpoints import (
    ADAPTER,
    GGUF,
    WEIGHTS,
    Source,
    Weights,
    hub_hash,
    in_folder,
    is_whole,
    matching,
    serve_gguf,
    weight_files,
)
from listcount.backends.machine import GB
from listcount.errors import Unavailable, one_line

TIMEOUT = 30


def cached(source: Source) -> Weights | None:
    """The downloaded copy, found without the network."""
    with suppress(Unavailable, ValueError):
        for name in ("config.json", "adapter_config.json", "tokenizer_config.json"):
            if isinstance(path := hf.try_to_load_from_cache(source.name, name, revision=source.revision), str):
                return in_folder(source, Path(path).parent, Path(path).parent.name, _cached_hash)
    return None


def _cached_hash(path: Path) -> str:
    """The cache names each file by the Hub's hash of it, and links to that where it can."""
    return path.readlink().name if path.is_symlink() else hub_hash(path)


def current(source: Source) -> Weights:
    """The commit that the revision names now. It downloads nothing, and fails if a download would be refused."""
    with _explained(source):
        info = hf.model_info(source.name, revision=source.revision, timeout=TIMEOUT)
    names = source.files(listed := [file.rfilename for file in info.siblings or []])
    if info.sha is None or not is_whole(source, names):
        if matching(listed, GGUF):
            raise Unavailable(serve_gguf(source.name, "-hf"))
        raise Unavailable(f"{source.name} holds no transformers checkpoint (config.json and its weights).")
    repository = Path(hf.constants.HF_HUB_CACHE, repo_folder_name(repo_id=source.name, repo_type="model"))
    folder = repository / "snapshots" / info.sha
    licence = next((tag.removeprefix("license:") for tag in info.tags or [] if tag.startswith("license:")), None)
    if not (missing := tuple(name for name in names if not (folder / name).is_file())):
        return replace(in_folder(source, folder, info.sha, _cached_hash), licence=licence, gated=bool(info.gated))

    def look_up(name: str) -> tuple[str, int]:
        if name not in missing:
            return _cached_hash(folder / name), (folder / name).stat().st_size
        found = hf.get_hf_file_metadata(hf.hf_hub_url(source.name, name, revision=info.sha), timeout=TIMEOUT)
        return str(found.etag), found.size or 0

    with _explained(source), ThreadPoolExecutor() as pool:
        hashes, sizes = (
            dict(zip(names, column, strict=True)) for column in zip(*pool.map(look_up, names), strict=True)
        )
    whole = sum(sizes[name] for name in weight_files(names))
    parameters = info.safetensors.total if info.safetensors else whole // 2
    size = sum(sizes[name] for name in missing if not (repository / "blobs" / hashes[name]).exists())
    return Weights(source, info.sha, hashes, folder, parameters, missing, size, licence, bool(info.gated), whole)


def settings(weights: Weights, name: str = "config.json") -> dict[str, Any]:
    """One of its JSON files. Empty if it cannot be read: loading will say why."""
    with suppress(ValueError, TypeError, RecursionError):
        return dict(json.loads(_small_file(weights, name)))
    return {}


def chat_template(weights: Weights) -> str:
    own = _small_file(weights, "chat_template.jinja").decode(errors="replace")
    return own or str(settings(weights, "tokenizer_config.json").get("chat_template", ""))


def _small_file(weights: Weights, name: str) -> bytes:
    """Fetched past the cache if need be. Empty if it is not there."""
    with suppress(Unavailable), _explained(weights.source), tempfile.TemporaryDirectory() as scratch:
        path = weights.folder / name
        if name in weights.download:
            path = Path(hf.hf_hub_download(weights.source.name, name, revision=weights.id, cache_dir=scratch))
        return path.read_bytes()
    return b""


def cache_disk() -> Path:
    """The cache's folder, or the nearest one above it that exists."""
    cache = Path(hf.constants.HF_HUB_CACHE).absolute()
    return next(path for path in (cache, *cache.parents) if path.exists())


def free_disk() -> int:
    return shutil.disk_usage(cache_disk()).free


def check_disk(size: int, promised: int = 0) -> None:
    """`promised` is what the run's earlier downloads will take and keep."""
    if size > (free := free_disk()) - promised:
        others = f", of which this run's other downloads take {promised / GB:.1f} GB" * bool(promised)
        offer = "Pass --delete-weights to keep only the evidence of each model, make" if size <= free else "Make"
        raise Unavailable(
            f"its download is {size / GB:.1f} GB, and {hf.constants.HF_HUB_CACHE} has {free / GB:.1f} GB free{others}. "
            f"{offer} room, or set HF_HOME to a larger disk."
        )


def delete_download(weights: Weights) -> None:
    """Only the files that were absent before this run."""
    if weights.download:
        cache = hf.scan_cache_dir()
        ours = [
            revision
            for repo in cache.repos
            for revision in repo.revisions
            if (repo.repo_id, revision.commit_hash) == (weights.source.name, weights.id)
        ]
        fetched = [
            file
            for revision in ours
            for file in revision.files
            if str(file.file_path.relative_to(revision.snapshot_path)) in weights.download
        ]
        cache.delete_files(*fetched).execute()


def download_settings(weights: Weights) -> None:
    """All but the weights, which is enough to try the tokenizer."""
    if small := sorted({*weights.download} - {*matching(weights.download, WEIGHTS + ADAPTER)}):
        with _explained(weights.source):
            hf.snapshot_download(weights.source.name, revision=weights.id, allow_patterns=small)


def download(weights: Weights, keep: bool = True) -> None:
    """A download by revision makes that name resolve to this commit offline. So one not to be kept goes by commit."""
    if weights.download:
        check_disk(weights.download_bytes)
        source = weights.source
        with _explained(source):
            revision = source.revision if keep else weights.id
            folder = hf.snapshot_download(source.name, revision=revision, allow_patterns=list(weights.download))
        if Path(folder).name != weights.id:
            raise Unavailable(f"{source.name} changed on the Hub during this run. Run again.")


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    name = source.name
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
        raise Unavailable(f"{name} has no revision {source.revision}.") from None
    except errors.HfHubHTTPError as error:
        raise Unavailable(
            f"the Hub refused {name} (HTTP {error.response.status_code}). Check the spelling and HF_TOKEN."
        ) from None
    except Exception as error:  # offline, or a transport error of the client's HTTP library
        raise Unavailable(f"{name} could not be fetched from the Hub: {one_line(error)}") from None
