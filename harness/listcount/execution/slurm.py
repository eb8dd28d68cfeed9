"""Running each model as a Slurm job, on a file system that the nodes share."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from submitit import SlurmExecutor, SlurmJob
from submitit.core.utils import FailedSubmissionError, UncompletedJobError
from submitit.helpers import Checkpointable
from tqdm import tqdm

from listcount.errors import Unavailable, one_line
from listcount.execution.job import STOPPED, Job, JobFailed, JobStopped, run_job
from listcount.model import Precision

RESTARTS = 10  # after pre-emption; and as many after the time limit
INTERRUPTED = ("PREEMPTED", "NODE_FAIL", "TIMEOUT")
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE", "GONE", *INTERRUPTED)
LONGEST_PAUSE = 30  # seconds between two looks at the queue
CORES = 4  # for a job, unless a node of its partition has fewer
# Slurm reads these variables as options. They describe the job that we may be inside, or filter the queue.
INHERITED = ("SLURM_", "SLURMD_", "SRUN_", "SUBMITIT_", "SQUEUE_", "SINFO_", "SCANCEL_")
CLUSTER = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")  # these say how to reach it
SETUP = [
    "export SLURM_EXPORT_ENV=ALL",  # srun passes on whatever sbatch gave the job
    # Slurm 22.05's srun does not inherit the job's cores.
    '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK',
]


class Task(Checkpointable):
    """Requeued, it starts again, and finds its finished work in the store."""

    def __call__(self, job: str) -> Exception | None:
        try:
            run_job(Job.model_validate_json(job), set())
        except (Unavailable, JobFailed) as failure:
            print(failure, file=sys.stderr)
            return failure
        return None


class Executor(SlurmExecutor):
    """Keeps the user's options out of the script, where a secret would be saved and SBATCH_* variables would win."""

    options: dict[str, Any]

    def _submit_command(self, command: str) -> SlurmJob[Any]:
        script = self.folder / f".{uuid4().hex}.sh"
        script.write_text(self._make_submission_file_text(command, script.stem))
        options = dict(self.options)
        # Slurm's accounting keeps the command line, so the variables to export go another way.
        export = {"SBATCH_EXPORT": str(options.pop("export"))} if "export" in options else {}
        flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in options.items()]
        asked = _call("sbatch", *flags, str(script), **export)
        if asked.returncode:
            complaint = asked.stderr
            for value in map(str, self.options.values()):
                complaint = complaint.replace(value, "…") if "=" in value else complaint  # as in ALL,HF_TOKEN=…
            raise FailedSubmissionError(" ".join(complaint.split()))
        submitted: SlurmJob[Any] = SlurmJob(self.folder, self._get_job_id_from_submission_command(asked.stdout))
        script.rename(submitted.paths.submission_file)
        return submitted


@dataclass
class Slurm:
    logs: Path
    gpus: int
    minutes: int
    settings: dict[str, Any] = field(repr=False)  # other options of sbatch
    stopping: threading.Event = field(default_factory=threading.Event)

    @property
    def precision(self) -> Precision:
        return "bf16" if self.gpus else "fp32"

    @property
    def machine(self) -> None:
        """Only the node can tell."""

    def run(self, job: Job) -> None:
        for _ in range(RESTARTS):
            submitted = self._submit(job)
            state = self._wait(submitted)
            try:
                failure = submitted.result() if submitted.paths.result_pickle.exists() else JobFailed()
            except UncompletedJobError:  # its log has the traceback
                failure = JobFailed()
            if failure is None:
                return
            if state not in INTERRUPTED and not (isinstance(failure, JobStopped) and state == "COMPLETED"):
                break
        log = submitted.paths.stdout
        last = log.read_text(errors="replace").strip().splitlines()[-3:] if log.exists() else []
        cause = str(failure) or f"Its log ends: {' | '.join(line[-200:] for line in last)}"
        raise JobFailed(f"its Slurm job {submitted.job_id} failed ({state}). {cause} See {log}.")

    def _submit(self, job: Job) -> Any:
        executor = Executor(self.logs, max_num_timeout=RESTARTS)
        executor.options = {"time": self.minutes} | ({"gpus-per-node": self.gpus} if self.gpus else {}) | self.settings
        executor.update_parameters(
            job_name="listcount",
            time=self.minutes,
            cpus_per_task=None if self._given("cpus-per-task", "cpus-per-gpu", "exclusive") else self._cores(),
            mem=None if self._given("mem", "mem-per-cpu", "mem-per-gpu") else _memory(job, self.gpus),
            signal_delay_s=30,
            stderr_to_stdout=True,
            setup=SETUP,
            additional_parameters={"requeue": True},
        )
        try:
            submitted = executor.submit(Task(), job.model_dump_json())  # type: ignore[no-untyped-call]
        except FailedSubmissionError as error:
            raise JobFailed(f"Slurm refused its job: {one_line(error)}") from None
        tqdm.write(f"{job.name}: Slurm job {submitted.job_id}, with its log in {submitted.paths.stdout}", sys.stderr)
        return submitted

    def _given(self, *options: str) -> bool:
        return any(key in self.settings or f"SBATCH_{key.upper().replace('-', '_')}" in os.environ for key in options)

    def _cores(self) -> int:
        named = self.settings.get("partition") or os.environ.get("SBATCH_PARTITION")
        with suppress(OSError, ValueError):
            nodes = map(
                str.split, _call("sinfo", "--noheader", "--all", "--exact", "--format=%P %c").stdout.splitlines()
            )
            # sinfo marks the default partition with a star.
            ours = [n for name, n in nodes if (name.rstrip("*") in str(named).split(",") if named else "*" in name)]
            return min(CORES, min(map(int, ours)))
        return 2  # the nodes are not known

    def _wait(self, submitted: Any) -> str:
        """Asks squeue, since submitit's own wait needs accounting, which a cluster may not have."""
        command = ["squeue", "--noheader", "--all", "--states=all", "--format=%i %T", f"--user={os.getuid()}"]
        pause = 1.0
        while not self.stopping.wait(pause):
            asked = _call(*command)
            states = dict(line.split()[:2] for line in asked.stdout.splitlines() if " " in line)
            if not asked.returncode and (state := states.get(submitted.job_id, "GONE")) in ENDED:
                return state
            pause = min(pause * 1.1, LONGEST_PAUSE)
        _call("scancel", submitted.job_id)
        raise JobStopped(STOPPED)

    def stop(self) -> None:
        self.stopping.set()


def _call(*command: str, **variables: str) -> subprocess.CompletedProcess[str]:
    kept = {name: value for name, value in os.environ.items() if name in CLUSTER or not name.startswith(INHERITED)}
    return subprocess.run(command, env=kept | variables, capture_output=True, text=True, errors="replace")


def _memory(job: Job, gpus: int) -> str:
    """Main memory. On a GPU, the weights only pass through it."""
    return f"{32 if gpus else int(min(job.memory, job.limit or job.memory) / 2**30) + 3}G"
