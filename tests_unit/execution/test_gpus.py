"""Which model gets which gpu, on a made-up machine."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from listcount import Model
from listcount.backends.machine import GB, Machine
from listcount.backends.shape import Shape
from listcount.errors import Unavailable
from listcount.execution import executors
from listcount.paper import CHECKPOINTS, PAPER


def schedule(monkeypatch, gpus, sizes, together):
    """Each model's CUDA_VISIBLE_DEVICES, and the models that were running when it started."""
    monkeypatch.setattr(executors, "this_machine", lambda: Machine(0, [free * GB for free in gpus]))
    running, seen, meeting = set(), {}, threading.Barrier(len(together) or 1, timeout=20)

    def run(job, workers, environment):
        name = job.name
        seen[name] = environment.get("CUDA_VISIBLE_DEVICES"), set(running)
        running.add(name)
        if name in together:
            meeting.wait()
        time.sleep(0.05)
        running.remove(name)

    monkeypatch.setattr(executors, "run_job", run)
    local = executors.LocalExecutor()
    with ThreadPoolExecutor(len(sizes)) as pool:
        jobs = []
        for name, size in sizes.items():
            jobs.append(
                pool.submit(local.run, SimpleNamespace(name=name, weights="x", memory=size * GB, model=Model("x")))
            )
            time.sleep(0.01)
    assert [future.result() for future in jobs] == [None] * len(sizes)
    return seen


def test_small_models_share_the_visible_cards_and_a_large_one_has_them_all(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3, GPU-abc")
    seen = schedule(monkeypatch, [80, 80], {"a": 69, "b": 30, "large": 140, "c": 10}, together={"a", "b"})
    assert {seen["a"][0], seen["b"][0]} == {"3", "GPU-abc"}
    assert seen["large"] == (None, set())
    assert "large" not in seen["c"][1]


def test_a_model_waits_for_a_card_that_it_fits(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert schedule(monkeypatch, [24, 80], {"a": 60, "b": 60}, set()) == {"a": ("1", set()), "b": ("1", set())}


def test_without_a_card_models_run_one_at_a_time(monkeypatch):
    assert schedule(monkeypatch, [], {"a": 1, "b": 1}, set()) == {"a": (None, set()), "b": (None, set())}


@pytest.mark.parametrize("name", PAPER)
def test_each_paper_checkpoint_runs_on_a_small_card_in_its_own_precision(name):
    checkpoint, card = CHECKPOINTS[name], Machine(1000 * GB, [80 * GB]).within(15 * GB)
    shape = Shape.of(checkpoint.billions * 1e9, {})
    assert not card.holds(shape.parameters, checkpoint.precision)
    card.check_runs(shape.parameters, checkpoint.precision, shape)
    with pytest.raises(Unavailable, match="even streamed"):
        card.within(GB).check_runs(shape.parameters, checkpoint.precision, shape)


def test_a_model_that_cannot_be_streamed_must_fit():
    with pytest.raises(Unavailable, match="69 GB of memory in bf16"):
        Machine(8 * GB, [24 * GB, 24 * GB]).check_runs(32.8e9, None, None)
