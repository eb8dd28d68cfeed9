"""How a run came about."""

import datetime
import platform
import shutil
import subprocess
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from listcount.experiments.experiment import Study
from listcount.store.files import digest
from listcount.verdicts.thresholds import Thresholds


def provenance(command: str, root: Path, study: Study, thresholds: Thresholds) -> dict[str, Any]:
    judges = ("listcount", "pytest", "numpy", "scipy")  # each model's manifest has those that made its evidence
    versions = {name: found.version for name in judges for found in distributions(name=name)}
    return {
        "command": command,
        "finished": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "size": study.size,
        "git": _git(root),
        "thresholds": digest(thresholds.model_dump_json().encode()),
        "protocol": study.protocol.name,
        "pools": {
            f"{prefix}{name}": digest("\n".join(items).encode())
            for prefix, pools in (("", study.protocol.pools), ("second_", study.protocol.second_pools))
            for name, items in pools.items()
        },
        "versions": {"python": platform.python_version(), **versions},
    }


def _git(root: Path) -> str | None:
    if not shutil.which("git"):
        return None
    asked = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=root, capture_output=True, text=True)
    return asked.stdout.strip() or None
