"""Counting the integers in a corpus, streamed a row at a time."""

import csv
import glob
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from tqdm import tqdm

from listcount.errors import Unavailable, one_line
from listcount.hashing import file_hash
from listcount.protocol.schema import Corpus

LARGEST = 50
# Not part of a word, a decimal, a thousands group, a date or a time.
ALONE = re.compile(r"(?<!\w)(?<![0-9][.,:/-])(?<!\.)([1-9][0-9]?)(?!\w)(?![.,:/-][0-9])")
FORMATS = {".json": "json", ".jsonl": "json", ".parquet": "parquet", ".arrow": "arrow", ".csv": "csv", ".txt": "text"}
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2", ".xz": "xz", ".lz4": "lz4"}
TEXT_KEYS = ("content", "value", "text", "messages", "conversations")  # where chat formats keep their text


def is_local(corpus: Corpus) -> bool:
    return Path(corpus.source).is_absolute()


def local_files(corpus: Corpus) -> list[Path]:
    path = Path(corpus.source)
    inside = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
    found = [file for file in sorted(inside if path.is_dir() else [path]) if file.is_file() and _format(file)]
    if len({_format(file) for file in found}) != 1:
        raise Unavailable(f"{path} must be, or hold, files of one of these kinds: {', '.join(FORMATS)}.")
    return found


def _format(file: Path) -> str | None:
    return next((FORMATS[suffix.lower()] for suffix in reversed(file.suffixes[-2:]) if suffix.lower() in FORMATS), None)


def identity(corpus: Corpus) -> str:
    """All that the counts depend on: for local files their content, not their place."""
    source = [file_hash(file) for file in local_files(corpus)] if is_local(corpus) else corpus.source
    return f"{corpus.model_dump_json(exclude={'source'})} {source}"


def count_integers(corpus: Corpus) -> list[list[int]]:
    """[field, integer]: in how many rows each integer stands alone. The place of 0 holds the number of rows."""
    counts = [[0] * (LARGEST + 1) for _ in corpus.fields]
    try:
        for row in tqdm(islice(_rows(corpus), corpus.rows), corpus.source, corpus.rows, unit="row", mininterval=5):
            for field, tally in zip(corpus.fields, counts, strict=True):
                if field not in row:
                    raise Unavailable(f"{corpus.source} has no field {field}; it has {', '.join(map(str, row))}.")
                for number in {0, *map(int, ALONE.findall(_text(row[field], field)))}:
                    if number <= LARGEST:
                        tally[number] += 1
    except Unavailable:
        raise
    except Exception as error:  # whatever the library, the network or the file raises
        raise Unavailable(f"{corpus.source} could not be read: {one_line(error)}") from None
    if not counts[0][0]:
        raise Unavailable(f"{corpus.source} has no rows.")
    return counts


def _text(value: Any, field: str) -> str:
    """A text, a message, or the last message of a conversation."""
    if not isinstance(value, list | dict) or not value:
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")
    if isinstance(value, dict):
        # Parquet gives every message all the keys that any has, as nulls.
        if keys := [key for key in TEXT_KEYS if key in value]:
            return _text(next((value[key] for key in keys if value[key]), None), field)
        raise ValueError(f"its field {field} has the keys {', '.join(value)}, and none of {', '.join(TEXT_KEYS)}.")
    if not all(isinstance(part, dict) for part in value):
        raise ValueError(f"its field {field} is a list, but not of messages.")
    if any(
        part.get("type") == "text" and "text" in part and "role" not in part for part in value
    ):  # parts of one message
        return "\n".join(part.get("text") or "" for part in value)
    return _text(value[-1], field)


def _rows(corpus: Corpus) -> Iterator[dict[str, Any]]:
    """JSON is not left to `datasets`, which wants one schema for all rows, even in the fields that are not counted."""
    try:
        import datasets
        import fsspec  # type: ignore[import-untyped]
    except ImportError:
        raise Unavailable("reading a corpus needs the `corpora` extra: pip install '.[corpora]'.") from None
    if is_local(corpus):
        for path in local_files(corpus):
            if (kind := _format(path)) in ("parquet", "arrow") or path.suffix.lower() == ".zip":
                yield from datasets.load_dataset(kind, data_files=glob.escape(str(path)), split="train", streaming=True)
            else:
                with path.open("rb") as file:
                    yield from _parsed(file, path, kind)
        return
    builder = datasets.load_dataset_builder(corpus.source, corpus.subset, revision=corpus.revision)
    urls = (builder.config.data_files or {}).get("train", [])
    archived = any(url.lower().endswith(".zip") for url in urls)
    if builder.name == "json" and urls and not archived and not builder.config.field:
        for url in urls:
            system, name = fsspec.url_to_fs(url)
            with system.open(name) as file:
                yield from _parsed(file, Path(url), "json")
    else:
        yield from builder.as_streaming_dataset("train")


def _parsed(file: IO[bytes], path: Path, kind: str | None) -> Iterator[dict[str, Any]]:
    """The rows of a text, CSV or JSON file, compressed or not. A blank line is no row."""
    from fsspec.compression import compr  # type: ignore[import-untyped]

    plain = compr[COMPRESSIONS.get(path.suffix.lower())](file, mode="rb")
    try:
        with io.TextIOWrapper(plain, encoding="utf-8-sig") as text:
            if kind == "json":
                yield from _objects(text)
            elif kind == "csv":
                csv.field_size_limit(2**31 - 1)  # the default is less than a long document
                yield from csv.DictReader(line for line in text if line.strip())
            else:
                yield from ({"text": line} for line in text if line.strip())
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text.") from None
    except Exception as error:
        raise ValueError(f"{path.name}: {one_line(error)}") from None


def _objects(text: IO[str]) -> Iterator[dict[str, Any]]:
    """JSON lines, or else one JSON document: a row, or an array of rows."""
    lines = ((number, line) for number, line in enumerate(text, 1) if line.strip())
    for number, line in lines:
        if line.strip() == "{" or line.lstrip().startswith("["):
            line += text.read()
        try:
            found = json.loads(line.rstrip())
        except json.JSONDecodeError as error:
            raise ValueError(f"line {number + error.lineno - 1} is not JSON: {error.msg}.") from None
        for row in found if isinstance(found, list) else [found]:
            if not isinstance(row, dict):
                raise ValueError(f"line {number} holds a row that is not a JSON object.")
            yield row
