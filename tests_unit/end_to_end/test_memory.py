"""`pytest claims/ --memory` on a tiny checkpoint."""

import json
import re

import tiny
from warm import warm_workers  # noqa: F401


def test_a_run_streams_what_does_not_fit_and_gives_the_same_rows(suite):
    tiny.babbler(0).save_pretrained(folder := suite.folder / "tiny")
    tiny.tokenizer().save_pretrained(folder)
    run = (f"--models={folder}", "--size=1", "--extend", "-k", "test_parity_drop[ or half_recovers or beats_untrained")
    plan = suite(*run, "--memory=800kB", "--plan", claims=["claims/"]).output
    assert "so it is streamed" in plan
    assert re.search(r"time: +about \d+ \w+ on this machine", plan)
    streamed = suite(*run, "--memory=800kB", claims=["claims/"])
    assert "streaming its weights" in streamed.output
    assert streamed.status == 0
    rows, answers = streamed.rows, streamed.answers
    suite.evidence = suite.folder / "resident"
    resident = suite(*run, "--precision=fp32", claims=["claims/"])
    assert "streaming" not in resident.output
    assert resident.answers == answers
    assert [json.dumps(row["measures"]) for row in resident.rows.values()] == [
        json.dumps(row["measures"]) for row in rows.values()
    ]


def test_evidence_from_a_larger_machine_is_judged_and_not_streamed_again(suite):
    run = (f"--models={tiny.save(suite.folder / 'tiny')}", "--size=1", "-k", "under_counts")
    assert suite(*run, "--precision=bf16").loads == 1
    small = suite(*run, "--memory=800kB")
    assert small.status == small.loads == 0
