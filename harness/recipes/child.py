"""The child process: reads a Job from stdin, loads the model once, and reports in JSON lines."""

import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from listcount.errors import Unavailable, one_line
from listcount.recipes.book import RECIPES
from listcount.recipes.job import Job
from listcount.sources.weights import in_folder
from listcount.store.records import Manifest
from listcount.store.store import Shelf, Store


def work(job: Job, send: Callable[..., None]) -> None:
    """Each kind of model imports its own libraries, which take seconds."""
    if not job.folder:
        from listcount.recipes.served import ServedEngine
        from listcount.sources.server import Server

        return run_recipes(ServedEngine(Server(job.model, job.variant.decoding), job.study.protocol), job, send)
    from listcount.engine.engine import Engine
    from listcount.engine.load import load
    from listcount.engine.memory import enough_memory

    assert job.variant.precision
    with enough_memory():
        engine = Engine(*load(job.folder, job.model, job.variant.precision), job.model, job.variant.decoding)
        if job.folder == Path(job.model.source) and in_folder(job.folder).id != job.variant.weights:
            raise Unavailable(f"the files in {job.folder} changed during this run. Run again.")
        if engine.fallback:
            send("note", f"using plain generate: {engine.fallback}")
        return run_recipes(engine, job, send)


def run_recipes(engine: Any, job: Job, send: Callable[..., None]) -> None:
    shelf = Store(job.store).shelf(job.variant.key)
    add_manifest(engine, shelf, job)
    for name in job.recipes:
        recipe = RECIPES[name]
        if recipe.make and not (recipe.insides and engine.fallback) and (todo := recipe.todo(shelf, job.study)):
            send("start", name, len(todo))
            recipe.make(engine, shelf, job.study, todo, lambda: send("tick"))
            send("end")


def add_manifest(engine: Any, shelf: Shelf, job: Job) -> None:
    origin = {"source": job.model.source, "revision": job.model.revision, "endpoint": job.model.endpoint}
    manifest = Manifest(variant=job.variant, fallback=engine.fallback, **origin | engine.facts)
    for earlier in shelf.manifests():
        if earlier.sample_tokens != manifest.sample_tokens:
            raise Unavailable(
                f"its stored answers were made with transformers {earlier.versions['transformers']}, which "
                "tokenized the prompt differently. Use that version, or another --evidence folder."
            )
    shelf.add("manifests", [manifest.model_dump(mode="json")])


def main() -> None:
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints goes to the log
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def send(*event: object) -> None:
        print(json.dumps(event), file=events, flush=True)

    try:
        work(Job.model_validate_json(sys.stdin.buffer.read()), send)
    except Unavailable as error:
        send("unavailable", str(error))
    except (OSError, FloatingPointError) as error:
        send("failed", f"{one_line(error).rstrip('.')}. Finished answers are kept.")
    except KeyboardInterrupt:
        send("stopped")
    os._exit(0)  # all is saved, and unloading torch or waiting for requests takes seconds


if __name__ == "__main__":
    main()
