"""Failures that reach the user as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from listcount.secrets import without_secrets


class InputError(Exception):
    """An option or a file is wrong, so the run does not start."""


class Unavailable(Exception):
    """A model cannot be run here. The message says what to do; the other models still run."""


class Broken(Unavailable):
    """A model's source is there, but damaged, or refuses us, or is not what it was. Stored evidence is no way out."""


class NotApplicable(Exception):
    """A measure is undefined for this model."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else all of them."""
    names = sorted(known)
    close = get_close_matches(word.lower(), names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Known: {', '.join(names)}."


def one_line(error: BaseException | str) -> str:
    """The start of a library's error message, to quote inside one of ours. It may quote a request's token."""
    return " ".join(without_secrets(str(error)).split())[:400] or type(error).__name__
