"""Reading the count out of a reply.

The paper's rule is the first integer, after any reasoning. It is kept for a direct answer. Where the first integer
may be something else, such as the "1." of a list, the whole reply is awaited and its stated total is read. If that is
in doubt, the reply has no answer.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from listcount.protocol.totals import stated_total
from listcount.yaml_files import read_yaml

# Stored with all evidence. Raise it, and review the stored replies, when a change here, in reasoning.yaml or in
# engine/sequence.py can alter an answer.
STOP_RULE = 2

Markers = tuple[str, str]  # opening, closing
KNOWN_MARKERS: tuple[Markers, ...] = tuple(map(tuple, read_yaml(Path(__file__).with_name("reasoning.yaml"))))
THINK = KNOWN_MARKERS[0]
MAX_DIGITS = 15  # a longer run of digits is no count, and no float holds it
MOST_INTEGERS = 60  # no list is that long, so a count that writes more has run away

Progress = Literal["going", "ended", "cut"]  # more may follow; the model ended its turn; its budget is used up
Form = Literal[
    "direct",  # the first integer, if there is one
    "counted",  # it counted or thought aloud, and the total at the end is read
    "unknown_markers",  # it holds several integers, and markers that may enclose reasoning
    "ambiguous",  # it holds several integers, and none is stated as the total
    "refused",  # a server withheld it
    "unverified",  # an earlier release stored it, and may have misread it
]

# Such as <reflect>, <|end|>, [/PLAN] or ◁think▷. Digits in a marker's name are no count.
MARKER = re.compile(r"[<◁«][/|｜]{0,2}[^\W\d][^<>◁▷«»\s]{0,60}[>▷»]|\[(?:[A-Z_]{2,}|/\w+|[a-z]+_\d+)\]|\A\s*\[[a-z]+\]")
_CLOSING = re.compile("/|end", re.IGNORECASE)
_NO_OPENING = re.compile("assistant|model|bot|user|end|eot|sep|message|response|answer", re.IGNORECASE)
_INTEGER = re.compile(r"\d+")
# A count starts at 0 or 1, and every list is longer than that. A sum starts anywhere.
_COUNT_STARTS = re.compile(r"(?<![A-Za-z])0?[01](?:st)?(?![A-Za-z\d])|\d+\s*\+")
_ALONE_ON_ITS_LINE = re.compile(r"\s*\d+[ \t\r]*\n\s*[^\d\s]")
_LIST_ITEM = re.compile(r"0?[01][.)][ \t]+\w.*\n")
_THINKS_ALOUD = re.compile(
    r"\b(?:okay|alright|hmm+|wait|let me|let['’]s|step by step|(?:i|we) need to|at first"
    r"|to (?:determine|find|count)|here are the|i (?:count|see)|first,? i)\b|\b(?:think|thought|reasoning|analysis)",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(r"[^\W\d]{2}\W{0,3}(?:[.!?]\s|\n)")  # a sentence or a line has ended


@dataclass(frozen=True)
class Reading:
    final: bool  # no further token can change it
    form: Form = "direct"
    answer: int | None = None
    at: int | None = None  # where in the reply the integer starts; until it is final, the likeliest one
    reasoned: bool = False
    awaits: str | None = None  # the marker that would close its reasoning

    @property
    def budget(self) -> str:
        """The name of the token budget that such a reply gets."""
        return "reasoning_budget" if self.reasoned else "budget" if self.form == "direct" else "counting_budget"


@dataclass(frozen=True)
class Reader:
    """How one model's replies are read."""

    own_markers: Markers | None = None  # from its fixture: reasoning may be open although nothing shows it
    opening: str = ""  # a marker that ends the prompt, and so begins the reply
    answer_marker: str | None = None  # for enumeration: the integer after this is the answer

    @classmethod
    def of(cls, reasoning: bool | Markers, opening: str = "", answer_marker: str | None = None) -> "Reader":
        """`reasoning` is as in a Model."""
        return cls(THINK if reasoning is True else reasoning or None, opening, answer_marker)

    @property
    def markers(self) -> tuple[Markers, ...]:
        return (self.own_markers, *KNOWN_MARKERS) if self.own_markers else KNOWN_MARKERS

    def read(self, reply: str, progress: Progress = "ended") -> Reading:
        text, start = self.opening + reply, 0
        while closed := [text.index(end, start) + len(end) for _, end in self.markers if end in text[start:]]:
            if start and not self._opened(text[start:]):
                break
            start = min(closed)
        awaits = self._opened(text[start:])
        if self.own_markers and not start and progress != "ended":
            awaits = awaits or self.own_markers[1]
        if awaits:
            return Reading(progress != "going", reasoned=True, awaits=awaits)
        found = self._read_answer(text[start:], progress)
        at = None if found.at is None else found.at + start - len(self.opening)
        return replace(found, at=at, reasoned=bool(start))

    def _opened(self, text: str) -> str | None:
        """The closing marker of any reasoning that opens before the first integer."""
        first = _INTEGER.search(_without_markers(text))
        before = text[: first.start()] if first else text
        return next((closing for opening, closing in self.markers if opening in before), None)

    def _read_answer(self, text: str, progress: Progress) -> Reading:
        words = _without_markers(text)
        first = self._after_answer_marker(words) if self.answer_marker else _INTEGER.search(words)
        if not first:
            aloud = bool(_THINKS_ALOUD.search(words))
            return Reading(
                progress != "going", "unknown_markers" if words != text else "counted" if aloud else "direct"
            )
        span = first.span(first.lastindex or 0)
        integers = {digits.lstrip("0") for digits in _INTEGER.findall(words, span[0])}
        closing = next((found for found in MARKER.finditer(text, span[1]) if _CLOSING.search(found[0])), None)
        if words[: span[0]] != text[: span[0]] or (closing and _INTEGER.search(words, closing.end())):
            if progress == "ended" and len(integers) == 1:
                return _integer_at(words, span, progress)
            return Reading(progress != "going", "unknown_markers")
        if self.answer_marker:
            return _integer_at(words, span, progress)
        before = words[: span[0]]
        counts = _COUNT_STARTS.match(words, span[0]) and not _ALONE_ON_ITS_LINE.match(words)
        aloud = bool(counts or _THINKS_ALOUD.search(before))
        if not aloud and not _PREAMBLE.search(before):
            return _integer_at(text, span, progress)
        form: Form = "counted" if aloud else "direct"
        if (written := len(_INTEGER.findall(words))) > MOST_INTEGERS:
            return Reading(True, "ambiguous")
        if progress == "going" or (progress == "cut" and aloud):
            return Reading(progress == "cut", form, at=None if progress == "cut" else span[0])
        tallies = counts and (written > 1 or _LIST_ITEM.match(words, span[0]))  # as in "1 apple, 1 pear"
        if progress == "ended" and len(integers) == 1 and not tallies:
            return _integer_at(text, span, progress)
        if total := stated_total(words, span[0] if counts else -1):
            return replace(_integer_at(text, total, progress), form=form)
        return Reading(True, "ambiguous" if progress == "ended" else form)

    def _after_answer_marker(self, words: str) -> re.Match[str] | None:
        """The marker may be in bold, and is not followed by the "1." that starts a numbered list."""
        marker = r"\**".join(map(re.escape, (self.answer_marker or "").replace("*", "")))
        return re.search(rf"{marker}\D{{0,40}}(?!1[.)])(\d+)", words, re.IGNORECASE)


def opening_marker(prompt: str) -> str:
    """The marker with which a chat template may have opened the reasoning: a last tag that names no speaker."""
    prompt = prompt.rstrip()
    known = [opening for opening, _ in KNOWN_MARKERS if prompt.endswith(opening)]
    last = re.search(r"(?:<[^/<>\s]+>|\[[A-Z_]+\]|◁\w+▷)\Z", prompt[-80:])
    return known[0] if known else last[0] if last and not _NO_OPENING.search(last[0]) else ""


def _without_markers(text: str) -> str:
    """Of the same length, so that places in one are places in the other."""
    return MARKER.sub(lambda marker: " " * len(marker[0]), text)


def _integer_at(text: str, span: tuple[int, int], progress: Progress) -> Reading:
    """A final "1" may be half of "12", and U+FFFD is half a character, which may yet become a digit."""
    if progress != "ended" and not text[span[1] :].strip("\ufffd"):
        return Reading(progress == "cut", at=span[0])
    digits = text[slice(*span)]
    return Reading(True, answer=int(digits) if len(digits) <= MAX_DIGITS else None, at=span[0])
