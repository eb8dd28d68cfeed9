"""Addresses within the page. They are made of names, so a link outlives the run that gave it."""

import re
from functools import cache

from listcount.store.files import digest
from listcount.verdicts.result import ClaimResult


@cache
def slug(name: str) -> str:
    """Safe in an address or a file's name. A model's name can be a path, or anything else."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:80]
    return name if plain == name else f"{plain}-{digest(name.encode())[:6]}"


def anchor(row: ClaimResult) -> str:
    return f"{slug(row.id)}--{slug(row.subject)}"
