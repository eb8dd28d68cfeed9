"""Whether a model's answers can support a verdict at all."""

from collections.abc import Iterator

from listcount.analysis.behaviour import accuracy
from listcount.analysis.generations import Generations
from listcount.verdicts.thresholds import Gates

Check = tuple[bool, str]  # whether a gate is met, and a clause about the model


def readability(answers: Generations, gates: Gates) -> Iterator[Check]:
    if gates.cut_off is not None and gates.cut_off < 1:
        share = float(answers.truncated.mean())
        yield share <= gates.cut_off, f"{share:.0%} of its turns were cut off, and at most {gates.cut_off:.0%} may be"
    if gates.answered:
        share = float(answers.answered.mean())
        yield share >= gates.answered, f"{share:.0%} of its turns hold an integer, and {gates.answered:.0%} must"


def unreadable(answers: Generations, gates: Gates) -> str | None:
    return next((clause for met, clause in readability(answers, gates) if not met), None)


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
