"""--executor=slurm, against the real one-node Slurm that slurm.sh starts."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest
import tiny

from conftest import until

SLURM = ("--executor=slurm", "--slurm-gpus=0", "--slurm-partition=usual", "--slurm-time=0:10:00")


@pytest.fixture
def slurm(suite):
    """Runs one of Slurm's commands."""
    if not shutil.which("slurmctld") or os.geteuid():
        pytest.skip("needs Slurm's daemons, and root")

    def slurm(*command):
        return subprocess.run(command, env=suite.environment, capture_output=True, text=True, cwd=suite.folder).stdout

    script = Path(__file__).with_name("slurm.sh")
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
    assert (outcome.status, outcome.loads, len(outcome.answers), suite.stored()) == (1, 0, 3250, 3250)
    logs = {path: path.read_text() for path in (suite.out / "slurm").glob("*.out")}
    assert sum(log.count(f"{good}: loading") for log in logs.values()) == 2
    [failed] = [path for path, log in logs.items() if "ZeroDivisionError" in log]
    assert str(failed) in outcome.rows["parity_drop", str(bad)]["reason"]


def test_a_refused_a_killed_and_an_interrupted_job(suite, slurm):
    run = (f"--models={tiny.save(suite.folder / 'tiny')}", *SLURM)
    assert suite(*run, "--slurm-partition=none").says("Slurm refused its job")

    def task():
        ours = (
            one for one in psutil.process_iter(["cmdline"]) if str(suite.out / "slurm") in (one.info["cmdline"] or [])
        )
        return next((one for one in ours if "python" in one.info["cmdline"][0] and one.children()), None)

    process = suite.start(*run)
    until(task, process).kill()
    assert suite.finish(process).says("failed (FAILED)")

    process = suite.start(*run)
    until(task, process)
    process.send_signal(signal.SIGINT)
    assert suite.finish(process).status != 0
    assert slurm("squeue", "--noheader", "--states=pending,running") == ""
