"""Hashing files that may be too large to read on every run."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from huggingface_hub.constants import HF_ASSETS_CACHE

LARGE = 2**24
SETTLED = 3  # seconds; a newer file could change again within one tick of the file system's clock


def file_hash(path: Path) -> str:
    """SHA-256. A large file's is remembered under its change time, which no copy or edit preserves."""
    stat = path.stat()
    worth_keeping = stat.st_size > LARGE and time.time() - stat.st_ctime > SETTLED
    state = f"{path.resolve()} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    memo = Path(HF_ASSETS_CACHE, "listcount", hashlib.sha256(state.encode()).hexdigest())
    with suppress(OSError):
        if worth_keeping and len(known := memo.read_text()) == len(memo.name):
            return known
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):
        if worth_keeping:
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text(found)
    return found
