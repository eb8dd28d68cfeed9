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


def counted(corpus: Corpus, store: Store, compute: bool, download: bool) -> Counted:
    shelf = store.shelf("corpora")
    try:
        key = key_of(corpus)
        if cached := [record for record in shelf.read("counts") if record["key"] == key]:
            return Counted(counts=cached[-1]["counts"])
        if not compute or not (download or corpora.is_local(corpus)):
            how = "without --no-compute" if corpora.is_local(corpus) else "with --corpora to stream it"
            return Counted(problem=f"{corpus.source} has not been counted: run {how}.")
        store.open_for_writing()
        counts = corpora.count_integers(corpus)
        shelf.add("counts", [{"key": key, "source": corpus.source, "counts": counts}])
    except (Unavailable, OSError) as error:
        return Counted(problem=one_line(error), failed=True)
    return Counted(counts=counts)
