"""`pytest claims/ --no-compute` on SYNTHETIC stores: verdicts, outcomes, exit statuses and reports."""

import json
from html import unescape

import planted
import pytest
from planted import ROOT

from listcount.paper import CORE, PAPER

CLAIM = """
import os
from listcount import claim

@claim(over=["qwen_32b"])
def test_parity_drop(generations, expect):
    {body}
    expect(gap=None, near_evens=None, beyond_ceiling=None, beyond_decline=None)
"""


def test_scope_decides_what_fails(suite):
    planted.store(suite.evidence, {"qwen_14b": planted.parity, "smollm2_360m": planted.low})
    assert ("inverted_gap", "qwen_14b") not in suite("--no-compute", "--models=Qwen/Qwen2.5-14B-Instruct").rows
    outcome = suite("--no-compute", "--models= QWEN_14b, smollm2_360m,", "--extend")
    for key in [("inverted_gap", "qwen_14b"), ("parity_drop", "smollm2_360m")]:
        row = outcome.rows[key]
        assert row["scope"] == "extension"
        assert row["verdict"] == "contradicted"
        assert row["magnitude"] is None
    assert (
        "--models=qwen_72b,qwen_32b"
        in outcome.rows["parity_drop_weakens_at_72b", "qwen_72b", "qwen_14b", "qwen_32b"]["reason"]
    )
    assert outcome.status == 0


def test_fail_on(suite):
    def total(prompt, draw):
        return prompt.length + prompt.length % 2

    planted.store(suite.evidence, {"qwen_32b": total, "olmo_32b": planted.perfect})
    differs = ("--no-compute", "--models=qwen_32b", "-k", "test_parity_drop")
    assert suite(*differs).status == 0
    outcome = suite(*differs, "--fail-on=contradicted,differs")
    assert outcome.status == 1
    assert outcome.rows["parity_drop", "qwen_32b"]["magnitude"] == "differs"
    inconclusive = ("--no-compute", "--models=olmo_32b", "-k", "under_counts")
    assert suite(*inconclusive).status == 0
    assert suite(*inconclusive, "--fail-on=inconclusive").status == 1


def test_a_threshold_changes_a_verdict(suite):
    planted.store(suite.evidence, {"qwen_14b": planted.parity})
    strict = suite.folder / "strict.yaml"
    strict.write_text((ROOT / "thresholds.yaml").read_text().replace("negligible: 0.10\n", "negligible: 0.9\n", 1))
    outcome = suite("--no-compute", f"--thresholds={strict}")
    assert outcome.status == 1
    assert outcome.verdicts["parity_drop", "qwen_14b"] == "contradicted"


def test_a_run_that_skips_everything_is_not_green(suite):
    outcome = suite("--no-compute", "-n", "2")
    assert outcome.says_once("Every selected claim was skipped")
    assert set(outcome.verdicts.values()) == {"not_run"}
    assert all(f"--models={name}. It takes about" in outcome.output for name in PAPER)
    assert outcome.results["run"]["size"] == 4


def test_a_named_model_that_is_missing_fails_the_run(suite):
    planted.store(suite.evidence, {"qwen_14b": planted.parity})
    outcome = suite("--no-compute", "--models=qwen_14b,gemma_9b")
    assert outcome.says_once("Could not run gemma_9b")
    assert outcome.verdicts["parity_drop", "qwen_14b"] == "holds"
    assert suite("--no-compute", "--models=qwen_14b", "--size=21").says_once("incomplete at size 21")


def test_unreadable_answers_of_a_paper_checkpoint_fail_the_run(suite):
    planted.store(suite.evidence, {"qwen_14b": lambda prompt, draw: None})
    outcome = suite("--no-compute", "-n", "2")
    assert outcome.says_once("The answers of qwen_14b cannot be read")
    assert outcome.verdicts["parity_drop", "qwen_14b"] == "inconclusive"


def test_two_variants_get_a_message_not_a_guess(suite):
    for commit in ("old", "new"):
        planted.store(suite.evidence, {"qwen_14b": planted.parity}, commit=commit)
    assert suite("--no-compute", "--models=qwen_14b").says_once("several variants")


@pytest.mark.parametrize(
    ("body", "why"), [("1 / 0", "ZeroDivisionError"), ("return", "never called"), ("os._exit(1)", "died")]
)
def test_a_broken_claim_is_an_error(suite, body, why):
    planted.store(suite.evidence, {"qwen_32b": planted.parity})
    (suite.folder / "test_mine.py").write_text(CLAIM.format(body=body))
    outcome = suite(
        "--no-compute", "--models=qwen_32b", "-n", "1", "-p", "listcount.plugin", claims=[suite.folder / "test_mine.py"]
    )
    [row] = outcome.rows.values()
    assert outcome.status == 1
    assert row["verdict"] == "error"
    assert why in row["reason"]
    assert 'class="verdict error"' in (suite.out / "report.html").read_text(encoding="utf-8")
    assert "1 error" in outcome.output.splitlines()[-1]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--models=qwen32b", "Did you mean qwen_32b?"),
        ("--models=./no/such", "is not a model fixture, a panel, a folder or a Hub id"),
        ("--models=", "give at least one name"),
        ("--size=1000000", "a number from 1 to 1000"),
        ("--size=99999999999999999999", "a number from 1 to 1000"),
        ("--baseline=README.md", "is not a results.json"),
        ("--baseline=none.json", "cannot be read"),
        ("--endpoint=http://localhost:1/v1", "--endpoint serves one model"),
        ("--slurm-time=soon", "not a whole number"),
        ("--fail-on=difers", "Did you mean differs?"),
        ("--thresholds=none.yaml", "cannot be read"),
        ("--evidence=README.md", "is a file"),
        ("--out=README.md", "cannot be made a folder"),
    ],
)
def test_a_bad_option_gets_one_message(suite, option, message):
    assert suite(option, "-n", "2").says_once(message)
    assert not (suite.out / "report.html").exists()


def test_a_newer_store_is_refused(suite):
    suite.evidence.mkdir()
    (suite.evidence / "listcount-format-2").touch()
    assert suite().says_once("Upgrade listcount")
    assert [path.name for path in suite.evidence.iterdir()] == ["listcount-format-2"]


def test_collecting_runs_and_writes_nothing(suite):
    outcome = suite("--models=paper", "--collect-only", "-qq")
    assert f"test_modes_differ[{'+'.join(CORE)}]" in outcome.output
    assert outcome.status == 0
    assert not suite.out.exists()
    assert not suite.evidence.exists()


def test_the_page_keeps_names_as_text_and_no_secret(suite):
    name = "<img src=x onerror=alert(1)>"
    (suite.folder / name).mkdir()
    suite.environment |= {
        "GITLAB_CI": "true",
        "CI_REPOSITORY_URL": "https://u:s3cret@x",
        "GIT_URL": "s3cret",
        "JENKINS_URL": "x",
    }
    suite(
        f"--models={suite.folder / name}", f"--html={suite.folder / 'own.html'}", f"--junitxml={suite.folder / 'j.xml'}"
    )
    page = (suite.out / "report.html").read_text(encoding="utf-8")
    ours, _, rest = page.partition('data-jsonblob="')
    inserted = str(list(json.loads(unescape(rest.partition('"')[0]))["tests"].values()))  # by pytest-html's script
    assert 'id="grid"' in ours
    assert name in unescape(ours)
    assert name not in ours + inserted
    assert "s3cret" not in page
    assert page == (suite.folder / "own.html").read_text(encoding="utf-8")
