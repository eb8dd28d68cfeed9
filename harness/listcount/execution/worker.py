"""The worker process: reads a Job from stdin, loads the model once, and reports in JSON lines."""

import gc
import importlib
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, cast

from listcount.backends.backend import Backend
from listcount.backends.checkpoints import content_id, in_folder
from listcount.backends.machine import GB
from listcount.errors import Broken, Unavailable, one_line
from listcount.execution.job import Job, JobFailed
from listcount.execution.steps import Steps
from listcount.experiments.registry import ruled_out
from listcount.model import Precision
from listcount.secrets import public_url
from listcount.store.records import Manifest
from listcount.store.store import ModelStore, Store


def work(job: Job, send: Callable[..., None]) -> None:
    """Each kind of model imports its own libraries, which take seconds."""
    if not (weights := job.weights):
        from listcount.backends.served import ServedBackend
        from listcount.backends.server import Server

        return run_experiments(ServedBackend(Server(job.model, job.study.protocol)), job, send)
    gc.disable()  # collecting garbage would add a third to the time of these imports
    importlib.import_module("listcount.engine.load")
    importlib.import_module("listcount.engine.engine" if job.experiments else "listcount.execution.review")
    gc.freeze()
    gc.enable()
    if not job.experiments:
        return try_tokenizer(job)
    from listcount.engine.engine import Engine
    from listcount.engine.load import load
    from listcount.engine.memory import explained, room_for

    assert job.variant.precision
    with explained(job.variant.precision):
        adapter = job.adapter.folder if job.adapter else None
        room = room_for(job.shape, cast(Precision, job.variant.precision), job.limit)
        loaded = load(weights.folder, job.model, job.variant.precision, job.tokenizer, adapter, room)
        engine = Engine(*loaded, job.model, job.study.protocol)
        for part in filter(None, (weights, job.adapter)):
            if part.is_local and in_folder(part.source).id != part.id:
                raise Unavailable(f"the files in {part.folder} changed during this run. Run again.")
        if room.streamed:
            send("note", f"streaming its weights through {room.bytes / GB:.3g} GB of memory")
        if engine.fallback:
            send("note", f"using {engine.path}: {engine.fallback}")
        return run_experiments(engine, job, send)


def try_tokenizer(job: Job) -> None:
    """What can be done without the weights: finding that the tokenizer is unusable, and reviewing old evidence."""
    from listcount.engine import load
    from listcount.engine.chat_format import ChatFormat
    from listcount.execution import review

    assert job.weights
    folder, store = job.weights.folder, Store(job.store)
    config = load.load_config(folder, job.model)
    tokenizer = load.load_tokenizer(job.tokenizer or folder, job.model, config)
    format_for = partial(ChatFormat, tokenizer, job.model, job.study.protocol, load.end_tokens(folder, config))
    chat_format, new = format_for(), store.model_store(job.store_name)
    olds = [] if load.own_quantisation(config) else [store.model_store(name) for name in job.old_stores]
    sound = [old for old in olds if review.is_sound(old, chat_format)]
    for old in sound:
        review.carry_over(old, new, format_for, job.study)
    for old in sound:  # last, since a manifest marks the review as done
        facts = chat_format.facts | {"parameters": job.weights.parameters}
        for made in old.manifests():
            add_manifest(made.model_dump(exclude={"variant", "source", "revision"}) | facts, new, job)


def run_experiments(backend: Backend, job: Job, send: Callable[..., None]) -> None:
    store = Store(job.store).model_store(job.store_name).under(job.study.settings, strict=True)
    add_manifest(backend.facts, store, job)
    protocol = job.study.protocol
    store.add("protocols", [{"name": protocol.name, "protocol": protocol.model_dump(mode="json")}])
    Steps(backend, store, job, send).run()
    if backend.failure and ruled_out(job.experiments, backend.lacks):
        raise JobFailed(f"{backend.failure}. Its answers came from plain generate, and the next run tries again.")


def add_manifest(facts: dict[str, Any], store: ModelStore, job: Job) -> None:
    model, own = job.model, facts.get("quantisation")
    variant = job.variant.model_copy(update={"precision": own}) if own else job.variant
    origin = {"name": job.name, "source": model.source, "revision": model.revision, "tokenizer": model.tokenizer}
    origin |= {"adapter": model.adapter, "adapter_id": content_id(job.adapter.files) if job.adapter else None}
    origin["endpoint"] = model.endpoint and public_url(model.endpoint)
    manifest = Manifest.model_validate(facts | origin | {"variant": variant, "prequantised": bool(own)})
    for earlier in store.manifests():
        if earlier.sample_tokens != manifest.sample_tokens:
            raise Unavailable(
                f"its stored answers were made with transformers {earlier.versions['transformers']}, which "
                "tokenized the prompt differently. Use that version, or another --evidence folder."
            )
        if earlier.served and manifest.served and earlier.served.name != manifest.served.name:
            raise Broken(f"its server now holds another model, {manifest.served.name!r}.")
    store.add("manifests", [manifest.model_dump(mode="json")])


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
