"""Integer counts of a corpus, cached in the store."""

from pydantic import BaseModel

from listcount.errors import Unavailable, one_line
from listcount.prompts.protocol import Corpus
from listcount.sources import corpora
from listcount.store.files import digest
from listcount.store.store import Store


class Counted(BaseModel):
    counts: list[list[int]] | None = None  # [field, integer]
    problem: str | None = None
    failed: bool = False  # it was asked for, and could not be read


def key_of(corpus: Corpus) -> str:
    return digest(corpora.identity(corpus).encode())


def _cached(corpus: Corpus, store: Store) -> list[list[int]] | None:
    key = key_of(corpus)
    return {one["key"]: one["counts"] for one in store.shelf("corpora").read("counts")}.get(key)


def obstacle(corpus: Corpus, store: Store, compute: bool, download: bool) -> str | None:
    """Why this run will have no counts, as far as that is known without reading the corpus."""
    try:
        if _cached(corpus, store) or (compute and (download or corpora.is_local(corpus))):
            return None
    except (Unavailable, OSError) as error:
        return one_line(error)
    how = "without --no-compute" if corpora.is_local(corpus) else "with --corpora to stream it"
    return f"{corpus.source} has not been counted: run {how}."


def counted(corpus: Corpus, store: Store, compute: bool, download: bool) -> Counted:
    try:
        if not (counts := _cached(corpus, store)):
            if problem := obstacle(corpus, store, compute, download):
                return Counted(problem=problem)
            store.open_for_writing()
            counts = corpora.count_integers(corpus)
            store.shelf("corpora").add("counts", [{"key": key_of(corpus), "source": corpus.source, "counts": counts}])
    except (Unavailable, OSError) as error:
        return Counted(problem=one_line(error), failed=True)
    return Counted(counts=counts)
