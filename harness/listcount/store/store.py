"""The evidence store: ROOT/VARIANT/KIND/HASH.jsonl, and ROOT/VARIANT/arrays/HASH.npy."""

import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from listcount.errors import InputError
from listcount.store import files, migration
from listcount.store.records import Manifest

FORMAT = 1
Record = dict[str, Any]


@dataclass
class ModelStore:
    """The evidence of one model variant."""

    folder: Path
    spare: Path | None = None  # holds cached analyses when the store is read-only
    damaged: set[Path] = field(default_factory=set)
    settings: dict[str, Any] = field(default_factory=dict)  # of this run; a record made under others is passed over
    strict: bool = False  # whether to pass over the records that are to be redone, too
    _parsed: dict[Path, list[Record]] = field(default_factory=dict)
    _mapped: dict[str, NDArray[Any]] = field(default_factory=dict)

    def under(self, settings: dict[str, Any], strict: bool = False) -> "ModelStore":
        """The same evidence, as a run with these settings may use it."""
        return replace(self, settings=settings, strict=strict)

    def read(self, kind: str) -> list[Record]:
        """The usable records. Of two with one key the later decides, so those that are to be redone come first."""
        usable = [record for record in self.all(kind) if self._usable(record)]
        return sorted(usable, key=lambda record: "redo" not in record)

    def all(self, kind: str) -> Iterator[Record]:
        """The records of the undamaged files, in order of name."""
        for path in sorted((self.folder / kind).glob("[0-9a-f]*.jsonl")):
            if path not in self._parsed and self._intact(path):
                records = [json.loads(line) for line in path.read_bytes().splitlines()]
                if kind != "manifests" and (old := self.old_manifest):
                    records = [migration.upgraded_record(old, kind, record) for record in records]
                self._parsed[path] = records
            yield from self._parsed.get(path, ())

    def _usable(self, record: Record) -> bool:
        if self.strict and "redo" in record:
            return False
        if "given" in record and any(self.settings.get(name) != value for name, value in record["given"].items()):
            return False
        if "budgets" not in record:
            return True
        limit = max(self.settings[name] for name in record["budgets"])
        return bool(record["used"] == limit if record["cut"] else record["used"] <= limit)

    def by_prompt(self, kind: str) -> dict[str, Record]:
        """Where merged stores hold a prompt twice, the file whose name sorts last decides."""
        return {record["prompt"]: record for record in self.whole(kind)}

    def whole(self, kind: str) -> list[Record]:
        """The records, less those whose array is lost."""
        records = self.read(kind)
        lost = {name for name in {record.get("array") for record in records} if name and self.array(name) is None}
        return [record for record in records if record.get("array") not in lost]

    def add(self, kind: str, records: list[Record]) -> None:
        if records:
            files.put(self.folder / kind, "".join(f"{json.dumps(record)}\n" for record in records).encode(), ".jsonl")

    def add_array(self, array: NDArray[Any]) -> str:
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        return files.put(self.folder / "arrays", buffer.getvalue(), ".npy").name

    def array(self, name: str) -> NDArray[Any] | None:
        """Memory-mapped, or None if missing or damaged."""
        path = self.folder / "arrays" / Path(name).name
        if name not in self._mapped and path.exists() and self._intact(path):
            self._mapped[name] = np.load(path, mmap_mode="r")
        return self._mapped.get(name)

    def cached(self, key: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """A slow analysis. The key must cover all that it depends on."""
        stores = [self, *([ModelStore(self.spare)] if self.spare else [])]
        for store in stores:
            for record in store.read("analyses"):
                if record["key"] == key and (found := store.array(record["array"])) is not None:
                    return found
        result = compute()
        for store in stores:
            try:
                store.add("analyses", [{"key": key, "array": store.add_array(result)}])
            except OSError:
                continue
            break
        return result

    def manifests(self) -> list[Manifest]:
        found = [Manifest(**record) for record in self.all("manifests")]
        return [migration.upgraded_manifest(manifest) if migration.is_old(manifest) else manifest for manifest in found]

    @property
    def old_manifest(self) -> Manifest | None:
        """If release 0.1 wrote this evidence."""
        return next(filter(migration.is_old, self.manifests()), None)

    @property
    def layers(self) -> int:
        """The blocks that were found, where an earlier release took the config's word."""
        return max((bool(made.anatomy and made.layers), made.layers) for made in self.manifests())[1]

    def _intact(self, path: Path) -> bool:
        good = files.intact(path)
        self.damaged.discard(path) if good else self.damaged.add(path)
        return good


class Store:
    def __init__(self, root: Path, spare: Path | None = None) -> None:
        self.root, self.spare = root, spare
        self.damaged: set[Path] = set()
        self._shelves: dict[str, ModelStore] = {}
        if root.exists() and not root.is_dir():
            raise InputError(f"The evidence store {root} is a file; --evidence takes a folder.")
        for marker in root.glob("listcount-format-*"):
            if marker != self._marker:
                raise InputError(
                    f"The evidence in {root} is marked {marker.name}, and this listcount reads format {FORMAT}. "
                    "Upgrade listcount, or choose another --evidence folder."
                )

    @property
    def _marker(self) -> Path:
        return self.root / f"listcount-format-{FORMAT}"

    def open_for_writing(self) -> None:
        files.write_atomically(self._marker, b"")

    def model_store(self, variant: str) -> ModelStore:
        return self._shelves.setdefault(variant, ModelStore(self.root / variant, self.spare, self.damaged))

    def manifests(self) -> list[tuple[str, Manifest]]:
        """Each with the name of its folder."""
        names = sorted(folder.parent.name for folder in self.root.glob("*/manifests"))
        return [(name, manifest) for name in names for manifest in self.model_store(name).manifests()]
