"""`pytest claims/` on tiny checkpoints: what is computed, what is reused, and what survives."""

import os
import shutil

import pytest
import tiny
from warm import warm_workers  # noqa: F401

from listcount.protocol.prompts import lattice

CORPUS_CLAIMS = {"corpus_frequency_fades", "preference_mix_neutral"}
FIXTURE = """
from listcount import Model, model_fixture

@model_fixture
def mine() -> Model:
    return Model({folder!r}, family="tiny")
"""


@pytest.fixture
def folder(suite):
    return tiny.save(suite.folder / "tiny")


def test_from_prompts_to_report_with_one_load(suite, folder):
    outcome = suite(f"--models={folder}", "--size=1", "-n", "4")
    assert outcome.status == 0
    assert outcome.loads == 1
    assert "65/65" in outcome.output
    assert {row["scope"] for row in outcome.rows.values()} == {"extension"}
    engine, prompts = tiny.engine(), [prompt.text for prompt in lattice(tiny.PROTOCOL, 1)]
    sequences = sorted(engine.answer(prompts), key=lambda sequence: sequence.index)
    assert [(line["prompt"], line["answer"]) for line in outcome.answers] == [
        (prompts[t.index], t.answer) for t in sequences
    ]
    verdicts = outcome.verdicts

    edited = suite.folder / "edited.yaml"
    edited.write_text((suite.root / "thresholds.yaml").read_text().replace("above: 2.0", "above: 50.0"))
    again = suite(f"--models={folder}", "--size=1", f"--thresholds={edited}")
    assert again.status == 0
    assert again.loads == 0
    assert suite.stored() == 65

    larger = suite(f"--models={folder}", "--size=3")
    assert larger.loads == 1
    assert suite.stored() == 195
    assert "130/130" in larger.output

    shutil.rmtree(folder)
    assert suite(f"--models={folder}", "--size=1", "--no-compute").verdicts == verdicts


def test_changed_weights_template_or_precision_never_reuse_an_answer(suite, folder):
    run = (f"--models={folder}", "--size=1", "--compute-only")
    assert suite(*run).status == 0
    assert not suite.out.exists()

    weights = folder / "model.safetensors"
    before = weights.stat()
    tiny.save(folder, seed=1)
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert suite(*run[:2], "--no-compute").says_once("Could not run")
    assert suite(*run, "-n", "2").status == 0
    assert suite.stored() == 130

    (folder / "chat_template.jinja").write_text("Q: {{ messages[0].content }} A:")
    assert suite(*run).loads == 1
    assert suite.stored() == 195
    assert suite(*run, "--precision=bf16").loads == 1
    assert suite.stored() == 260


def test_a_model_is_one_fixture_and_any_architecture_works(suite):
    folder = tiny.save(suite.folder / "other", "mamba", state_size=4)
    (suite.folder / "my_models.py").write_text(FIXTURE.format(folder=str(folder)))
    run = (
        "-p",
        "my_models",
        "--models=mine",
        "--size=1",
        "--extend",
        "-k",
        "parity_drop or interpolates or half_recovers",
    )
    outcome = suite(*run, claims=["claims/"])
    assert outcome.rows["probe_interpolates", "mine"]["measures"]
    assert "no MLP writes" in outcome.rows["reverse_half_recovers", "mine"]["reason"]
    assert suite(*run, claims=["claims/"]).loads == 0
    assert outcome.status == 0
    assert ("parity_drop", "mine") in outcome.rows
    assert "mamba" in outcome.results["run"]["models"]["mine"]["manifests"][0]["fallback"]


def test_every_claim_is_judged_from_one_load_and_again_from_the_store(suite):
    folder = tiny.save(suite.folder / "tiny", "gemma2")
    (folder / "generation_config.json").write_text('{"eos_token_id": [1, 2], "repetition_penalty": 1.05}')
    outcome = suite(f"--models={folder}", "--size=2", "--extend", "-n", "2", claims=["claims/"])
    assert outcome.status == 0
    assert outcome.loads == 1
    assert "error" not in {row["verdict"] for row in outcome.rows.values()}
    assert outcome.rows["audit_probe_beats_untrained", str(folder)]["scope"] == "audit"
    assert {key[0] for key, row in outcome.rows.items() if row["verdict"] == "not_run"} == CORPUS_CLAIMS
    assert len({(line["ask"], line["prompt"]) for line in outcome.answers}) == len(outcome.answers)
    assert {line["ask"] for line in outcome.answers} == {*dict(tiny.PROTOCOL.asks), "own_settings", "padded"}
    rows, files = outcome.rows, sorted(suite.evidence.rglob("*"))
    (suite.folder / "torch.py").write_text("raise SystemExit('torch was imported')")
    assert suite(f"--models={folder}", "--size=2", "--extend", "--no-compute", claims=["claims/"]).rows == rows
    assert sorted(suite.evidence.rglob("*")) == files


def test_naming_its_partners_gives_a_model_the_stage_claims(suite, folder):
    base = tiny.save(suite.folder / "base", seed=1)
    (suite.folder / "my_models.py").write_text(
        FIXTURE.format(folder=str(folder)).replace('family="tiny"', f"base={str(base)!r}")
    )
    outcome = suite(
        "-p",
        "my_models",
        "--models=mine",
        "--size=1",
        "-k",
        "not corpus and not preference",
        claims=["claims/test_stages.py"],
    )
    assert outcome.status == 0
    assert outcome.loads == 2
    assert {key: row["verdict"] == "not_applicable" for key, row in outcome.rows.items()} == {
        ("base_has_parity_drop", str(base)): False,
        ("olmo_base_prefers_small", str(base)): False,
        ("tuning_widens_gap", str(base), "mine"): False,
        ("tuning_raises_even_mass", str(base), "mine"): False,
        ("audit_tuning_not_format", str(base), "mine"): False,
        ("olmo_concentration_grows", "mine"): True,
        ("olmo_sft_refuses", "mine"): True,
    }
    assert outcome.results["run"]["models"][str(base)]["manifests"][0]["sample_text"].endswith("]\nAnswer:")
