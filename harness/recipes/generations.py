"""The model's answer to each prompt of a set."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from listcount.analysis.generations import Generations
from listcount.prompts.lattice import Prompt
from listcount.recipes.recipe import Recipe, Study, Tick, batches
from listcount.store.store import Record, Shelf

if TYPE_CHECKING:
    from listcount.engine.engine import Engine
    from listcount.engine.turn import Turn

KIND = "answers"


def absent(shelf: Shelf, kind: str, prompts: list[Prompt]) -> list[Prompt]:
    done = shelf.by_prompt(kind)
    return list({prompt.text: prompt for prompt in prompts if prompt.text not in done}.values())


def stored(shelf: Shelf, kind: str, prompts: list[Prompt]) -> list[Record]:
    records = shelf.by_prompt(kind)
    return [records[prompt.text] for prompt in prompts]


def record(prompt: Prompt, turn: "Turn") -> Record:
    return {"prompt": prompt.text, **turn.reply(), **turn.tokenized(prompt.items)}


def contexts(engine: "Engine", records: list[Record], until: str = "position") -> list[list[int]]:
    """Each prompt's tokens, and the model's own up to the answer position (or to its first digit: "answer_at")."""
    texts = list({one["prompt"]: None for one in records})
    prompts = dict(zip(texts, engine.codec.encode(texts), strict=True)) if texts else {}
    return [prompts[one["prompt"]] + one["tokens"][: one[until]] for one in records]


def store_answers(
    shelf: Shelf, kind: str, prompts: list[Prompt], turns: Iterable["Turn"], tick: Tick, given: Record | None = None
) -> None:
    for finished in batches(turns, tick):
        shelf.add(kind, [record(prompts[turn.index], turn) | (given or {}) for turn in finished])


def answering(
    prompts: Callable[[Study], list[Prompt]],
    kind: Callable[[Study], str] = lambda study: KIND,
    plain: bool = False,
    enumerating: bool = False,
) -> Recipe:
    """The recipe for the answers to some prompts. Each way of asking needs its own kind."""

    def make(engine: "Engine", shelf: Shelf, study: Study, todo: list[Prompt], tick: Tick) -> None:
        turns = engine.answer([one.text for one in todo], plain, enumerating)
        store_answers(shelf, kind(study), todo, turns, tick, study.given("plain_suffix") if plain else None)

    return Recipe(
        lambda shelf, study: Generations.of(asked := prompts(study), stored(shelf, kind(study), asked)),
        lambda shelf, study: absent(shelf, kind(study), prompts(study)),
        make,
        insides=False,
    )


GENERATIONS = answering(lambda study: study.lattice)
