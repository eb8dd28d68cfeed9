"""Answers to other prompt sets than the lattice, and to the same prompts put another way."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from listcount.analysis.generations import Generations
from listcount.prompts.lattice import Prompt, lattice, multi_word_lists, word_lists
from listcount.prompts.protocol import LONG, PARAPHRASES
from listcount.recipes.generations import KIND, absent, answering, store_answers, stored
from listcount.recipes.recipe import Recipe, Study, Tick
from listcount.store.files import digest
from listcount.store.store import Shelf

if TYPE_CHECKING:
    from listcount.engine.engine import Engine


def long_words(*asks: str) -> Callable[[Study], list[Prompt]]:
    return lambda study: [one for ask in asks for one in word_lists(study.protocol, study.size, LONG, ask)]


def words(study: Study) -> list[Prompt]:
    return word_lists(study.protocol, study.size)


def read_paraphrases(shelf: Shelf, study: Study) -> dict[str, Generations]:
    return {ask: answering(long_words(ask)).read(shelf, study) for ask in PARAPHRASES}


def enumeration_kind(study: Study) -> str:
    return f"enumerated-{digest(study.protocol.enumeration.model_dump_json().encode())[:8]}"


def long_lists(study: Study) -> list[Prompt]:
    return [prompt for prompt in study.lattice if prompt.length in LONG]


def has_own_settings(shelf: Shelf) -> bool:
    return any(manifest.own_settings for manifest in shelf.manifests())


def make_own(engine: "Engine", shelf: Shelf, study: Study, prompts: list[Prompt], tick: Tick) -> None:
    store_answers(shelf, "own-settings", prompts, engine.answer_as_shipped([one.text for one in prompts]), tick)


def read_own(shelf: Shelf, study: Study) -> dict[str, Generations]:
    """The long lists by argmax and by the checkpoint's own settings; nothing if those are the same."""
    prompts = long_lists(study)
    kinds = {"argmax": KIND, "own": "own-settings"} if has_own_settings(shelf) else {}
    return {name: Generations.of(prompts, stored(shelf, kind, prompts)) for name, kind in kinds.items()}


WORDS = answering(words)
BRACKETS = answering(long_words("default"))
PARAPHRASED = replace(answering(long_words(*PARAPHRASES)), read=read_paraphrases)
TOOL_FRAME = answering(long_words("tool_arguments"))
WAREHOUSE = answering(long_words("warehouse"))
FILLER = replace(answering(long_words("filler")), gated=False)
MULTI_WORD = answering(lambda study: multi_word_lists(study.protocol, study.size))
SECOND_POOL = answering(lambda study: lattice(study.protocol, study.size, study.protocol.second_pools))
ENUMERATED = answering(long_words("enumerate_then_answer"), enumeration_kind, enumerating=True)
PLAIN_WORDS = replace(answering(words, lambda study: "plain-prompt", plain=True), way="plain_prompt")
OWN_SETTINGS = Recipe(
    read_own,
    lambda shelf, study: absent(shelf, "own-settings", long_lists(study)) if has_own_settings(shelf) else [],
    make_own,
    needs=("generations",),
    insides=False,
    way="own_settings",
    most=lambda study, layers: len(long_lists(study)),
)
