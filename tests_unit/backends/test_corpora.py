"""Counting integers in corpora, on small SYNTHETIC files."""

import bz2
import gzip
import json
import tracemalloc

import datasets
import planted
import pyarrow
import pyarrow.parquet
import pytest
import zstandard

from listcount.backends import corpora
from listcount.experiments.corpora import counted, obstacle
from listcount.hashing import file_hash
from listcount.protocol.schema import Corpus
from listcount.store.files import digest
from listcount.store.store import ModelStore, Store

TEXTS = ["7 dwarfs, 7 days and 12.", "(3) of 1,012 at 3.5 on 2024-11-09, 10:30, B12, 07, .5, 99", ""]


def jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def found(counts):
    return {integer: count for integer, count in enumerate(counts) if count}


@pytest.mark.parametrize("name", ["a.jsonl", "a.json.gz", "a.jsonl.zst", "a.jsonl.zstd", "a.parquet"])
def test_an_integer_counts_once_a_text_and_only_alone(name, tmp_path):
    rows, path = [{"text": text} for text in TEXTS], tmp_path / name
    squeeze = {"gz": gzip.compress, "zst": zstandard.compress, "zstd": zstandard.compress}.get(
        name.split(".")[-1], bytes
    )
    path.write_bytes(squeeze(jsonl(rows)))
    if name.endswith("parquet"):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    for source in (path, tmp_path):
        assert found(*corpora.count_integers(Corpus(source=str(source), fields=["text"]))) == {0: 3, 3: 1, 7: 1, 12: 1}


def test_only_the_last_reply_of_a_preference_counts(tmp_path):
    def talk(reply):
        return [{"role": "user", "content": "5?"}, {"role": "assistant", "content": reply}]

    (tmp_path / "p.jsonl").write_bytes(jsonl([{"chosen": talk("10"), "rejected": talk("9")}] * 3))
    counts = corpora.count_integers(Corpus(source=str(tmp_path), fields=["chosen", "rejected"], rows=2))
    assert list(map(found, counts)) == [{0: 2, 10: 2}, {0: 2, 9: 2}]


def count(source):
    return found(*corpora.count_integers(Corpus(source=str(source), fields=["text"])))


@pytest.mark.parametrize("where", ["local", "hub"])
def test_shards_may_differ_in_the_fields_that_are_not_counted(where, tmp_path, monkeypatch):
    for shard, metadata in enumerate([{"url": "x"}, {"length": 7}, "none"]):
        (tmp_path / f"{shard}.jsonl.zstd").write_bytes(zstandard.compress(jsonl([{"text": "4", "metadata": metadata}])))
    if where == "hub":  # `datasets` resolves a folder as it does a repository, from the card
        (tmp_path / "README.md").write_text("---\nconfigs:\n- config_name: default\n  data_files: '*.zstd'\n---\n")
        monkeypatch.setattr(corpora, "is_local", lambda corpus: False)
        monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / ".cache")
    assert count(tmp_path) == {0: 3, 4: 3}


def parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), buffer := pyarrow.BufferOutputStream())
    return buffer.getvalue().to_pybytes()


TWO_ROWS = {
    "a.txt": b"\xef\xbb\xbf4\r\n\r\n  \r\n5\r\n\r\n",
    "a.csv": b'\xef\xbb\xbftext,id\r\n4,1\r\n\r\n"x\r\n5",2\r\n',
    "a.jsonl": b'\xef\xbb\xbf{"text": "4"}\r\n\r\n \r\n{"text": "5"}',
    "a.json": json.dumps([{"text": "4"}, {"text": "5"}], indent=2).encode(),
    "a.jsonl.bz2": bz2.compress(jsonl([{"text": "4"}, {"text": "5"}])),
    "frames.jsonl.zst": b"".join(zstandard.compress(jsonl([{"text": text}])) for text in "45"),
    "a.parquet": parquet([{"text": "4"}, {"text": "5"}]),
}


@pytest.mark.parametrize("folder", ["data", "data [v2]"])
@pytest.mark.parametrize("name", TWO_ROWS)
def test_only_documents_count_wherever_they_lie(name, folder, tmp_path):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / name).write_bytes(TWO_ROWS[name])
    assert count(tmp_path / folder) == {0: 2, 4: 1, 5: 1}


