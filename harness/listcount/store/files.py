"""Immutable files, each named by the hash of its content.

So two stores merge by copying, writers never collide, and damage shows on reading.
"""

import hashlib
import os
import uuid
from pathlib import Path

from listcount.hashing import file_hash

LENGTH = 24


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:LENGTH]


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def put(folder: Path, data: bytes, suffix: str) -> Path:
    path = folder / f"{digest(data)}{suffix}"
    write_atomically(path, data)
    return path


def intact(path: Path) -> bool:
    return file_hash(path)[:LENGTH] == path.stem
