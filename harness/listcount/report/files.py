"""results.json and answers.jsonl."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from listcount.run.catalog import COLUMNS
from listcount.run.results import Results
from listcount.store.files import write_atomically
from listcount.verdicts.baseline import FORMAT


def write(results: Results, out: Path) -> None:
    path, baseline = out / "results.json", results.settings.options.baseline
    if baseline and path.exists() and path.samefile(baseline):
        path = out / "results.new.json"
        results.notes.append(f"The baseline is kept as it was, so this run's results are in {path}.")
    write_atomically(path, f"{json.dumps(document(results), indent=1, allow_nan=False)}\n".encode())
    write_atomically(out / "answers.jsonl", b"".join(f"{json.dumps(line)}\n".encode() for line in _answers(results)))


def document(results: Results) -> dict[str, Any]:
    run = results.provenance | {"problems": results.problems, "cautions": results.cautions}
    run |= {
        "protocol_changes": results.changed,
        "models": {name: model.facts for name, model in results.models.items()},
    }
    return {
        "format": FORMAT,
        "run": run,
        "findings": [finding.model_dump() for finding in results.findings],
        "claims": [row.model_dump(mode="json") for row in results.rows],
    }


def _answers(results: Results) -> Iterator[dict[str, Any]]:
    for model in results.ran:
        seen: set[tuple[str, str]] = set()  # several prompt sets repeat some of the lattice
        for label, answers in results.all_answers(model):
            fresh = answers.where(np.array([(label, prompt) not in seen for prompt in answers.prompt], dtype=bool))
            columns = (getattr(fresh, name).tolist() for name in COLUMNS)
            for line in map(dict, (zip(COLUMNS, values, strict=True) for values in zip(*columns, strict=True))):
                answer = None if math.isnan(line["answer"]) else int(line["answer"])
                yield {"model": model.name} | line | {"ask": label or line["ask"], "answer": answer}
            seen.update((label, prompt) for prompt in answers.prompt)
