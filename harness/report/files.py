"""results.json and answers.jsonl."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from listcount.recipes.book import RECIPES
from listcount.report.results import Results
from listcount.store.files import write_atomically
from listcount.verdicts.baseline import FORMAT

COLUMNS = ("ask", "condition", "length", "prompt", "text", "answer", "truncated", "form")


def write(results: Results, out: Path, baseline: Path | None = None) -> None:
    path = out / "results.json"
    if baseline and path.exists() and path.samefile(baseline):
        path = out / "results.new.json"
        results.notes.append(f"The baseline is kept as it was, so this run's results are in {path}.")
    models = {name: model.facts for name, model in results.models.items()}
    document = {
        "format": FORMAT,
        "run": results.provenance
        | {"problems": results.problems, "cautions": results.cautions}
        | {"protocol_changes": results.changed, "models": models},
        "claims": [row.model_dump(mode="json") for row in results.rows],
    }
    write_atomically(path, f"{json.dumps(document, indent=1, allow_nan=False)}\n".encode())
    write_atomically(out / "answers.jsonl", b"".join(f"{json.dumps(line)}\n".encode() for line in _answers(results)))


def _answers(results: Results) -> Iterator[dict[str, Any]]:
    for model in results.ran:
        seen: set[tuple[str, str]] = set()  # several prompt sets repeat some of the lattice
        for recipe, answers in model.evidence.answers(model.supplied.done) if model.evidence else ():
            way = RECIPES[recipe].way
            if recipe == "own_settings" and answers is model.get(recipe)["argmax"]:
                continue
            fresh = answers.where(np.array([(way, prompt) not in seen for prompt in answers.prompt], dtype=bool))
            columns = (getattr(fresh, name).tolist() for name in COLUMNS)
            for line in map(dict, (zip(COLUMNS, values, strict=True) for values in zip(*columns, strict=True))):
                answer = None if math.isnan(line["answer"]) else int(line["answer"])
                yield {"model": model.name} | line | {"ask": way or line["ask"], "answer": answer}
            seen.update((way, prompt) for prompt in answers.prompt)
