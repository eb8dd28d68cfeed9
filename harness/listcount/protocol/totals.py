"""Finding the total in a reply that counts or thinks aloud."""

import re

Span = tuple[int, int]

_NUMBER = r"(\d+)(?!\d)(?![.,]\d)"
_GAP = r"[\s*_`$:=~\\({\[\"']{0,12}"  # formatting between a phrase and its number
_ITEMS = r"[*`]* (?:[a-z]+ )?(?:items?|words?|elements?|entries|strings?|arguments?)\b"
_TOTAL = r"\b(?:answer|response|total|totall?ing|(?<!\bI )count|result|output|cardinality|number of)\b"
_NO_LIST_MARKER = r"(?![.)][ \t]+[^\n]*\n\s*\d+[.)])"

# Ways to state a total, the most trusted first.
_STATEMENTS = (
    rf"\\boxed\{{(?:\\\w+\{{)?\s*{_NUMBER}",
    rf"\n[ \t*`]*{_NUMBER}[\s*`.]*\Z",
    rf"{_TOTAL}(?:[^\n\d.]{{0,60}}?(?:\bis\b|\bof\b|[:=]))?{_GAP}{_NUMBER}{_NO_LIST_MARKER}",
    rf"\bthere (?:are|is)(?: [a-z]+)?{_GAP}{_NUMBER}(?={_ITEMS}|[*`]*(?:[.!]|\Z| in ))",
)
# Weaker signs, which count only if there is no statement and they all agree.
_HINTS = (rf"(?<!\d){_NUMBER}{_ITEMS}", rf"={_GAP}{_NUMBER}[^=]*\Z")


def stated_total(text: str, count_start: int) -> Span | None:
    """Where the total's digits are, unless that is in doubt. `count_start` is where a running count begins, or -1."""
    steps, others = _running_count(text, count_start)
    # A total comes after the count: not at its start ("Count: 1 apple"), nor on its way.
    earliest = steps[-1][0] if len(steps) > 1 else count_start + 1

    def found(pattern: str) -> list[Span]:
        return [match.span(1) for match in re.finditer(pattern, text, re.IGNORECASE) if match.start(1) >= earliest]

    if stated := [spans[-1] for spans in map(found, _STATEMENTS) if spans]:
        candidates = [max(stated), stated[0]]  # the latest must bear out the most trusted
    else:
        candidates = [span for pattern in _HINTS for span in found(pattern)]
        candidates = candidates or [span for span in others if len(steps) > 1 and span[0] > earliest]
    return candidates[-1] if len({text[start:end] for start, end in candidates}) == 1 else None


def _running_count(text: str, start: int) -> tuple[list[Span], list[Span]]:
    """The integers that go up by one from `start`, and all the others."""
    steps: list[Span] = []
    others: list[Span] = []
    expected = None
    for integer in re.finditer(r"\d{1,15}", text):
        if integer.start() == start or int(integer[0]) == expected:
            steps.append(integer.span())
            expected = int(integer[0]) + 1
        else:
            others.append(integer.span())
    return steps, others
