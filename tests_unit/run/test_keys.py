"""Evidence is kept by all that can change an answer, and by nothing else."""

import json
import shutil

import peft
import pytest
import scripted
import tiny
import torch
from transformers import AutoModelForCausalLM, BitsAndBytesConfig
from warm import warm_workers  # noqa: F401

from listcount.architectures import ANATOMY
from listcount.engine.chat_format import SAMPLE
from listcount.engine.load import make_greedy
from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS
from listcount.protocol.prompts import lattice
from listcount.store.store import Store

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
    in_worker = (
        "import sys\nif 'listcount.execution.worker' in sys.orig_argv:\n    import listcount.engine.check as check\n"
    )
    patch.write_text(f"{in_worker}    check.find_anatomy = lambda *_: 1 / 0")
    failed = suite(*run, **PROBES)
    assert failed.says("the search for its layers failed (division by zero)")
    assert failed.verdicts["probe_interpolates", str(folder)] == "error"
    assert failed.verdicts["under_counts", str(folder)] != "error"

    patch.unlink()
    [store] = [Store(suite.evidence).model_store(path.parent.name) for path in suite.evidence.glob("*/manifests")]
    [made] = store.all("manifests")
    shutil.rmtree(store.folder / "manifests")
    released = {key: value for key, value in made.items() if key not in ("lacks", "anatomy")}
    released["fallback"] = "the fast path does not cover the llama architecture"
    store.add("manifests", [released, made | {"anatomy": ANATOMY, "versions": {"transformers": "5.0.0"}}])
    assert suite(*run, "--no-compute", **PROBES).verdicts["probe_interpolates", str(folder)] == "not_applicable"
    assert suite(*run, **PROBES).rows["probe_interpolates", str(folder)]["measures"]


def test_a_tiny_folder_does_not_stand_for_a_paper_checkpoint(suite):
    folder = scripted.save(suite.folder / "tiny", "9")
    fixture = f"qwen_32b = model_fixture(lambda: Model({json.dumps(str(folder))}))"
    (suite.folder / "copies.py").write_text(f"from listcount import Model, model_fixture\n{fixture}")
    outcome = suite("-p", "copies", "--models=qwen_32b", "--size=4", "-k", "test_mixed_direction")
    [row] = outcome.rows.values()
    assert row["scope"] == "extension"
    assert "billion parameters, not 32.8" in row["cautions"][0]


def fixtures(suite, **models):
    lines = [f"{name} = model_fixture(lambda: Model({arguments}))" for name, arguments in models.items()]
    (suite.folder / "mine.py").write_text("\n".join(["from listcount import Model, model_fixture", *lines]))
    return "-p", "mine", "--size=1", f"--models={','.join(models)}"


def texts(outcome, name):
    return [line["text"] for line in outcome.answers if line["model"] == name]


def test_an_adapter_apart_from_its_base_is_found_applied_and_followed(suite, folder):
    def save_adapter():
        lora = peft.LoraConfig(target_modules=["v_proj", "down_proj"], init_lora_weights=False)
        adapted = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(folder), lora)
        adapted.save_pretrained(adapter)
        network = adapted.merge_and_unload()
        make_greedy(network)
        sequences = tiny.engine(network).answer([prompt.text for prompt in lattice(tiny.PROTOCOL, 1)])
        return [sequence.text for sequence in sorted(sequences, key=lambda sequence: sequence.index)]

    adapter = suite.folder / "lora"
    expected, base = save_adapter(), repr(str(folder))
    run = fixtures(suite, plain=base, alone=repr(str(adapter)), named=f"{base}, adapter={str(adapter)!r}")
    outcome = suite(*run)
    assert texts(outcome, "alone") == texts(outcome, "named") == expected != texts(outcome, "plain")
    assert outcome.loads == 2, "the two ways to name it share their evidence"

    retrained = save_adapter()
    assert texts(suite(*run, "--no-compute"), "named") == []
    assert texts(suite(*run), "named") == retrained != expected
    shutil.rmtree(folder)
    assert suite(f"--models={adapter}", "--size=2").says('Write a fixture: Model("BASE", adapter=')


def test_each_way_of_prompting_has_its_own_evidence(suite):
    template = "{% for message in messages %}{{ message.content }}{% endfor %}{{ 'Think:' if think else ':' }}"
    source = repr(str(tiny.save(suite.folder / "tiny", template=template)))
    ways = {"plain": "", "brief": ", system='Be brief.'", "thinks": ", template_args={'think': True}"}
    outcome = suite(*fixtures(suite, **{name: source + way for name, way in ways.items()}))
    sample = {name: model["manifests"][0]["sample_text"] for name, model in outcome.results["run"]["models"].items()}
    assert sample == {"plain": f"{SAMPLE}:", "brief": f"Be brief.{SAMPLE}:", "thinks": f"{SAMPLE}Think:"}
    assert len({tuple(texts(outcome, name)) for name in ways}) == 3
    assert outcome.rows["parity_drop", "brief"]["cautions"] == ["brief was prompted with system='Be brief.'."]
    assert suite("--models=plain,brief,thinks", "--size=1", "--no-compute").answers == outcome.answers


def test_a_gguf_file_gets_the_command_that_serves_it(suite):
    (folder := suite.folder / "my weights").mkdir()
    (file := folder / "q4.gguf").write_bytes(b"GGUF")
    for source in (file, folder):
        assert suite(f"--models={source}").says(f"llama-server -m '{file}'")
