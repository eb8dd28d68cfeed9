"""Stores that the code of release 0.1 writes here and now, from the repository's history."""

import shutil
import subprocess
from copy import copy

import networks
import pytest
import scripted
from planted import ROOT
from warm import warm_workers  # noqa: F401

RELEASE = "ed3c363"
# These need evidence that the release did not collect.
NEWER = {"audit_probe_beats_untrained", "audit_probe_at_deciding_digit", "audit_readout_beats_controls"}
EVERYTHING = {"claims": ["claims/"]}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with its checkout, and its package under site/."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    root = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x", "-C", root], input=archive.stdout, check=True)
    for folder, package in (("harness", ""), ("fixtures", "fixtures"), ("claims", "claims")):
        shutil.copytree(root / folder, root / "site/listcount" / package)
    return root


@pytest.fixture
def old_suite(suite, release):
    old = copy(suite)
    old.root, old.environment = release, suite.environment | {"PYTHONPATH": str(release / "site")}
    return old


def measures(outcome):
    return {key: row["measures"] for key, row in outcome.rows.items()}


def test_sound_evidence_opens_whole_and_nothing_is_redone(suite, old_suite):
    run = (f"--models={networks.save(suite.folder / 'synthetic', late_mlp=True)}", "--size=2")
    old = old_suite(*run, **EVERYTHING)
    verdicts, answers = old.verdicts, [(line["prompt"], line["answer"]) for line in old.answers]
    files = {path: path.read_bytes() for path in suite.evidence.rglob("*") if path.is_file()}

    run = (*run, "--extend")  # as that release did, it then measures every claim
    judged = suite(*run, "--no-compute", **EVERYTHING)
    assert judged.status == 0
    lacking = {key[0] for key, verdict in judged.verdicts.items() if verdict == "not_run" != verdicts.get(key)}
    assert lacking == NEWER
    assert [(line["prompt"], line["answer"]) for line in judged.answers] == answers
    assert "is from release 0.1" in judged.output
    expected = measures(judged)

    run = (*run, "-k", f"not ({' or '.join(NEWER)})")
    expected = {key: found for key, found in expected.items() if key[0] not in NEWER}
    reviewed = suite(*run, **EVERYTHING)
    assert reviewed.loads == 0
    assert measures(reviewed) == expected
    assert "release 0.1" not in reviewed.output
    assert measures(suite(*run, "--no-compute", **EVERYTHING)) == expected
    assert all(path.read_bytes() == content for path, content in files.items()), "the old files were changed"


def test_misread_replies_give_no_verdict_and_only_they_are_redone(suite, old_suite):
    folders = {name: str(scripted.named(suite.folder, name)) for name in ("aloud", "runs_on")}
    folders["direct"] = str(scripted.save(suite.folder / "direct", "There are ", "2", " items."))
    run = (f"--models={','.join(folders.values())}", "--size=2", "-k", "test_under_counts")

    def verdicts(outcome):
        return {name: outcome.verdicts["under_counts", folder] for name, folder in folders.items()}

    assert set(verdicts(old_suite(*run)).values()) == {"holds"}
    judged = suite(*run, "--no-compute")
    assert verdicts(judged)["aloud"] == "inconclusive"
    assert "run without --no-compute" in judged.rows["under_counts", folders["aloud"]]["reason"]
    redone = suite(*run)
    assert verdicts(redone) == {"aloud": "contradicted", "runs_on": "inconclusive", "direct": "holds"}
    assert redone.loads == 1, "the stored tokens are enough for the other two"
