import os
import signal
import subprocess
import sys

import pytest
from running import Suite

# Tiny models gain nothing from threads, and the workers would fight over the cores.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

# A shell's background job ignores Ctrl-C, and so would the runs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path)


@pytest.fixture
def small_disk(tmp_path):
    """Mounts a real file system of some size, or changes it. It takes the right to mount."""
    disk = tmp_path / "disk"
    disk.mkdir()

    def mount(size, mode="rw"):
        options = f"{'remount,' * disk.is_mount()}{mode},size={size}"
        if sys.platform != "linux" or subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", disk]).returncode:
            pytest.skip("cannot mount a tmpfs")
        return disk

    yield mount
    if disk.is_mount():
        subprocess.run(["umount", "--lazy", disk], check=True)
