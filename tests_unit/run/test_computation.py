"""Downloads beside jobs, with stand-ins for both."""

import threading
from types import SimpleNamespace

import pytest

from listcount.backends import hub
from listcount.run.computation import Computation
from listcount.run.status import ModelStatus


@pytest.mark.parametrize(("free", "overlaps"), [(100, True), (15, False)])
def test_the_next_checkpoint_downloads_while_this_one_computes_if_the_disk_allows(
    free, overlaps, tmp_path, monkeypatch
):
    fetched, seen = {name: threading.Event() for name in "ab"}, {}
    monkeypatch.setattr(hub, "free_disk", lambda: free)
    monkeypatch.setattr(hub, "download", lambda weights, keep: fetched[weights].set())
    monkeypatch.setattr(Computation, "_prepare", lambda self, provider: None)
    executor = SimpleNamespace(run=lambda name: seen.update({name: fetched["b"].wait(60 if overlaps else 0.2)}))

    def provider(name):
        facts = {"download_bytes": 10, "checkpoints": [name], "model_store": SimpleNamespace(folder=tmp_path / name)}
        does = {"missing": lambda: ["generations"], "job": lambda _: name, "status": lambda *_, **__: ModelStatus()}
        return SimpleNamespace(name=name, executor=executor, **facts, **does)

    Computation(delete_weights=False).run([provider("a"), provider("b")])
    assert seen == {"a": overlaps, "b": True}
