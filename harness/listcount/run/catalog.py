"""What a store holds, with no run: its models, and their answers and residuals as tables."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from listcount.analysis.residuals import as_float32
from listcount.errors import InputError, suggest
from listcount.model import PRECISIONS, Model, Precision
from listcount.paper import CHECKPOINTS
from listcount.paths import FIXTURES
from listcount.protocol.loading import read_protocol
from listcount.protocol.schema import Protocol
from listcount.store import migration
from listcount.store.records import Manifest
from listcount.store.store import ModelStore, Record, Store

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = ("ask", "condition", "length", "prompt", "text", "answer", "truncated", "form")  # and "model"
# The kinds that hold answers with no intervention, by the start of their names; and any label in place of the ask.
LABELS = {"answers": None, "enumerated": None, "plain": "plain_prompt", "own": "own_settings", "padded": "padded"}


@dataclass
class StoredModel:
    """One set of weights in one precision."""

    name: str
    store: ModelStore
    manifest: Manifest

    def answers(self) -> "DataFrame":
        """A row for each stored prompt with no intervention, with the columns of answers.jsonl."""
        kinds = [kind for kind in self.kinds if kind.partition("-")[0] in LABELS]
        return self._table([row for kind in kinds for row in self._labelled(kind)])

    def residuals(self) -> tuple[NDArray[np.float32], "DataFrame"]:
        """Each block's output at the answer position [list, layer, hidden], and a row of `answers` for each list."""
        rows = [
            row for row in self._labelled("residuals") if row["array"] and self.store.array(row["array"]) is not None
        ]
        if not rows:
            raise InputError(f"The store holds no residuals of {self.name}. A probe claim stores them.")
        states = [as_float32(cast(NDArray[Any], self.store.array(row["array"]))[:, row["row"]]) for row in rows]
        return np.stack(states), self._table(rows)

    @property
    def kinds(self) -> list[str]:
        folders = {path.parent.name for path in self.store.folder.glob("*/*.jsonl")}
        return sorted(folders - {"manifests", "protocols", "analyses"})

    @cached_property
    def protocols(self) -> dict[str, Protocol]:
        """Those that it was run under, by name. Release 0.1 did not keep them."""
        return {record["name"]: Protocol.model_validate(record["protocol"]) for record in self.store.all("protocols")}

    @property
    def model(self) -> Model:
        """One that finds this evidence again."""
        made, variant = self.manifest, self.manifest.variant
        named_precision = variant.precision in PRECISIONS and (variant.precision == "nf4" or "@" in self.name)
        return Model(
            made.source,
            revision=variant.weights,
            precision=cast(Precision, variant.precision) if named_precision else None,
            chat=variant.chat,
            reasoning=variant.reasoning,
            tokenizer=made.tokenizer,
            adapter=made.adapter,
            template_args=variant.template_args,
            system=variant.system,
            trust_remote_code=variant.remote_code,
            endpoint=made.endpoint,
        )

    def __repr__(self) -> str:
        made, asked = self.manifest, [row for row in self._labelled("answers") if row["ask"] == "default"]
        cells = Counter((row["condition"], row["length"]) for row in asked if row["condition"] != "multi_word")
        protocols = [f"{name}{' (as shipped)' * (it == _shipped())}" for name, it in self.protocols.items()]
        kinds = (f"{kind} {sum(1 for _ in self.store.all(kind)):,}" for kind in self.kinds)
        settings = ", ".join(filter(None, [made.adapter and f"adapter={made.adapter!r}", self.model.prompting]))
        size = sum(path.stat().st_size for path in self.store.folder.glob("*/*"))
        return (
            f"{self.name}{', SYNTHETIC' * made.synthetic}\n"
            f"  weights:   {made.source} at {made.variant.weights[:12]}{settings and f', with {settings}'}\n"
            f"  precision: {made.variant.precision or 'not known'}\n"
            f"  protocol:  {', '.join(protocols) or 'not recorded'}\n"
            f"  size:      {min(cells.values(), default=0)} lists a cell, in {len(cells)} cells\n"
            f"  kinds:     {', '.join(kinds)}\n"
            f"  bytes:     {size:,}"
        )

    def _labelled(self, kind: str) -> list[Record]:
        """One record for each prompt: of several, the one that is in no doubt and was let run longest."""
        records = sorted(self.store.all(kind), key=lambda record: ("redo" not in record, record.get("used", 0)))
        rows = {}
        for record in records:
            row = {"form": "direct"} | ({} if "length" in record else _labels_of(record["prompt"])) | record
            row["ask"] = LABELS.get(kind.partition("-")[0]) or row["ask"]
            if "asked" in record:
                row |= {"prompt": record["asked"], "condition": "padded_words"}
            rows[row["prompt"]] = row
        return sorted(
            rows.values(), key=lambda row: (str(row["ask"]), str(row["condition"]), row["length"] or 0, row["prompt"])
        )

    def _table(self, rows: list[Record]) -> "DataFrame":
        import pandas  # a third of a second, which a run does not need

        table = pandas.DataFrame(rows, columns=list(COLUMNS)).astype({"answer": "Int64"})
        table.insert(0, "model", self.name)
        return table


class EvidenceStore:
    """Indexed by the names in `models`."""

    def __init__(self, folder: Path) -> None:
        self._models = stored_models(Store(folder))
        if not self._models:
            raise InputError(f"{folder} holds no evidence.")

    @property
    def models(self) -> list[str]:
        return list(self._models)

    def __getitem__(self, name: str) -> StoredModel:
        if name not in self._models:
            raise KeyError(f"The store holds no model called {name}. {suggest(name, self._models)}")
        return self._models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self._models.values()))


def stored_models(store: Store) -> dict[str, StoredModel]:
    """By the name that each was run under. Where several share one, it gains their precision and weights."""
    manifests = migration.without_superseded(dict(store.manifests()))
    fixtures = {checkpoint.source: name for name, checkpoint in CHECKPOINTS.items()}
    names = {folder: made.name or fixtures.get(made.source, made.source) for folder, made in manifests.items()}
    for detail in (lambda folder: manifests[folder].variant.precision, lambda folder: folder[:8]):
        counts = Counter(names.values())
        names = {folder: name if counts[name] == 1 else f"{name}@{detail(folder)}" for folder, name in names.items()}
    found = [StoredModel(name, store.model_store(folder), manifests[folder]) for folder, name in names.items()]
    return {model.name: model for model in sorted(found, key=lambda model: model.name)}


@cache
def _shipped() -> Protocol:
    return read_protocol(FIXTURES)


def _labels_of(prompt: str) -> Record:
    """Release 0.1 kept no labels, so they are worked out from the prompt. What cannot be told is None."""
    protocol, ask, bracketed = _shipped(), None, re.findall(r"\[([^][]*)\]", prompt)
    items = bracketed[-1] if bracketed else None
    for name, wording in protocol.asks:
        before, _, after = wording.partition("{list}")
        if prompt.startswith(before) and prompt.endswith(after):
            ask, items = name, prompt.removeprefix(before).removesuffix(after)
    if not items or "," in items:
        return {"ask": ask, "condition": items and "multi_word", "length": items and items.count(",") + 1}
    pools = [*protocol.pools.items(), *protocol.second_pools.items()]
    condition = next((name for name, pool in pools if all(item in pool for item in items.split())), None)
    return {"ask": ask, "condition": condition, "length": len(items.split())}
