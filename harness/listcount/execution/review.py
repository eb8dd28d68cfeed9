"""Carrying the evidence of release 0.1 into a new folder, with a mark on each record that must be redone.

It takes the tokenizer and not the weights: a stored reply's tokens are read again by today's rules.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress

from listcount.engine.chat_format import ChatFormat
from listcount.engine.sequence import Sequence
from listcount.experiments.experiment import Study
from listcount.protocol.padding import padded
from listcount.protocol.prompts import Prompt
from listcount.store import migration
from listcount.store.store import ModelStore, Record

REDO = {"redo": True}


def is_sound(old: ModelStore, chat_format: ChatFormat) -> bool:
    """Whether the model got the tokens that it would get today, and ran as it would."""
    return all(
        made.sample_tokens == chat_format.facts["sample_tokens"] and not migration.flaw(made)
        for made in old.manifests()
    )


def carry_over(old: ModelStore, new: ModelStore, format_for: Callable[..., ChatFormat], study: Study) -> None:
    """`format_for` takes the options of a ChatFormat."""
    _link_arrays(old, new)
    kinds = {folder.name for folder in old.folder.iterdir() if folder.is_dir()} - {"arrays", "manifests"}
    carried, hid_tokens = {kind: list(old.all(kind)) for kind in kinds}, False
    for kind, records in carried.items():
        chat_format = format_for(plain=kind == "plain-prompt", enumerating=kind.startswith("enumerated"))
        for at, record in enumerate(records):
            if "tokens" in record:
                sequence = _replayed(record["tokens"], chat_format)
                hid_tokens |= not sequence.reading.awaits and sequence.text != record["text"]
                records[at] = _read_again(record, sequence)
        if kind == "plain-prompt":
            records[:] = [record | study.given("plain_suffix") for record in records]
        if kind.startswith("padded"):
            records[:] = _with_their_pool(records, chat_format, study)
    # These two kinds kept no tokens, so they are as sound as the replies beside them.
    redone = {record["prompt"] for record in carried.get("residuals", []) if "redo" in record}
    for record in carried.get("untrained", []):
        record.update(REDO if record["prompt"] in redone else {})
    for record in carried.get("interventions", []):
        record.update(REDO if hid_tokens else {})
    for kind, records in carried.items():
        new.add(kind, records)


def _link_arrays(old: ModelStore, new: ModelStore) -> None:
    for array in old.folder.glob("arrays/*.npy"):
        copy = new.folder / "arrays" / array.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        with suppress(OSError):  # not every file system has links
            os.link(array, copy)
        if not copy.exists():
            shutil.copyfile(array, copy)


def _replayed(tokens: list[int], chat_format: ChatFormat) -> Sequence:
    sequence = Sequence(chat_format, 0, [])
    for token in tokens:
        if not sequence.done:
            sequence.push(token)
    return sequence


def _read_again(record: Record, sequence: Sequence) -> Record:
    """If the stored tokens are enough for today's rules, and its residual was taken at the right one."""
    if not sequence.done or (record.get("array") and sequence.position != record["position"]):
        return record | REDO | {"form": "unverified"}
    kept = {key: value for key, value in record.items() if key != "redo"}
    return (
        kept
        | sequence.reply()
        | {"tokens": sequence.tokens, "answer_at": sequence.answer_at, "position": sequence.position}
    )


def _with_their_pool(records: list[Record], chat_format: ChatFormat, study: Study) -> list[Record]:
    """Padding depends on the whole pool, which was not recorded. So each list is padded again, and compared."""
    before, _, after = study.protocol.asks.default.partition("{list}")
    lists = [record["prompt"].removeprefix(before).removesuffix(after) for record in records]
    asked = padded(
        study.protocol, [Prompt.of(study.protocol, "", 0, 0, items) for items in lists], chat_format.count_tokens
    )
    return [
        record | (study.given("pool") if record["asked"] == prompt.text else REDO)
        for record, prompt in zip(records, asked, strict=True)
    ]
