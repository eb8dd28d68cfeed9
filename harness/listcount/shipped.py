"""Comparing a run's thresholds and protocol with those that were released, even if the files were edited in place."""

import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

# A record of the released values, written by docs/generate.py.
RECORD = Path(__file__).with_name("shipped.json")


def flattened(settings: BaseModel) -> dict[str, Any]:
    """By dotted key, less what is at its default. A pool is too long to keep, so it stands as its hash."""

    def leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            for name, inner in value.items():
                yield from leaves(f"{key}.{name}" if key else name, inner)
        elif key.startswith(("pools.", "second_pools.")):
            yield key, hashlib.sha256("\n".join(value).encode()).hexdigest()[:12]
        else:
            yield key, value

    return dict(leaves("", settings.model_dump(mode="json", exclude_defaults=True)))


@cache
def released(part: str) -> dict[str, Any]:
    """`part` is "thresholds" or "protocol"."""
    return dict(json.loads(RECORD.read_bytes())[part])


def changes(part: str, settings: BaseModel) -> dict[str, str]:
    """For each key that differs, a phrase such as "from 0.1 to 0.2"."""
    theirs, ours = released(part), flattened(settings)
    return {
        key: f"from {theirs.get(key, 'unset')} to {ours.get(key, 'unset')}"
        for key in theirs | ours
        if theirs.get(key) != ours.get(key)
    }


def is_shipped_claim(claim: str) -> bool:
    return any(key.startswith(f"{claim}.") for key in released("thresholds"))
