"""Residuals at the answer position: of the probe set, and of its three controls."""

import json
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from listcount.analysis.generations import Generations
from listcount.analysis.residuals import Residuals
from listcount.prompts.lattice import Prompt
from listcount.prompts.padding import padded
from listcount.prompts.protocol import WORDS
from listcount.recipes import generations
from listcount.recipes.generations import absent, contexts, record, stored
from listcount.recipes.recipe import Recipe, Study, Tick, batches
from listcount.store.files import digest
from listcount.store.store import Record, Shelf

if TYPE_CHECKING:
    from listcount.engine.engine import Engine
    from listcount.engine.turn import Turn

KIND = "residuals"


def save(
    engine: "Engine", shelf: Shelf, kind: str, records: list[Record], turns: list["Turn"], layers: slice = slice(None)
) -> None:
    """One array [layer, row, hidden] for the batch, and a record that points into it for each turn that has a state."""
    kept = {at: row for row, at in enumerate(at for at, turn in enumerate(turns) if turn.states is not None)}
    array = shelf.add_array(np.stack([engine.residuals(turns[at])[layers] for at in kept], axis=1)) if kept else None
    for turn in turns:
        turn.states = None
    places = [{"array": array if at in kept else None, "row": kept.get(at)} for at in range(len(turns))]
    shelf.add(kind, [one | place for one, place in zip(records, places, strict=True)])


def capture(
    kind: str, layers: slice, engine: "Engine", shelf: Shelf, study: Study, prompts: list[Prompt], tick: Tick
) -> None:
    """Answer and capture in one pass. The answers serve the lattice too."""
    answered = shelf.by_prompt(generations.KIND)
    for turns in batches(engine.run(engine.codec.turns([one.text for one in prompts]), ("residual",)), tick):
        records = [record(prompts[turn.index], turn) for turn in turns]
        save(engine, shelf, kind, records, turns, layers)
        shelf.add(generations.KIND, [one for one in records if one["prompt"] not in answered])


def padded_kind(study: Study) -> str:
    return f"padded-{max(study.protocol.lengths)}"  # the longest list sets the token counts


def capture_padded(engine: "Engine", shelf: Shelf, study: Study, prompts: list[Prompt], tick: Tick) -> None:
    """The padding depends on the tokenizer and the pool, so a record is filed under the list that it was made from."""
    asked = padded(study.protocol, prompts, engine.codec.count_tokens)
    for turns in batches(engine.run(engine.codec.turns([one.text for one in asked]), ("residual",)), tick):
        names = [{"prompt": prompts[turn.index].text, "asked": asked[turn.index].text} for turn in turns]
        records = [
            record(asked[turn.index], turn) | name | study.given("pool")
            for turn, name in zip(turns, names, strict=True)
        ]
        save(engine, shelf, padded_kind(study), records, turns)


def capture_untrained(engine: "Engine", shelf: Shelf, study: Study, prompts: list[Prompt], tick: Tick) -> None:
    """The same tokens through random weights. This destroys the model, so it runs last."""
    engine.forget(seed=0)
    records = stored(shelf, KIND, prompts)
    for turns in batches(engine.look(contexts(engine, records), ("residual",)), tick):
        save(engine, shelf, "untrained", [{"prompt": prompts[turn.index].text} for turn in turns], turns)


def assemble(shelf: Shelf, prompts: list[Prompt], records: list[Record]) -> Residuals:
    places = [(one["array"], one["row"]) for one in records]
    arrays = {name: array for name in {name for name, _ in places} if name and (array := shelf.array(name)) is not None}
    answers = Generations.of(prompts, records)
    key = digest(json.dumps([places, answers.length.tolist(), answers.answer.tolist()]).encode())
    return Residuals(answers, arrays, places, key)


def read(shelf: Shelf, study: Study) -> Residuals:
    return assemble(shelf, study.probe_set, stored(shelf, KIND, study.probe_set))


def read_padded(shelf: Shelf, study: Study) -> Residuals:
    records = [one | {"prompt": one["asked"]} for one in stored(shelf, padded_kind(study), study.probe_set)]
    prompts = [replace(one, condition="padded_words") for one in study.probe_set]
    return assemble(shelf, prompts, records)


def read_untrained(shelf: Shelf, study: Study) -> Residuals:
    random = shelf.by_prompt("untrained")
    records = [one | random[one["prompt"]] if one["array"] else one for one in stored(shelf, KIND, study.probe_set)]
    return assemble(shelf, study.probe_set, records)


def other_conditions(study: Study) -> list[Prompt]:
    return [prompt for prompt in study.lattice if prompt.condition != WORDS]


def read_others(shelf: Shelf, study: Study) -> Residuals:
    return assemble(shelf, other_conditions(study), stored(shelf, "others", other_conditions(study)))


def with_residuals(shelf: Shelf, study: Study) -> list[Prompt]:
    records = shelf.by_prompt(KIND)
    return [prompt for prompt in study.probe_set if records[prompt.text]["array"]]


RESIDUALS = Recipe(read, lambda shelf, study: absent(shelf, KIND, study.probe_set), partial(capture, KIND, slice(None)))
OTHERS = Recipe(
    read_others,
    lambda shelf, study: absent(shelf, "others", other_conditions(study)),
    partial(capture, "others", slice(-1, None)),  # transfer is measured at the last layer only
    gated=False,
)
PADDED = Recipe(
    read_padded,
    lambda shelf, study: absent(shelf, padded_kind(study), study.probe_set),
    capture_padded,
    gated=False,
    way="padded",
)
UNTRAINED = Recipe(
    read_untrained,
    lambda shelf, study: absent(shelf, "untrained", with_residuals(shelf, study)),
    capture_untrained,
    needs=("residuals",),
    most=lambda study, layers: len(study.probe_set),
    gated=False,
)
