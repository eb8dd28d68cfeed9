"""Carrying the evidence of release 0.1 into a new folder, with a mark on each record that must be redone.

It takes the tokenizer and not the weights: a stored reply's tokens are read again by today's rules.
"""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress

from listcount.engine.turn import Codec, Turn
from listcount.prompts.lattice import Prompt
from listcount.prompts.padding import padded
from listcount.recipes.recipe import Study
from listcount.store import migration
from listcount.store.store import Record, Shelf

REDO = {"redo": True}


def is_sound(old: Shelf, codec: Codec) -> bool:
    """Whether the model got the tokens that it would get today, and ran as it would."""
    return all(
        made.sample_tokens == codec.facts["sample_tokens"] and not migration.flaw(made) for made in old.manifests()
    )


def carry_over(old: Shelf, new: Shelf, codec_for: Callable[..., Codec], study: Study) -> None:
    """`codec_for` takes the options of a Codec."""
    _link_arrays(old, new)
    kinds = {folder.name for folder in old.folder.iterdir() if folder.is_dir()} - {"arrays", "manifests"}
    carried, hid_tokens = {kind: list(old.all(kind)) for kind in kinds}, False
    for kind, records in carried.items():
        codec = codec_for(plain=kind == "plain-prompt", enumerating=kind.startswith("enumerated"))
        for at, record in enumerate(records):
            if "tokens" in record:
                turn = _replayed(record["tokens"], codec)
                hid_tokens |= not turn.reading.awaits and turn.text != record["text"]
                records[at] = _read_again(record, turn)
        if kind == "plain-prompt":
            records[:] = [record | study.given("plain_suffix") for record in records]
        if kind.startswith("padded"):
            records[:] = _with_their_pool(records, codec, study)
    # These two kinds kept no tokens, so they are as sound as the replies beside them.
    redone = {record["prompt"] for record in carried.get("residuals", []) if "redo" in record}
    for record in carried.get("untrained", []):
        record.update(REDO if record["prompt"] in redone else {})
    for record in carried.get("interventions", []):
        record.update(REDO if hid_tokens else {})
    for kind, records in carried.items():
        new.add(kind, records)


def _link_arrays(old: Shelf, new: Shelf) -> None:
    for array in old.folder.glob("arrays/*.npy"):
        copy = new.folder / "arrays" / array.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        with suppress(OSError):  # not every file system has links
            os.link(array, copy)
        if not copy.exists():
            shutil.copyfile(array, copy)


def _replayed(tokens: list[int], codec: Codec) -> Turn:
    turn = Turn(codec, 0, [])
    for token in tokens:
        if not turn.done:
            turn.push(token)
    return turn


def _read_again(record: Record, turn: Turn) -> Record:
    """If the stored tokens are enough for today's rules, and its residual was taken at the right one."""
    if not turn.done or (record.get("array") and turn.position != record["position"]):
        return record | REDO | {"form": "unverified"}
    kept = {key: value for key, value in record.items() if key != "redo"}
    return kept | turn.reply() | {"tokens": turn.tokens, "answer_at": turn.answer_at, "position": turn.position}


def _with_their_pool(records: list[Record], codec: Codec, study: Study) -> list[Record]:
    """Padding depends on the whole pool, which was not recorded. So each list is padded again, and compared."""
    before, _, after = study.protocol.asks.default.partition("{list}")
    lists = [record["prompt"].removeprefix(before).removesuffix(after) for record in records]
    asked = padded(study.protocol, [Prompt.of(study.protocol, "", 0, 0, items) for items in lists], codec.count_tokens)
    return [
        record | (study.given("pool") if record["asked"] == prompt.text else REDO)
        for record, prompt in zip(records, asked, strict=True)
    ]