@pytest.mark.parametrize(
    "value",
    [
        [{"from": "human", "value": "9?"}, {"from": "gpt", "value": "4\n5"}],
        {"role": "assistant", "content": "4\n5", "turn": 9},
        {"text": "4\n5", "id": 9},
        {"messages": [{"content": "9?"}, {"content": "4\n5"}]},
        [{"role": "assistant", "content": [{"type": "text", "text": "4"}, {"type": "text", "text": "5"}]}],
    ],
    ids=["ShareGPT", "a message", "a dict", "wrapped", "in parts"],
)
def test_the_text_is_found_in_a_chat_format(value, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(jsonl([{"text": value}]))
    assert count(tmp_path) == {0: 1, 4: 1, 5: 1}


def test_counts_of_version_1_serve_until_a_run_can_count_again(tmp_path, monkeypatch):
    path, store = tmp_path / "a.txt", Store(tmp_path / "store")
    path.write_text("4\n\n")
    corpus, stale = Corpus(source=str(path), fields=["text"]), [[2, 0, 0, 0, 1]]
    key = f"""1 {{"subset":null,"revision":"main","fields":["text"],"rows":null}} ['{file_hash(path)}']"""
    store.model_store("corpora").add("counts", [{"key": digest(key.encode()), "counts": stale}])
    assert obstacle(corpus, store, compute=False, download=False) is None
    assert counted(corpus, store, compute=False, download=False).counts == stale

    reads, read = [], ModelStore.read
    monkeypatch.setattr(ModelStore, "read", lambda model_store, kind: reads.append(kind) or read(model_store, kind))
    assert found(*counted(corpus, store, compute=True, download=False).counts) == {0: 1, 4: 1}
    assert reads == ["counts"]
    assert found(*counted(corpus, store, compute=False, download=False).counts) == {0: 1, 4: 1}


def test_memory_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(corpora, "_rows", lambda corpus: ({"text": f"{row} 12 " * 20} for row in range(10**9)))
    tracemalloc.start()
    corpora.count_integers(Corpus(source="x", fields=["text"], rows=5000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400_000


def test_counts_are_cached_by_content(tmp_path, monkeypatch):
    path, store = tmp_path / "a.jsonl", Store(tmp_path / "store")
    corpus = Corpus(source=str(path), fields=["text"])
    path.write_bytes(jsonl([{"text": "4"}]))
    first = counted(corpus, store, compute=True, download=False)
    assert counted(corpus, store, compute=False, download=False) == first
    path.write_bytes(jsonl([{"text": "5"}]))
    assert "has not been counted" in counted(corpus, store, compute=False, download=False).problem
    assert found(*counted(corpus, store, compute=True, download=False).counts) == {0: 1, 5: 1}

    monkeypatch.setattr(corpora, "_rows", lambda corpus: pytest.fail("a download was started"))
    assert "--corpora" in counted(planted.PROTOCOL.corpora.pretraining, store, compute=True, download=False).problem


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (jsonl([{"body": "x"}]), "has no field text; it has body"),
        (b"{oops", "could not be read"),
        (b'{"text": ""}\n\n{"text": "cut', "a.jsonl: line 3 is not JSON"),
        (b'"a text"', "line 1 holds a row that is not a JSON object"),
        ('{"text": "4"}'.encode("utf-16"), "a.jsonl is not UTF-8"),
        (jsonl([{"text": {"body": "4", "id": 7}}]), "field text has the keys body, id"),
        (jsonl([{"text": [{"human": "4"}]}]), "field text has the keys human"),
        (jsonl([{"text": [4, 5]}]), "field text is a list, but not of messages"),
        (None, "must be, or hold"),
    ],
)
def test_a_bad_corpus_gets_a_message(content, message, tmp_path):
    if content:
        (tmp_path / "a.jsonl").write_bytes(content)
    result = counted(Corpus(source=str(tmp_path / "a.jsonl"), fields=["text"]), Store(tmp_path / "store"), True, False)
    assert result.failed
    assert message in result.problem


def test_the_claims_run_on_local_files(suite):
    planted.store(suite.evidence, {"olmo_32b": planted.low})
    run = ("--models=olmo_32b", "-k", "corpus_freq or preference", "-n", "2")
    claims = ["claims/test_stages.py"]
    assert {row["verdict"] for row in suite(*run, claims=claims).rows.values()} == {"not_run"}

    texts = [{"text": str(integer)} for integer in range(3, 16) for _ in range(2000 // integer**2)]
    (suite.folder / "web.jsonl").write_bytes(jsonl(texts))
    (suite.folder / "pairs.jsonl").write_bytes(jsonl([{"chosen": "7 8 9", "rejected": "3 4 5 7 8 9"}] * 300))
    (suite.folder / "mine.yaml").write_text(
        "corpora: {pretraining: {source: web.jsonl}, preferences: {source: pairs.jsonl}}"
    )
    rows = suite(*run, f"--protocol={suite.folder / 'mine.yaml'}", claims=claims).rows
    assert rows["corpus_frequency_fades", "olmo_32b"]["measures"][0]["low"] > 0
    neutral = rows["preference_mix_neutral", "olmo_32b"]
    assert neutral["verdict"] == "contradicted"
    assert neutral["measures"][0]["value"] == pytest.approx(1)
