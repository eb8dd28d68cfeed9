"""Whether a model's answers can support a verdict at all."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from listcount.analysis.behaviour import accuracy
from listcount.analysis.generations import Generations
from listcount.protocol.parsing import MARKER
from listcount.verdicts.thresholds import Gates

Check = tuple[bool, str]  # whether a gate is met, and a clause about the model
SHOWN = 120  # characters from each end of a reply


def readability(answers: Generations, gates: Gates) -> Iterator[Check]:
    if gates.cut_off is not None and gates.cut_off < 1:
        share = float(answers.truncated.mean())
        clause = f"{share:.0%} of its turns were cut off, and at most {gates.cut_off:.0%} may be"
        yield share <= gates.cut_off, clause if share <= gates.cut_off else f"{clause}{_example(answers)}"
    if gates.answered:
        share = float(answers.read.mean())
        clause = f"{share:.0%} of its turns hold an integer that can be read, and {gates.answered:.0%} must"
        yield share >= gates.answered, clause if share >= gates.answered else f"{clause}{_example(answers)}"


def _example(answers: Generations) -> str:
    """One reply of the commonest unread form, and what to do about it."""
    unread = answers.where(~answers.read)
    form, cut = Counter(zip(unread.form, unread.truncated, strict=True)).most_common(1)[0][0]
    text = unread.text[(unread.form == form) & (unread.truncated == cut)][0]
    shown = text if len(text) <= 2 * SHOWN else f"{text[:SHOWN]} […] {text[-SHOWN:]}"
    markers = [marker.strip() for marker in MARKER.findall(text)]
    pair = f'"{markers[0] if len(markers) > 1 else "OPENING"}", "{markers[-1] if markers else "CLOSING"}"'
    advice = {
        "unknown_markers": f"If its reasoning lies between markers, give its fixture reasoning=({pair})",
        "ambiguous": "It states no total, and its first integer may not be its answer",
        "refused": "The server withheld it",
        "unverified": "Release 0.1 stored it and may have misread it, so run without --no-compute",
    }.get(form, "A --protocol file can raise the token budgets" if cut else "It holds no count")
    return f". One reply is {shown!r}. {advice}"


def too_small(gates: Gates) -> str:
    return f"it depends on the amount of training data, and needs --size={gates.size} or more"


def group_name(answers: Generations) -> str:
    """Such as "random_strings at lengths 11, 13, 15"."""
    conditions, lengths = (np.unique(column).tolist() for column in (answers.condition, answers.length))
    at = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 3 else ", ".join(map(str, lengths))
    return f"{conditions[0] if len(conditions) == 1 else 'all conditions'} at lengths {at}"


def unreadable(answers: Generations, gates: Gates) -> str | None:
    return next((clause for met, clause in readability(answers, gates) if not met), None)


def hopeless(answers: Generations, gates: Gates) -> bool:
    """Whether nothing suggests that more lists would meet the gates."""
    at_chance = gates.beats_chance and answers.right.mean() <= 1 / len(answers.by_length())
    return bool(at_chance or (gates.wrongs and not len(answers.wrongs)))


def checks(answers: Generations, gates: Gates, level: float) -> Iterator[Check]:
    yield from readability(answers, gates)
    if gates.wrongs is not None:
        count = len(answers.wrongs)
        yield count >= gates.wrongs, f"it gave {count} wrong integers, and {gates.wrongs} are needed"
    if gates.beats_chance:
        overall = accuracy(answers)
        met = overall.interval(level)[0] > 1 / len(answers.by_length())
        how = "above chance" if met else "not clearly above chance, so a lack of effect says nothing"
        yield met, f"its accuracy of {overall.value:.2f} is {how}"
