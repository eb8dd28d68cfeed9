"""The examples of docs/extending.md and docs/python.md, run as they stand."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import networks
import pytest
import tiny
from planted import ROOT

CHECKS = """
import json, sys
assert not {"pytest", "torch"} & set(sys.modules)
assert "<iframe" in results._repr_html_() and "parity_drop" in repr(results)
assert results.claims == json.load(open("report/results.json"))["claims"]
lines = [json.loads(line) for line in open("report/answers.jsonl")]
assert sorted(map(str, lines)) == sorted(map(str, json.loads(answers.to_json(orient="records"))))
assert accuracy[10] == 1 and accuracy[11] == 0
assert states.shape == (len(labels), 12, 64) == (104, 12, 64) and states.dtype == "float32"
assert mean_of_eleven[8:28].argmax() == 11, "the planted code of the count is in that dimension"
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def cached_as(suite, hub_id):
    """The folder in which a tiny checkpoint can stand in for an example's model."""
    repository = suite.folder / "hf/hub" / f"models--{hub_id.replace('/', '--')}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text("a" * 40)
    return repository / "snapshots" / ("a" * 40)


def test_adding_a_model_and_claims(suite):
    tiny.save(cached_as(suite, "microsoft/phi-4"))
    for code in blocks("extending.md", "python") + blocks("extending.md", "yaml"):
        (suite.folder / code.split()[1]).write_text(code)
    _, claims, *options = shlex.split(blocks("extending.md", "sh")[-1].replace("=my_", f"={suite.folder}/my_"))
    outcome = suite(*options, "-n", "2", "--size=1", "-k", "my_claims or test_parity_drop[", claims=[claims])
    assert outcome.status == 0
    assert {key[0]: row["scope"] for key, row in outcome.rows.items()} == dict.fromkeys(
        ["parity_drop", "rare_words_harder", "commas_help"], "extension"
    )
    assert outcome.rows["rare_words_harder", "phi_4"]["measures"][0]["n"] == 26
    commas = [line["prompt"] for line in outcome.answers if line["ask"] == "commas_help.commas"]
    plain = [line["prompt"] for line in outcome.answers if line["condition"] == "common_words" and line["length"] > 9]
    assert [prompt.replace(",", "") for prompt in commas] * 2 == [prompt.replace(",", "") for prompt in plain]
    assert [prompt.count(",") for prompt in commas] == list(range(9, 15))

    ordinary = [option for option in options if not option.startswith("--claims")]
    assert suite(*ordinary, "--size=1").status == 0, "entries for claims that are not run do no harm"
    lacking = [option for option in options if not option.startswith("--thresholds")]
    assert suite(*lacking, claims=[claims]).says("rare_words_harder is missing. Add it to thresholds.yaml")


def test_the_notebook_session_gives_the_rows_that_pytest_does(suite):
    networks.save(cached_as(suite, "HuggingFaceTB/SmolLM2-360M-Instruct"), late_mlp=True)
    code = "\n".join([*blocks("python.md", "python"), CHECKS])
    subprocess.run([sys.executable, "-c", code], cwd=suite.folder, env=suite.environment, check=True)
    suite.evidence = suite.folder / ".evidence"
    outcome = suite("--models=smollm2_360m", "--size=quick", "-k", "parity or late_overwrite", claims=["claims/"])
    assert outcome.loads == 0
    assert outcome.results["claims"] == json.loads((suite.folder / "report/results.json").read_bytes())["claims"]


@pytest.fixture
def colleagues(suite):
    """The rows of a run with a fixture, a folder and a protocol that are then gone."""
    theirs = suite.folder / "theirs"
    fixture = f"ours = model_fixture(lambda: Model({str(tiny.save(theirs))!r}, chat=False))"
    (suite.folder / "lab.py").write_text(f"from listcount import Model, model_fixture\n{fixture}")
    (theirs / "protocol.yaml").write_text("seed: 7")
    verdicts = suite("-p", "lab", "--models=ours", "--size=2", f"--protocol={theirs / 'protocol.yaml'}").verdicts
    shutil.rmtree(theirs)
    return verdicts


def test_a_colleagues_store_is_listed_and_judged(suite, colleagues):
    listed = suite("--list-evidence").output
    for line in ("ours\n", "precision: fp32", "size:      2 lists a cell, in 65 cells", "answers 130"):
        assert line in listed
    run = ("--models=ours", "--size=2", "--protocol=" + re.search(r"protocol: +(\w+)", listed)[1])
    assert suite(*run, "--no-compute").verdicts == colleagues
    assert suite(*run).says("can be judged with --no-compute")
