"""The child process: reads a Job from stdin, loads the model once, and reports in JSON lines."""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from listcount.errors import Broken, Unavailable, one_line
from listcount.recipes.book import RECIPES
from listcount.recipes.job import Job, JobFailed
from listcount.secrets import public_url
from listcount.sources.weights import in_folder
from listcount.store.records import Manifest
from listcount.store.store import Shelf, Store


def work(job: Job, send: Callable[..., None]) -> None:
    """Each kind of model imports its own libraries, which take seconds."""
    if not (weights := job.weights):
        from listcount.recipes.served import ServedEngine
        from listcount.sources.server import Server

        return run_recipes(ServedEngine(Server(job.model, job.study.protocol)), job, send)
    if not job.recipes:
        return try_tokenizer(job)
    from listcount.engine.engine import Engine
    from listcount.engine.load import load
    from listcount.engine.memory import enough_memory

    assert job.variant.precision
    with enough_memory():
        loaded = load(weights.folder, job.model, job.variant.precision, job.tokenizer)
        engine = Engine(*loaded, job.model, job.study.protocol)
        if weights.is_local and in_folder(weights.source).id != weights.id:
            raise Unavailable(f"the files in {weights.folder} changed during this run. Run again.")
        if engine.fallback:
            send("note", f"using plain generate: {engine.fallback}")
        return run_recipes(engine, job, send)


def try_tokenizer(job: Job) -> None:
    """What can be done without the weights: finding that the tokenizer is unusable, and reviewing old evidence."""
    from listcount.engine import load
    from listcount.engine.turn import Codec
    from listcount.recipes import review

    assert job.weights
    folder, store = job.weights.folder, Store(job.store)
    config = load.load_config(folder, job.model)
    tokenizer = load.load_tokenizer(job.tokenizer or folder, job.model, config)
    codec_for = partial(Codec, tokenizer, job.model, job.study.protocol, load.end_tokens(folder, config))
    codec, new = codec_for(), store.shelf(job.shelf)
    olds = [] if load.own_quantisation(config) else [store.shelf(name) for name in job.old_shelves]
    sound = [old for old in olds if review.is_sound(old, codec)]
    for old in sound:
        review.carry_over(old, new, codec_for, job.study)
    for old in sound:  # last, since a manifest marks the review as done
        facts = codec.facts | {"parameters": job.weights.parameters}
        for made in old.manifests():
            add_manifest(made.model_dump(exclude={"variant", "source", "revision"}) | facts, new, job)


def run_recipes(engine: Any, job: Job, send: Callable[..., None]) -> None:
    shelf = Store(job.store).shelf(job.shelf).under(job.study.settings, strict=True)
    add_manifest(engine.facts, shelf, job)
    for name in job.recipes:
        recipe = RECIPES[name]
        if recipe.make and not (recipe.insides and engine.fallback) and (todo := recipe.todo(shelf, job.study)):
            send("start", name, len(todo))
            recipe.make(engine, shelf, job.study, todo, lambda: send("tick"))
            send("end")
    if engine.failure and any(RECIPES[name].insides for name in job.recipes):
        raise JobFailed(f"{engine.failure}. Its answers came from plain generate, and the next run tries again.")


def add_manifest(facts: dict[str, Any], shelf: Shelf, job: Job) -> None:
    model, own = job.model, facts.get("quantisation")
    variant = job.variant.model_copy(update={"precision": own}) if own else job.variant
    origin = {"source": model.source, "revision": model.revision, "tokenizer": model.tokenizer}
    origin["endpoint"] = model.endpoint and public_url(model.endpoint)
    manifest = Manifest.model_validate(facts | origin | {"variant": variant, "prequantised": bool(own)})
    for earlier in shelf.manifests():
        if earlier.sample_tokens != manifest.sample_tokens:
            raise Unavailable(
                f"its stored answers were made with transformers {earlier.versions['transformers']}, which "
                "tokenized the prompt differently. Use that version, or another --evidence folder."
            )
        if earlier.served and manifest.served and earlier.served.name != manifest.served.name:
            raise Broken(f"its server now holds another model, {manifest.served.name!r}.")
    shelf.add("manifests", [manifest.model_dump(mode="json")])


def stop_with_parent() -> None:
    """The parent holds stdin open, so its end means that the parent is gone, however it was killed."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints goes to the log
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def send(*event: object) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps(event), file=events, flush=True)

    try:
        job = Job.model_validate_json(sys.stdin.buffer.readline())
        threading.Thread(target=stop_with_parent, daemon=True).start()
        work(job, send)
    except (Broken, JobFailed) as error:
        send("failed", str(error))
    except Unavailable as error:
        send("unavailable", str(error))
    except (OSError, FloatingPointError) as error:
        send("failed", f"{one_line(error).rstrip('.')}. Finished answers are kept.")
    except KeyboardInterrupt:
        send("stopped")
    os._exit(0)  # all is saved, and unloading torch or waiting for requests takes seconds


if __name__ == "__main__":
    main()
