"""Running the suite as a user does, and reading what it leaves."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

# The claims that need only the lattice's answers.
BEHAVIOUR = ("claims/test_error_modes.py", "claims/test_input_controls.py", "-k", "not audit and not chunks")


@dataclass
class Outcome:
    status: int
    output: str
    out: Path

    @property
    def results(self):
        return json.loads((self.out / "results.json").read_bytes())

    @property
    def rows(self):
        return {(row["id"], *row["models"]): row for row in self.results["claims"]}

    @property
    def answers(self):
        return [json.loads(line) for line in (self.out / "answers.jsonl").read_bytes().splitlines()]

    @property
    def verdicts(self):
        return {key: row["verdict"] for key, row in self.rows.items()}

    @property
    def written(self):
        """All that it printed or put in the report's folder."""
        return self.output + "".join(file.read_text(errors="replace") for file in self.out.rglob("*") if file.is_file())

    @property
    def loads(self):
        return self.output.count(": loading in ")

    def says(self, message):
        return message in self.output and "Traceback" not in self.output and self.status != 0

    def says_once(self, message):
        return self.says(message) and self.output.count(message) == 1


class Suite:
    """Runs `pytest claims/` as a user does, with a store, a report folder and a Hub cache of its own."""

    root = Path(__file__).parents[2]

    def __init__(self, folder):
        self.folder, self.evidence, self.out = folder, folder / "evidence", folder / "out"
        self.environment = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(("PYTEST_", "HF_", "GITHUB_", "OPENAI_", "LISTCOUNT_"))
        }
        self.environment |= {"HF_HOME": str(folder / "hf"), "HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": ""}
        self.environment["PYTHONPATH"] = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])

    def save_every(self, seconds):
        """A tiny model would finish before its first save."""
        (self.folder / "sitecustomize.py").write_text(
            f"import listcount.experiments.experiment as r\nr.SAVE_SECONDS = {seconds}"
        )

    def stored(self, kind="answers"):
        return sum(len(path.read_bytes().splitlines()) for path in self.evidence.glob(f"*/{kind}/*.jsonl"))

    def start(self, *options, claims=BEHAVIOUR):
        places = [f"--evidence={self.evidence}", f"--out={self.out}", "-c", "pyproject.toml"]
        command = [sys.executable, "-m", "pytest", *claims, "-p", "no:cacheprovider", "-v", *places, *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.root, env=self.environment, start_new_session=True, **pipes)

    def __call__(self, *options, **where):
        return self.finish(self.start(*options, **where))

    def finish(self, process):
        output = process.communicate(timeout=300)[0]
        print(output)
        return Outcome(process.returncode, output, self.out)


def until(condition, process):
    """Waits for something to happen while a process runs."""
    while not (found := condition()):
        assert process.poll() is None
        time.sleep(0.05)
    return found
