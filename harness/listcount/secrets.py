"""Keeping credentials out of reports, messages and the store."""

import hashlib
import os
import re
from urllib.parse import urlsplit

SHORTEST_SECRET = 8  # a shorter key is a placeholder, and could be part of any text
_SECRET_NAME = re.compile(r"(?:^|_)(?:TOKEN|KEY|SECRET|PASSWORD)(?:_|$)")
_PUBLIC_SEGMENT = re.compile(r"|v\d[a-z]{0,5}\d?|api|openai|…[0-9a-f]{6}")


def public_url(url: str) -> str:
    """Any part of the path may be a token, so each unfamiliar one gives way to a short hash of it."""
    parts = urlsplit(url)
    segments = [
        segment if _PUBLIC_SEGMENT.fullmatch(segment) else f"…{hashlib.sha256(segment.encode()).hexdigest()[:6]}"
        for segment in parts.path.split("/")
    ]
    return f"{parts.scheme}://{parts.netloc}{'/'.join(segments)}"


def without_secrets(text: str, endpoint: str | None = None) -> str:
    """Hides Hub tokens, the value of each credential in the environment, and those in an endpoint's path."""
    known = [value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    known += [part for part in urlsplit(endpoint or "").path.split("/") if not _PUBLIC_SEGMENT.fullmatch(part)]
    for secret in known:
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "…")
    return re.sub(r"hf_\w{20,}", "hf_…", text)


def public_arguments(arguments: list[str]) -> list[str]:
    """A command line, less the values that it exports to a job and the private parts of its URLs."""
    shown = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if previous == "--slurm-option" or argument.startswith("--slurm-option="):
            start = re.match(r"(?:--slurm-option=)?[^=]*=?", argument)
            assert start
            argument = start[0] + re.sub(r"=.*?(?=,\w+=|\Z)", "=…", argument[start.end() :], flags=re.DOTALL)
        argument = re.sub(r"https?://\S+", lambda url: public_url(url[0]), argument, flags=re.IGNORECASE)
        shown.append(without_secrets(argument))
    return shown
