"""replicate.yml keeps the evidence off what GitHub limits to less than its size."""

from pathlib import Path

import yaml

JOBS = yaml.safe_load((Path(__file__).parents[2] / ".github/workflows/replicate.yml").read_bytes())["jobs"]


def test_evidence_meets_neither_the_cache_nor_a_hosted_runner():
    for job in (JOBS["compute"], JOBS["judge"]):
        assert "self-hosted" in job["runs-on"]
        assert not [step for step in job["steps"] if step.get("uses", "").startswith("actions/cache")]
