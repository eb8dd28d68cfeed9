"""results.json and answers.jsonl."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from listcount.report.results import Results
from listcount.store.files import write_atomically

FORMAT = 1
OTHER_WAYS = {"plain_words": "plain_prompt", "own_settings": "own_settings"}  # of putting the default ask


def write(results: Results, out: Path) -> None:
    models = {name: model.facts for name, model in results.models.items()}
    document = {
        "format": FORMAT,
        "run": results.provenance
        | {"problems": results.problems, "cautions": results.cautions}
        | {"protocol_changes": results.changed, "models": models},
        "claims": [row.model_dump(mode="json") for row in results.rows],
    }
    write_atomically(out / "results.json", f"{json.dumps(document, indent=1, allow_nan=False)}\n".encode())
    write_atomically(out / "answers.jsonl", b"".join(f"{json.dumps(line)}\n".encode() for line in _answers(results)))


def _answers(results: Results) -> Iterator[dict[str, Any]]:
    for model in results.ran:
        seen: set[tuple[str, str]] = set()  # several prompt sets repeat some of the lattice
        for recipe, answers in model.evidence.answers(model.supplied.done) if model.evidence else ():
            way = OTHER_WAYS.get(recipe, "")
            if recipe == "own_settings" and answers is model.get(recipe)["argmax"]:
                continue
            for at in np.flatnonzero([(way, prompt) not in seen for prompt in answers.prompt]):
                yield {
                    "model": model.name,
                    "ask": way or answers.ask[at],
                    "condition": answers.condition[at],
                    "length": int(answers.length[at]),
                    "prompt": answers.prompt[at],
                    "text": answers.text[at],
                    "answer": None if np.isnan(answers.answer[at]) else int(answers.answer[at]),
                    "truncated": bool(answers.truncated[at]),
                }
            seen.update((way, prompt) for prompt in answers.prompt)
