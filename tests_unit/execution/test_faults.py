"""Kills, full disks, damage and concurrent runs, on tiny checkpoints in fp32."""

import os
import shutil
import signal
import time
from copy import copy

import networks
import psutil
import pytest
import tiny
from running import Suite, until
from warm import warmed

from listcount.store.store import Store

SIZE, PROMPTS = 60, 3900
INTERNALS = [
    "claims/test_interventions.py",
    "claims/test_probes.py",
    "-k",
    "steering_moves or test_probe_recovers",
    "--extend",
]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """A checkpoint, the options to run it, and the rows and answers of a run that nothing happened to."""
    suite = warmed(Suite(tmp_path_factory.mktemp("undisturbed")))
    run = (f"--models={tiny.save(suite.folder / 'tiny')}", f"--size={SIZE}")
    outcome = suite(*run)
    return run, (outcome.rows, outcome.answers), suite.evidence


def worker_of(process):
    workers = psutil.Process(process.pid).children()
    return next((worker for worker in workers if "listcount.execution.worker" in worker.cmdline()), None)


def test_after_any_interruption_the_next_run_goes_on(suite, undisturbed):
    run, expected, _ = undisturbed
    ctrl_c, kill_all = (lambda pid, sent=sent: os.killpg(pid, sent) for sent in (signal.SIGINT, signal.SIGKILL))
    interruptions = [  # (whether to wait for more answers, or only for the worker; how)
        (False, ctrl_c),
        (False, kill_all),
        (True, kill_all),
        (True, lambda pid: os.kill(pid, signal.SIGKILL)),
        (True, ctrl_c),
    ]
    suite.save_every(0.05)
    for saving, interrupt in interruptions:
        kept, process = suite.stored(), suite.start(*run)
        worker = until(lambda: worker_of(process), process)  # noqa: B023
        until(lambda: not saving or suite.stored() > kept, process)  # noqa: B023
        interrupt(process.pid)
        stopped = suite.finish(process)
        until_gone(worker)
        assert stopped.status != 0
        assert "Traceback" not in stopped.output
        assert "waiting" not in stopped.output
    kept = suite.stored()
    assert 0 < kept < PROMPTS
    outcome = suite(*run)
    assert f"/{PROMPTS - kept} " in outcome.output
    assert suite.stored() == PROMPTS
    assert (outcome.rows, outcome.answers) == expected


def until_gone(process):
    deadline = time.monotonic() + 60
    while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline, "the worker outlived its run"
        time.sleep(0.05)


def test_a_child_killed_for_memory_is_one_error_and_stops_no_other_model(suite):
    first, second = (str(tiny.save(suite.folder / name, seed=seed)) for seed, name in enumerate("ab"))
    process = suite.start(f"--models={first},{second}", "--size=1", "-n", "2")
    until(lambda: worker_of(process), process).kill()
    outcome = suite.finish(process)
    assert outcome.says("ended by SIGKILL, most often for lack of memory")
    assert {model for (_, model), verdict in outcome.verdicts.items() if verdict == "error"} == {first}
    assert outcome.loads == 2
    assert len(outcome.answers) == 65


def test_a_full_disk_gets_a_message_and_a_read_only_one_is_judged(suite, undisturbed, small_disk):
    run, expected, _ = undisturbed
    disk = small_disk(600_000)
    suite.evidence, roomy, suite.out = disk / "evidence", suite.out, disk / "out"
    suite.save_every(0.05)
    full = suite(*run)
    assert full.says("No space left on device. Finished answers are kept")
    kept = suite.stored()
    assert 0 < kept < PROMPTS
    assert "The report could not be written: No space left" in full.output
    small_disk(50_000_000)
    suite.out = roomy
    assert f"/{PROMPTS - kept} " in suite(*run, "--compute-only").output
    small_disk(50_000_000, "ro")
    outcome = suite(*run, "--no-compute")
    assert outcome.status == 0
    assert (outcome.rows, outcome.answers) == expected
    assert suite(run[0], f"--size={SIZE + 1}").says_once("the evidence store cannot be written")


@pytest.fixture(scope="module")
def inner(tmp_path_factory):
    """The same for claims that rest on residuals, on a planted network."""
    suite = warmed(Suite(tmp_path_factory.mktemp("inner")))
    run = (f"--models={networks.save(suite.folder / 'synthetic', late_mlp=True)}", "--size=6")
    return run, suite(*run, claims=INTERNALS).rows, suite.evidence


def test_only_what_is_truncated_or_altered_is_done_again(suite, inner):
    run, rows, evidence = inner
    shutil.copytree(evidence, suite.evidence)
    [trials] = suite.evidence.glob("*/interventions/*")
    trials.write_bytes(trials.read_bytes().replace(b'"answer": 12', b'"answer": 11'))
    [model_store] = [Store(suite.evidence).model_store(path.parent.name) for path in suite.evidence.glob("*/manifests")]
    array = model_store.folder / "arrays" / next(model_store.all("residuals"))["array"]
    array.write_bytes(array.read_bytes()[:999])
    judged = suite(*run, "--no-compute", claims=INTERNALS)
    assert judged.says_once(f"damaged evidence file, which can be deleted: {array}")
    assert set(judged.verdicts.values()) == {"not_run"}
    mended = warmed(suite)(*run, claims=INTERNALS)
    assert mended.rows == rows
    assert "other_residuals" not in mended.output


def test_two_runs_at_once_do_the_work_once(suite, inner):
    run, rows, _ = inner
    other = copy(warmed(suite))
    other.out = suite.folder / "other"
    started = [(runner, runner.start(*run, claims=INTERNALS)) for runner in (suite, other)]
    outcomes = [runner.finish(process) for runner, process in started]
    assert [outcome.rows for outcome in outcomes] == [rows, rows]
    assert sum(outcome.loads for outcome in outcomes) == 1


def test_two_stores_copied_together_judge_as_one(suite, inner):
    """Batched otherwise, the second store holds the same residuals in other files."""
    run, rows, evidence = inner
    suite.save_every(0.002)
    suite(*run, "--compute-only", claims=INTERNALS)
    shutil.copytree(evidence, suite.evidence, dirs_exist_ok=True)
    assert suite.stored("residuals") == 2 * 13 * 12
    assert suite(*run, "--no-compute", claims=INTERNALS).rows == rows


REMOTE = """
import pathlib, transformers
pathlib.Path({mark!r}).touch()
class Config(transformers.LlamaConfig):
    model_type = "own"
class Network(transformers.LlamaForCausalLM):
    config_class = Config
"""


def test_a_checkpoints_own_code_runs_only_if_a_fixture_asks(suite):
    folder, mark = tiny.save(suite.folder / "tiny"), suite.folder / "ran"
    (folder / "own.py").write_text(REMOTE.format(mark=str(mark)))
    names = '"own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Network"}'
    (folder / "config.json").write_text((folder / "config.json").read_text().replace('"llama"', names))
    assert warmed(suite)(f"--models={folder}", "--size=1").says_once("does not load as a causal language model")
    assert not mark.exists()
    fixture = f"mine = model_fixture(lambda: Model({str(folder)!r}, trust_remote_code=True))"
    (suite.folder / "trusting.py").write_text(f"from listcount import Model, model_fixture\n{fixture}")
    outcome = suite("-p", "trusting", "--models=mine", "--size=1")
    assert outcome.status == 0
    assert outcome.results["run"]["models"]["mine"]["manifests"][0]["lacks"] == {}
    assert mark.exists()
