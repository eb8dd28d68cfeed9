"""Second looks at stored turns: at the token where one goes wrong, and after a forced digit."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from listcount.analysis.readout import Digits, ForcedDigit, Traces
from listcount.prompts.protocol import ODD
from listcount.recipes import residuals
from listcount.recipes.generations import contexts, stored
from listcount.recipes.recipe import Recipe, Study, Tick, batches
from listcount.store.files import digest
from listcount.store.store import Record, Shelf

if TYPE_CHECKING:
    from listcount.engine.engine import Engine
    from listcount.engine.turn import Turn

FORCED_LENGTH = 11
Job = tuple[str, list[int], list[int]]  # a key, a context, and the tokens to read after it


def turns_where(shelf: Shelf, study: Study, wanted: Callable[[int, int], bool]) -> list[Record]:
    """The probe set's turns with a wanted (length, answer), each with a key that covers its own tokens."""
    records = stored(shelf, residuals.KIND, study.probe_set)
    return [
        one | {"length": prompt.length, "key": digest(f"{one['prompt']}{one['tokens']}".encode())}
        for prompt, one in zip(study.probe_set, records, strict=True)
        if one["answer"] is not None and wanted(prompt.length, one["answer"])
    ]


def cliff_failures(shelf: Shelf, study: Study) -> list[Record]:
    return turns_where(shelf, study, lambda length, answer: length in ODD and answer != length)


def elevens(shelf: Shelf, study: Study) -> list[Record]:
    return turns_where(shelf, study, lambda length, answer: length == FORCED_LENGTH)


def results(shelf: Shelf, kind: str) -> dict[str, Any]:
    """By key. None where the measurement is undefined."""
    return {one["key"]: one["result"] for one in shelf.read(kind)}


def pending(shelf: Shelf, kind: str, turns: list[Record]) -> list[Record]:
    done = results(shelf, kind)
    return [one for one in turns if one["key"] not in done]


def skip(shelf: Shelf, kind: str, turns: list[Record], tick: Tick) -> None:
    for some in batches(turns, tick):
        shelf.add(kind, [{"key": one["key"], "result": None} for one in some])


def look(
    shelf: Shelf, kind: str, jobs: list[Job], turns: Iterable["Turn"], read: Callable[..., Any], tick: Tick
) -> None:
    for some in filter(None, batches(turns, tick)):
        keys, _, tokens = zip(*(jobs[turn.index] for turn in some), strict=True)
        shelf.add(kind, [{"key": key, "result": one} for key, one in zip(keys, read(some, tokens), strict=True)])


def trace(engine: "Engine", shelf: Shelf, study: Study, failures: list[Record], tick: Tick) -> None:
    jobs, undefined = [], []
    for one, context in zip(failures, contexts(engine, failures, "answer_at"), strict=True):
        emitted = one["tokens"][one["answer_at"] :]
        right = engine.codec.spell(one["length"], like=one["tokens"][: one["answer_at"] + 1])
        at = next((at for at, (ours, theirs) in enumerate(zip(right, emitted, strict=False)) if ours != theirs), None)
        if at is None:  # such as "111": no digit is wrong, there is only one too many
            undefined.append(one)
        else:
            jobs.append((one["key"], context + emitted[:at], [right[at], emitted[at]]))
    skip(shelf, "traces", undefined, tick)
    look(shelf, "traces", jobs, engine.look([job[1] for job in jobs]), engine.traces, tick)


def read_traces(shelf: Shelf, study: Study) -> Traces:
    done, layers = results(shelf, "traces"), shelf.layers
    found = [done[one["key"]] for one in cliff_failures(shelf, study) if done[one["key"]]]
    right, wrong, attention, mlp = (
        np.array([one[name] for one in found]).reshape(-1, layers) for name in ("right", "wrong", "attention", "mlp")
    )
    return Traces(right, wrong, attention, mlp, study.protocol.interventions.late_layers(layers))


def force(engine: "Engine", shelf: Shelf, study: Study, lists: list[Record], tick: Tick) -> None:
    jobs, undefined = [], []
    for one, context in zip(lists, contexts(engine, lists, "answer_at"), strict=True):
        eleven, twelve = (engine.codec.spell(n, like=one["tokens"][: one["answer_at"] + 1]) for n in (11, 12))
        if len(eleven) == len(twelve) > 1 and eleven[:-1] == twelve[:-1]:
            jobs.append((one["key"], context + eleven[:-1], [eleven[-1], twelve[-1]]))
        else:
            undefined.append(one)
    skip(shelf, "forced", undefined, tick)
    look(shelf, "forced", jobs, engine.look([job[1] for job in jobs], ("residual",)), engine.chances, tick)


def read_forced(shelf: Shelf, study: Study) -> ForcedDigit:
    done, lists = results(shelf, "forced"), elevens(shelf, study)
    found = [done[one["key"]] for one in lists if done[one["key"]]]
    return ForcedDigit(None if lists and not found else np.array(found).reshape(-1, 2))


def measure_digits(engine: "Engine", shelf: Shelf, study: Study, todo: list[Record], tick: Tick) -> None:
    spelled = [engine.codec.spell(digit) for digit in range(10)]
    tokens = [one[0] for one in spelled if len(one) == 1]
    shelf.add(
        "digits", [{"key": "cosines", "result": engine.cosines(tokens).tolist() if len({*tokens}) == 10 else None}]
    )
    tick()


def read_digits(shelf: Shelf, study: Study) -> Digits:
    cosines = results(shelf, "digits")["cosines"]
    return Digits(np.array(cosines) if cosines else None)


TRACES = Recipe(
    read_traces,
    lambda shelf, study: pending(shelf, "traces", cliff_failures(shelf, study)),
    trace,
    ("residuals",),
    most=lambda study, layers: study.probed(ODD),
)
FORCED_DIGIT = Recipe(
    read_forced,
    lambda shelf, study: pending(shelf, "forced", elevens(shelf, study)),
    force,
    ("residuals",),
    most=lambda study, layers: study.probed([FORCED_LENGTH]),
)
DIGITS = Recipe(read_digits, lambda shelf, study: pending(shelf, "digits", [{"key": "cosines"}]), measure_digits)
