"""Integer counts of a corpus, cached in the store."""

import os
from importlib.util import find_spec

from pydantic import BaseModel

from listcount.backends import corpora
from listcount.errors import Unavailable, one_line
from listcount.protocol.schema import Corpus
from listcount.store.files import digest
from listcount.store.store import Store

# Part of the key of cached counts. Version 1 took blank lines for documents, and a dict's repr for its text,
# so its counts serve only a run that cannot count again.
VERSION = 2


class Counted(BaseModel):
    counts: list[list[int]] | None = None  # [field, integer]
    problem: str | None = None
    failed: bool = False  # it was asked for, and could not be read
    cautions: list[str] = []


def key_of(corpus: Corpus) -> str:
    return _key(corpora.identity(corpus), VERSION)


def _key(identity: str, version: int) -> str:
    return digest(f"{version} {identity}".encode())


def _without_reading(corpus: Corpus, identity: str, store: Store, compute: bool, download: bool) -> Counted | None:
    """The cached counts, or why this run gets none. None if it is to count them."""
    cached = {record["key"]: record["counts"] for record in store.model_store("corpora").read("counts")}
    current, older = (cached.get(_key(identity, version)) for version in (VERSION, 1))
    allowed = compute and (download or corpora.is_local(corpus))
    able = allowed and find_spec("datasets") and os.access(store.root, os.W_OK)
    if current or (older and not able):
        doubt = f"{corpus.source} was counted by release 0.1, which could misread a row."
        return Counted(counts=current or older, cautions=[] if current else [doubt])
    how = "without --no-compute" if corpora.is_local(corpus) else "with --corpora to stream it"
    return None if allowed else Counted(problem=f"{corpus.source} has not been counted: run {how}.")


def obstacle(corpus: Corpus, store: Store, compute: bool, download: bool) -> str | None:
    """Why this run will have no counts, as far as that is known without reading the corpus."""
    try:
        known = _without_reading(corpus, corpora.identity(corpus), store, compute, download)
    except (Unavailable, OSError) as error:
        return one_line(error)
    return known.problem if known else None


def counted(corpus: Corpus, store: Store, compute: bool, download: bool) -> Counted:
    try:
        identity = corpora.identity(corpus)
        if known := _without_reading(corpus, identity, store, compute, download):
            return known
        store.open_for_writing()
        counts = corpora.count_integers(corpus)
        record = {"key": _key(identity, VERSION), "source": corpus.source, "counts": counts}
        store.model_store("corpora").add("counts", [record])
    except (Unavailable, OSError) as error:
        return Counted(problem=one_line(error), failed=True)
    return Counted(counts=counts)
