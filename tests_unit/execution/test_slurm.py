"""--executor=slurm, against the real one-node Slurm that slurm.sh starts."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import tiny
from running import until

from listcount.execution.job import JobFailed
from listcount.execution.slurm import Slurm

SLURM = ("--executor=slurm", "--slurm-gpus=0", "--slurm-partition=usual", "--slurm-time=0:10:00")
SECRET = "a-made-up-token"
JOB = SimpleNamespace(name="tiny", limit=None, memory=0, model_dump_json=str)


@pytest.fixture
def slurm(suite):
    """Runs one of Slurm's commands."""
    if not shutil.which("slurmctld") or os.geteuid():
        pytest.skip("needs Slurm's daemons, and root")

    def slurm(*command):
        return subprocess.run(command, env=suite.environment, capture_output=True, text=True, cwd=suite.folder).stdout

    script = Path(__file__).parents[1] / "support/slurm.sh"
    with tempfile.TemporaryDirectory() as state, subprocess.Popen([script, state]) as daemons:  # a short socket path
        suite.environment["SLURM_CONF"] = f"{state}/slurm.conf"
        try:
            while not Path(state, "node.pid").exists() or "idle" not in slurm("sinfo"):
                if daemons.poll() == 77:
                    pytest.skip("the host name is not on the loopback interface")
                assert daemons.poll() is None
                time.sleep(0.2)
            yield slurm
            slurm("scancel", "--user=root")
        finally:
            daemons.terminate()


def test_a_pre_empted_job_resumes_and_a_failed_one_is_an_error_with_its_log(suite, slurm):
    good, bad = tiny.save(suite.folder / "good"), tiny.save(suite.folder / "bad", seed=1)
    (bad / "chat_template.jinja").write_text("{{ 1 // 0 }}")
    suite.save_every(0.05)
    process = suite.start(f"--models={good},{bad}", "--size=50", *SLURM, "--slurm-option=comment=mine")
    until(suite.stored, process)
    assert "usual 10:00 mine" in slurm("squeue", "--format=%P %l %k")
    slurm("sbatch", "--partition=urgent", "--cpus-per-task=2", "--wrap=true")
    outcome = suite.finish(process)
    assert {model for (_, model), verdict in outcome.verdicts.items() if verdict == "error"} == {str(bad)}
    assert outcome.status == 1
    assert outcome.loads == 0
    assert len(outcome.answers) == 3250
    assert suite.stored() == 3250
    logs = {path: path.read_text() for path in (suite.out / "slurm").glob("*.out")}
    assert sum(log.count(f"{good}: loading") for log in logs.values()) == 2
    [failed] = [path for path, log in logs.items() if "ZeroDivisionError" in log]
    assert str(failed) in outcome.rows["parity_drop", str(bad)]["reason"]


def test_a_refused_a_killed_and_an_interrupted_job(suite, slurm):
    run = (f"--models={tiny.save(suite.folder / 'tiny')}", *SLURM)
    assert suite(*run, "--slurm-partition=none").says("Slurm refused its job")

    def task():
        ours = (
            candidate
            for candidate in psutil.process_iter(["cmdline"])
            if str(suite.out / "slurm") in (candidate.info["cmdline"] or [])
        )
        return next(
            (candidate for candidate in ours if "python" in candidate.info["cmdline"][0] and candidate.children()), None
        )

    process = suite.start(*run)
    until(task, process).kill()
    assert suite.finish(process).says("failed (FAILED)")

    process = suite.start(*run)
    until(task, process)
    process.send_signal(signal.SIGINT)
    assert suite.finish(process).status != 0
    assert slurm("squeue", "--noheader", "--states=pending,running") == ""


@pytest.fixture
def submit(suite, slurm, monkeypatch):
    """Runs a job that only notes its environment, and gives that."""
    monkeypatch.setenv("SLURM_CONF", suite.environment["SLURM_CONF"])
    noted = suite.folder / "environment"

    def note(*arguments):
        time.sleep(2)  # it must outlast the first look at the queue
        noted.write_text("\0".join(map("=".join, os.environ.items())))

    monkeypatch.setattr("listcount.execution.slurm.Task", lambda: note)

    def submit(**settings):
        Slurm(suite.out / "slurm", 0, 10, settings).run(JOB)
        return dict(entry.split("=", 1) for entry in noted.read_text().split("\0"))

    return submit


def test_a_job_is_not_steered_by_the_shell_that_submits_it(submit, monkeypatch):
    inside_srun = {"SLURM_JOB_ID": "999", "SLURM_CPU_BIND": "quiet,mask_cpu:0xF000", "SLURM_MEM_PER_CPU": "1000"}
    habits = {"SQUEUE_PARTITION": "urgent", "SQUEUE_NAMES": "other", "SBATCH_PARTITION": "urgent", "USER": "nobody"}
    for name, value in (inside_srun | habits).items():
        monkeypatch.setenv(name, value)
    seen = submit(partition="usual")
    assert seen["SLURM_JOB_PARTITION"] == "usual"
    assert "0xF000" not in seen.get("SLURM_CPU_BIND", "")


def test_a_job_gets_the_cores_that_a_small_node_has_or_those_asked_for(submit):
    assert submit().get("SLURM_CPUS_PER_TASK") == "2"
    assert submit(**{"cpus-per-task": "1"})["SLURM_CPUS_PER_TASK"] == "1"


def test_an_exported_secret_reaches_the_job_and_nothing_else(submit, suite, capfd):
    assert submit(export=f"ALL,MY_TOKEN={SECRET}")["MY_TOKEN"] == SECRET
    assert submit(export=f"MY_TOKEN={SECRET}")["MY_TOKEN"] == SECRET
    with pytest.raises(JobFailed, match=r"Slurm refused its job.*exprot") as refusal:
        submit(exprot=f"ALL,MY_TOKEN={SECRET}")
    assert SECRET not in str(refusal.value)
    assert SECRET not in "".join(capfd.readouterr())
    assert [file for file in (suite.out / "slurm").iterdir() if SECRET.encode() in file.read_bytes()] == []


def test_the_queue_is_asked_about_hidden_partitions_too(tmp_path, monkeypatch):
    """Root sees them anyway, so this squeue is a stand-in."""
    squeue = tmp_path / "squeue"
    squeue.write_text('#!/bin/sh\ncase " $* " in *" --all "*) echo "7 COMPLETED";; esac')
    squeue.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert Slurm(tmp_path, 0, 10, {})._wait(SimpleNamespace(job_id="7")) == "COMPLETED"
