"""Evidence is kept by all that can change an answer, and by nothing else."""

import json
import shutil

import peft
import pytest
import scripted
import tiny
import torch
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS
from listcount.protocol.prompts import lattice

PROBES = {
    "claims": [
        "claims/test_probes.py::test_probe_interpolates",
        "claims/test_error_modes.py::test_under_counts",
        "--extend",
    ]
}


@pytest.fixture
def folder(suite):
    return tiny.save(suite.folder / "tiny")


def protocol(suite, text):
    (suite.folder / "mine.yaml").write_text(text)
    return f"--protocol={suite.folder / 'mine.yaml'}"


def test_what_changes_no_answer_keeps_the_evidence_and_a_lost_source_is_said(suite, folder):
    run = (f"--models={folder}", "--size=1")
    verdicts = suite(*run).verdicts
    (folder / "eval_results.json").write_text("{}")
    (folder / "train.py").write_text("")
    idle = protocol(suite, "decoding: {reasoning_budget: 999, date: 2020-01-01, plain_suffix: 'A:'}")
    assert suite(*run, idle).loads == 0
    assert suite(*run, "--no-compute").verdicts == verdicts

    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    broken = suite(*run)
    assert broken.says("incomplete or damaged")
    assert set(broken.verdicts.values()) == {"error"}

    shutil.rmtree(folder)
    absent = suite(*run)
    assert absent.status == 0
    assert absent.verdicts == verdicts
    assert all("judged from stored evidence" in row["cautions"][0] for row in absent.rows.values())


def test_a_budget_redoes_only_the_replies_that_it_touches(tmp_path):
    def study(budget):
        return Study(
            tiny.PROTOCOL.model_copy(update={"decoding": tiny.PROTOCOL.decoding.model_copy(update={"budget": budget})}),
            1,
        )

    model_store = tiny.compute(tiny.engine(decoding=study(6).protocol.decoding), tmp_path, study(6), ["generations"])
    short = {record["prompt"]: record for record in model_store.read("answers") if record["budgets"] == ["budget"]}
    for budget, touched in ((32, lambda reply: reply["cut"]), (3, lambda reply: reply["used"] > 3)):
        todo = {
            prompt.text
            for prompt in EXPERIMENTS["generations"].pending(model_store.under(study(budget).settings), study(budget))
        }
        assert set() < todo == {prompt for prompt, record in short.items() if touched(record)} < set(short)


def test_an_edited_pool_redoes_every_padded_list(tmp_path):
    study = Study(tiny.PROTOCOL, 1)
    model_store = tiny.compute(tiny.engine(), tmp_path, study, ["padded_residuals"])
    words = [*tiny.PROTOCOL.pools["common_words"][:-1], "antidisestablishmentarianism"]
    edited = Study(tiny.PROTOCOL.model_copy(update={"pools": tiny.PROTOCOL.pools | {"common_words": words}}), 1)
    assert {*study.probe_set} & {*edited.probe_set}, "some lists are the same, and only their padding can differ"
    assert EXPERIMENTS["padded_residuals"].pending(model_store.under(edited.settings), edited) == edited.probe_set


def test_an_adapter_is_applied_or_the_model_is_refused(suite, folder):
    run = (f"--models={folder}", "--size=1")
    base = suite(*run).answers
    lora = peft.LoraConfig(target_modules=["v_proj", "down_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(tiny.network(), lora)
    adapted.save_pretrained(folder)
    (suite.folder / "sitecustomize.py").write_text("import sys\nsys.modules['peft'] = None")
    assert suite(*run).says("peft")

    (suite.folder / "sitecustomize.py").unlink()
    sequences = tiny.engine(adapted.merge_and_unload()).answer([prompt.text for prompt in lattice(tiny.PROTOCOL, 1)])
    expected = [sequence.text for sequence in sorted(sequences, key=lambda sequence: sequence.index)]
    assert [line["text"] for line in suite(*run).answers] == expected != [line["text"] for line in base]


def test_a_checkpoints_own_quantisation_is_named(suite):
    whole, folder = scripted.save(suite.folder / "whole", "9"), suite.folder / "small"
    fp4 = BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="fp4", bnb_4bit_compute_dtype=torch.bfloat16)
    shutil.copytree(whole, folder)
    AutoModelForCausalLM.from_pretrained(whole, quantization_config=fp4, device_map="cpu").save_pretrained(folder)
    for options, loads in (((), 1), (["--precision=nf4"], 0), (["--no-compute"], 0)):
        outcome = suite(f"--models={folder}", "--size=1", *options)
        [manifest] = outcome.results["run"]["models"][str(folder)]["manifests"]
        assert manifest["variant"]["precision"] == "fp4"
        assert "ran in fp4" in outcome.output
        assert outcome.loads == loads


def test_no_refusal_outlives_its_cause(suite, folder):
    run, patch = (f"--models={folder}", "--size=1"), suite.folder / "sitecustomize.py"
    patch.write_text("import listcount.architectures as table\ntable.ARCHITECTURES = ()")
    assert suite(*run, **PROBES).verdicts["probe_interpolates", str(folder)] == "not_applicable"

    in_worker = (
        "import sys\nif 'listcount.execution.worker' in sys.orig_argv:\n    import listcount.engine.check as check\n"
    )
    patch.write_text(f"{in_worker}    check.logit_error = lambda *_: 1 / 0")
    failed = suite(*run, **PROBES)
    assert failed.says("the fast path failed its check (division by zero)")
    assert failed.verdicts["probe_interpolates", str(folder)] == "error"
    assert failed.verdicts["under_counts", str(folder)] != "error"

    patch.unlink()
    assert suite(*run, **PROBES).rows["probe_interpolates", str(folder)]["measures"]


def test_a_tiny_folder_does_not_stand_for_a_paper_checkpoint(suite):
    folder = scripted.save(suite.folder / "tiny", "9")
    fixture = f"qwen_32b = model_fixture(lambda: Model({json.dumps(str(folder))}))"
    (suite.folder / "copies.py").write_text(f"from listcount import Model, model_fixture\n{fixture}")
    outcome = suite("-p", "copies", "--models=qwen_32b", "--size=4", "-k", "test_mixed_direction")
    [row] = outcome.rows.values()
    assert row["scope"] == "extension"
    assert "billion parameters, not 32.8" in row["cautions"][0]
