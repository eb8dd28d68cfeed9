"""A checkpoint's files, in a folder."""

import hashlib
import json
import math
import re
import shlex
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from safetensors import SafetensorError, safe_open

from listcount.errors import Broken, Unavailable, one_line
from listcount.hashing import file_hash

WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the first kind present is the one loaded
# The other files that transformers reads. Logs, scores and model cards beside them change no answer.
TOKENIZER = (
    "tokenizer*",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "merges.txt",
    "tekken.json",
    "*.model",
    "*.tiktoken",
    "chat_template.*",
    "config.json",
)
SETTINGS = (*TOKENIZER, "generation_config.json", "*.index.json", "*quant*_config.json", "adapter_config.json")
ADAPTER = ("adapter_model.*",)
GGUF = ("*.[gG][gG][uU][fF]",)
OWN_CODE = ("*.py", "*.json", "*.txt")  # a checkpoint's own code may read any of these
PINNED = re.compile(r"(\w[\w.-]*/\w[\w.-]*)@(\S+)")
SMALL = 10_000_000  # bytes; the Hub keeps smaller files in git, unless they are weights


@dataclass(frozen=True)
class Source:
    """A Hub id or a folder, and which of its files are wanted."""

    name: str
    revision: str = "main"
    own_code: bool = False
    tokenizer_only: bool = False

    @classmethod
    def named(cls, name: str, own_code: bool = False, tokenizer_only: bool = False) -> "Source":
        """From a folder, a Hub id or REPO@REVISION."""
        pinned = None if Path(name).is_dir() else PINNED.fullmatch(name)
        return cls(pinned[1] if pinned else name, pinned[2] if pinned else "main", own_code, tokenizer_only)

    def files(self, names: Iterable[str]) -> list[str]:
        names = [name for name in names if "/" not in name]
        kinds = (TOKENIZER if self.tokenizer_only else SETTINGS + ADAPTER) + OWN_CODE * self.own_code
        return sorted(matching(names, kinds) + ([] if self.tokenizer_only else weight_files(names)))


@dataclass(frozen=True)
class Weights:
    source: Source
    id: str  # a Hub commit, or the hash of a folder's content
    files: dict[str, str]  # the hash of each that can change an answer
    folder: Path  # where they are, or will be
    parameters: int
    download: tuple[str, ...] = ()  # files still to fetch...
    download_bytes: int = 0  # ...and their size
    licence: str | None = None
    gated: bool = False
    size: int = 0  # the bytes of its weights

    @property
    def is_local(self) -> bool:
        return self.folder == Path(self.source.name)

    @property
    def has_adapter(self) -> bool:
        return "adapter_config.json" in self.files

    @property
    def is_adapter(self) -> bool:
        return only_adapter(list(self.files))


def content_id(*parts: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def matching(names: Iterable[str], kinds: tuple[str, ...]) -> list[str]:
    return sorted(name for name in names if any(fnmatch(name, kind) for kind in kinds))


def weight_files(names: list[str]) -> list[str]:
    return next((found for kind in WEIGHTS if (found := matching(names, (kind,)))), [])


def only_adapter(names: list[str]) -> bool:
    return "adapter_config.json" in names and bool(matching(names, ADAPTER)) and not weight_files(names)


def is_whole(source: Source, names: list[str]) -> bool:
    return source.tokenizer_only or only_adapter(names) or ("config.json" in names and bool(weight_files(names)))


def serve_gguf(name: str, how: str) -> str:
    """`how` is the option that names it to llama.cpp."""
    return (
        f"{name} is in GGUF format, which is run through a server, for its answers alone. Start "
        f"`llama-server {how} {shlex.quote(name)} --jinja --alias gguf --port 8080`, "
        "then run with --models=gguf --endpoint=http://localhost:8080/v1."
    )


def hub_hash(path: Path) -> str:
    """The hash under which the Hub would list a file: git's for a small one, else SHA-256."""
    if path.stat().st_size > SMALL or path.suffix in (".safetensors", ".bin", ".model"):
        return file_hash(path)
    return hashlib.sha1(b"blob %d\0" % len(data := path.read_bytes()) + data).hexdigest()


def in_folder(
    source: Source, folder: Path | None = None, commit: str | None = None, hash_of: Callable[[Path], str] = hub_hash
) -> Weights:
    """The checkpoint in a folder, which is the source itself unless another is given."""
    folder = folder or Path(source.name)
    try:
        if not (names := [path.name for path in folder.iterdir() if path.is_file()]):
            raise Unavailable(f"{folder} is no checkpoint: it holds no files.")  # as when a disk is not mounted
        shards = [] if source.tokenizer_only else _shards(folder, names)
        if not is_whole(source, names):
            if ggufs := matching(names, GGUF):
                raise Broken(serve_gguf(str(folder / ggufs[0]), "-m"))
            raise Broken(f"{folder} is no checkpoint: it needs config.json and {' or '.join(WEIGHTS)}.")
        parameters, wanted = sum(_parameters(folder / name) for name in shards), sorted({*shards, *source.files(names)})
        size = sum((folder / name).stat().st_size for name in shards)
        with ThreadPoolExecutor() as pool:
            files = dict(zip(wanted, pool.map(hash_of, [folder / name for name in wanted]), strict=True))
    except (OSError, ValueError, KeyError, RecursionError, SafetensorError) as error:
        raise Broken(f"the checkpoint in {folder} is incomplete or damaged: {one_line(error)}") from None
    return Weights(source, commit or content_id(files), files, folder, parameters, size=size)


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


def old_id(weights: Weights) -> str:
    """What release 0.1 called these weights in its store."""
    if not weights.is_local:
        return weights.id
    names = [path.name for path in weights.folder.iterdir() if path.is_file()]
    adapters = [name for name in names if name.startswith("adapter_model.")]
    settings = matching(names, ("*.json", "*.txt", "*.jinja", "*.model", "*.tiktoken", "*.py"))
    names = _shards(weights.folder, names) + adapters + settings
    return hashlib.sha256(
        json.dumps([names, [file_hash(weights.folder / name) for name in names]]).encode()
    ).hexdigest()
