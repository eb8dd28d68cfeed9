"""A checkpoint's files, in a folder."""

import hashlib
import json
import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from safetensors import SafetensorError, safe_open

from listcount.errors import Unavailable, one_line
from listcount.hashing import file_hash

SETTINGS = ("*.json", "*.txt", "*.jinja", "*.model", "*.tiktoken", "*.py")
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the first kind present is the one loaded


@dataclass(frozen=True)
class Weights:
    id: str  # a Hub commit, or the hash of a folder's content
    folder: Path | None  # None until downloaded
    parameters: int
    download: tuple[str, ...] = ()  # files still to fetch...
    download_bytes: int = 0  # ...and their size
    licence: str | None = None
    gated: bool = False


def weight_files(names: Iterable[str]) -> list[str]:
    names = sorted(names)
    return next((found for kind in WEIGHTS if (found := [name for name in names if fnmatch(name, kind)])), [])


def settings_files(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if "/" not in name and any(fnmatch(name, kind) for kind in SETTINGS))


def in_folder(folder: Path, commit: str | None = None) -> Weights:
    """The checkpoint in a folder, known by its commit if it has one and otherwise by its content."""
    try:
        names = [path.name for path in folder.iterdir() if path.is_file()]
        shards = _shards(folder, names)
        if "config.json" not in names or not shards:
            raise Unavailable(f"{folder} is no checkpoint: it needs config.json and {' or '.join(WEIGHTS)}.")
        parameters = sum(_parameters(folder / name) for name in shards)
        adapters = [name for name in names if name.startswith("adapter_model.")]
        return Weights(commit or _content(folder, shards + adapters + settings_files(names)), folder, parameters)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise Unavailable(f"the checkpoint in {folder} is incomplete or damaged: {one_line(error)}") from None


def _shards(folder: Path, names: list[str]) -> list[str]:
    shards = set(weight_files(names))
    for index in {f"model{Path(name).suffix}.index.json" for name in shards} & set(names):
        shards.update(json.loads((folder / index).read_bytes())["weight_map"].values())
    return sorted(shards)


def _parameters(path: Path) -> int:
    if path.suffix != ".safetensors":
        return path.stat().st_size // 2  # a pickle has no header to read: take 16-bit weights
    with safe_open(path, "numpy") as file:
        return sum(math.prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118


def _content(folder: Path, names: list[str]) -> str:
    with ThreadPoolExecutor() as pool:
        hashes = list(pool.map(file_hash, [folder / name for name in names]))
    return hashlib.sha256(json.dumps([names, hashes]).encode()).hexdigest()
