"""The benchmark runs, and its answers agree. Its times are never checked."""

import subprocess
import sys

from planted import ROOT


def test_the_synthetic_benchmark():
    command = [sys.executable, ROOT / "benchmarks/run.py", "--model=tiny_gemma", "--size=1", "--batches", "16"]
    output = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    for line in ("SYNTHETIC", "packed path", "65 rows", "; 0 answers differ", "scale_sweep:", "untrained_residuals:"):
        assert line in output
