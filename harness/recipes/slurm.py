"""Running each model as a Slurm job, on a file system that the nodes share."""

import getpass
import subprocess
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from submitit import SlurmExecutor
from submitit.core.utils import FailedSubmissionError, UncompletedJobError
from submitit.helpers import Checkpointable
from tqdm import tqdm

from listcount.errors import Unavailable, one_line
from listcount.model import Precision
from listcount.recipes import job
from listcount.recipes.job import Job, JobFailed, JobStopped

RESTARTS = 10  # after pre-emption; and as many after the time limit
INTERRUPTED = ("PREEMPTED", "NODE_FAIL", "TIMEOUT")
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE", "GONE", *INTERRUPTED)
LONGEST_PAUSE = 30  # seconds between two looks at the queue


class Task(Checkpointable):
    """Requeued, it starts again, and finds its finished work in the store."""

    def __call__(self, name: str, order: str) -> Exception | None:
        try:
            job.run(name, Job.model_validate_json(order), set())
        except (Unavailable, JobFailed) as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            return failure
        return None


@dataclass
class Slurm:
    logs: Path
    gpus: int
    minutes: int
    settings: dict[str, Any]  # other options of sbatch
    stopping: threading.Event = field(default_factory=threading.Event)

    @property
    def precision(self) -> Precision:
        return "bf16" if self.gpus else "fp32"

    def check_fit(self, parameters: float, precision: Precision | None) -> None:
        """Only the node can tell."""

    def run(self, name: str, order: Job) -> None:
        for _ in range(RESTARTS):
            submitted = self._submit(name, order)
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

    def _submit(self, name: str, order: Job) -> Any:
        executor = SlurmExecutor(self.logs, max_num_timeout=RESTARTS)
        memory = {} if any(key.startswith("mem") for key in self.settings) else {"mem": _memory(order, self.gpus)}
        executor.update_parameters(
            job_name="listcount",
            time=self.minutes,
            gpus_per_node=self.gpus or None,
            signal_delay_s=30,
            stderr_to_stdout=True,
            additional_parameters={"requeue": True} | memory | self.settings,
        )
        try:
            submitted = executor.submit(Task(), name, order.model_dump_json())  # type: ignore[no-untyped-call]
        except (FailedSubmissionError, UncompletedJobError) as error:
            raise JobFailed(f"Slurm refused its job: {one_line(error)}") from None
        tqdm.write(f"{name}: Slurm job {submitted.job_id}, with its log in {submitted.paths.stdout}", sys.stderr)
        return submitted

    def _wait(self, submitted: Any) -> str:
        """Asks squeue, since submitit's own wait needs accounting, which a cluster may not have."""
        command, pause = ["squeue", "--noheader", "--states=all", "--format=%i %T", f"--user={getpass.getuser()}"], 1.0
        while not self.stopping.wait(pause):
            asked = subprocess.run(command, capture_output=True, text=True)
            states = dict(line.split()[:2] for line in asked.stdout.splitlines() if " " in line)
            if not asked.returncode and (state := states.get(submitted.job_id, "GONE")) in ENDED:
                return state
            pause = min(pause * 1.1, LONGEST_PAUSE)
        submitted.cancel(check=False)
        raise JobStopped(job.STOPPED)

    def stop(self) -> None:
        self.stopping.set()


def _memory(order: Job, gpus: int) -> str:
    """Main memory. On a GPU, the weights only pass through it."""
    return f"{32 if gpus else int(order.memory / 2**30) + 3}G"
