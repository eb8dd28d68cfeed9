"""The replies that the page can explore: exact counts of every answer, and as many whole replies as it has room for."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from listcount.analysis.estimates import Ints, z_score
from listcount.analysis.generations import Generations
from listcount.analysis.residuals import Residuals
from listcount.experiments.evidence import Evidence
from listcount.report.links import slug
from listcount.run import glossary
from listcount.run.model_result import ModelResult
from listcount.run.results import Results
from listcount.verdicts.result import ClaimResult

LONGEST_TEXT = 600  # characters; answers.jsonl has the whole
BEYOND = 3  # answers from this far above the longest list share a row of the map
NO_INTEGER = -1
GROWN = "-auto"  # after the name of a set; its cells grow unevenly, so they are kept apart from the first look's
OWN_LISTS = ("multi_word", "second_pool", "residuals")  # these put the default ask to lists outside the lattice


@dataclass
class ReplySet:
    model: str
    ask: str
    answers: Generations

    def __post_init__(self) -> None:
        answers = self.answers
        self.top = int(answers.length.max()) + BEYOND
        self.conditions, condition = np.unique(answers.condition, return_inverse=True)
        answer = np.where(answers.answered, answers.answer.clip(0, self.top), NO_INTEGER).astype(int)
        shape = len(self.conditions), self.top, self.top + 2
        code = np.ravel_multi_index((condition, answers.length, answer - NO_INTEGER), shape)
        codes, self.cell, counts = np.unique(code, return_inverse=True, return_counts=True)
        conditions, lengths, given = np.unravel_index(codes, shape)
        self.cells = np.array([conditions, lengths, given + NO_INTEGER, counts]).T.tolist()
        # Each reply's place among those of its cell.
        self.rank: Ints = np.empty(len(answers), dtype=int)
        self.rank[np.argsort(self.cell, kind="stable")] = np.arange(len(answers)) - np.repeat(
            counts.cumsum() - counts, counts
        )


def asked(evidence: Evidence, experiment: str, answers: Generations) -> str | None:
    """The name under which some answers are explored; None if they only repeat another set's."""
    if experiment == "own_settings" and answers is evidence[experiment]["argmax"]:
        return None
    if label := evidence.experiments[experiment].label:
        return label
    if not len(answers) or (isinstance(evidence[experiment], Residuals) and experiment not in OWN_LISTS):
        return None
    return experiment if experiment in OWN_LISTS else str(answers.ask[0])


def words(ask: str) -> str:
    return glossary.ask(ask.removesuffix(GROWN)) + ", where --size=auto drew more lists" * ask.endswith(GROWN)


def _named(model: ModelResult, results: Results) -> Iterator[tuple[str, str, Generations]]:
    """Each set of a model's answers, after its experiment and its name."""
    assert model.evidence
    for experiment, answers in model.answers_by_experiment:
        if ask := asked(model.evidence, experiment, answers):
            yield experiment, ask, answers
    for experiment, study in results.further.get(model.name, []):
        for _, answers in (evidence := model.evidence.under(study)).answers([experiment]):
            if ask := asked(evidence, experiment, answers):
                yield experiment, ask + GROWN, answers


def asks_of(row: ClaimResult, model: str, results: Results) -> list[str]:
    """The sets of replies behind a row. The lattice, which many claims need only for a premise, comes last."""
    grown = any((measure.size or 0) > results.study.size for measure in row.measures)
    asks = (ask for experiment, ask, _ in _named(results.models[model], results) if experiment in row.evidence)
    shown = (ask for ask in dict.fromkeys(asks) if grown or not ask.endswith(GROWN))
    return sorted(shown, key=lambda ask: ask.removesuffix(GROWN) == "default")


def _sets(results: Results) -> Iterator[ReplySet]:
    for model in results.ran:
        found: dict[str, list[Generations]] = {}
        for _, ask, answers in _named(model, results):
            found.setdefault(ask, []).append(answers)
        yield from (ReplySet(model.name, ask, _joined(parts)) for ask, parts in found.items())


def _joined(parts: list[Generations]) -> Generations:
    """With each prompt once."""
    names = [name for name, column in vars(parts[0]).items() if isinstance(column, np.ndarray)]
    columns: dict[str, Any] = {name: np.concatenate([vars(part)[name] for part in parts]) for name in names}
    places = list({prompt: at for at, prompt in enumerate(columns["prompt"].tolist())}.values())
    return replace(parts[0], **{name: column[places] for name, column in columns.items()})


def _json(value: Any) -> str:
    """With no "<", so that nothing in it can end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _in_turn(sets: list[ReplySet]) -> Iterator[tuple[ReplySet, int]]:
    """The first reply of every cell, then the second, and so on. Within a round, the sets take turns."""
    if sets:
        which = np.repeat(np.arange(len(sets)), [len(its.rank) for its in sets])
        at = np.concatenate([np.arange(len(its.rank)) for its in sets])
        order = np.lexsort((np.concatenate([its.cell for its in sets]), np.concatenate([its.rank for its in sets])))
        yield from zip(map(sets.__getitem__, which[order].tolist()), at[order].tolist(), strict=True)


def data(results: Results, room: int) -> str:
    """JSON for explore.js, of about `room` bytes at most.

    A cell is [condition, length, answer, count], then a prompt and a reply for each sample. Those two are places in
    `texts`, since models share their prompts. The place of a reply that was cut off is counted from -1 down.
    """
    sets, texts = list(_sets(results)), dict[str, int]()
    room -= 14 * sum(len(its.cells) for its in sets)
    for its, at in _in_turn(sets):
        places = []
        for text in (its.answers.prompt[at], its.answers.text[at]):
            shown = text if len(text) <= LONGEST_TEXT else f"{text[:200]} […] {text[200 - LONGEST_TEXT :]}"
            if shown not in texts:
                texts[shown], room = len(texts), room - len(_json(shown))
            places.append(texts[shown])
        its.cells[its.cell[at]] += places[0], ~places[1] if its.answers.truncated[at] else places[1]
        if (room := room - 12) < 0:
            break
    level = results.thresholds.rules.confidence.holds
    return _json({"level": level, "z": z_score(level), "texts": list(texts), "sets": list(map(_described, sets))})


def _described(its: ReplySet) -> dict[str, Any]:
    """Each name comes as [its address, its words]."""
    return {
        "model": [slug(its.model), its.model],
        "ask": [slug(its.ask), words(its.ask)],
        "conditions": [[slug(name), name.replace("_", " ")] for name in its.conditions.tolist()],
        "top": its.top,
        "cells": its.cells,
    }
