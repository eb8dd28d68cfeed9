"""--size=auto and --robustness on tiny checkpoints: one load for each, and the same rows ever after."""

import tiny
from warm import warm_workers  # noqa: F401

from listcount.experiments.evidence import Evidence
from listcount.experiments.experiment import Study
from listcount.experiments.registry import EXPERIMENTS, with_needs

# Sizes and gates for a test, on which no verdict means anything.
THRESHOLDS = """
rules: {auto: {looks: [1, 2, 3], one_look: {tuning_widens_gap: 2}}}
audit_probe_beats_untrained: {gates: {size: 1}}
true_probe_beats_emitted: {gates: {size: 1}}
"""
FIXTURE = """
from listcount import Model, model_fixture

@model_fixture
def mine():
    return Model({!r}, base={!r})
"""


def test_one_load_serves_every_look_and_variation(suite):
    for seed, name in enumerate(("tuned", "base")):
        tiny.babbler(seed).save_pretrained(suite.folder / name)
        tiny.tokenizer().save_pretrained(suite.folder / name)
    (suite.folder / "my_models.py").write_text(FIXTURE.format(str(suite.folder / "tuned"), str(suite.folder / "base")))
    (suite.folder / "small.yaml").write_text(THRESHOLDS)
    chosen = "test_parity_drop[ or beats_untrained or true_probe or reverse_half_recovers or tuning_widens"
    run = ["-p", "my_models", "--models=mine", f"--thresholds={suite.folder / 'small.yaml'}", "-k", chosen]
    run += ["--size=auto", "--robustness"]
    outcome = suite(*run, "-n", "2", claims=["claims/"])
    assert outcome.status == 0
    assert outcome.loads == 2
    rows = {row["id"]: row for row in outcome.results["claims"]}
    assert {row["measures"][0]["size"] for row in rows.values()} == {1, 2, 3}
    assert not [row["id"] for row in rows.values() if row["robustness"]["not_run"] or "not stored" in row["reason"]]
    assert "pools of 40 items" in rows["audit_probe_beats_untrained"]["robustness"]["verdicts"]
    assert "the lever at every position" in rows["reverse_half_recovers"]["robustness"]["verdicts"]
    assert "a probe before the reasoning" not in rows["true_probe_beats_emitted"]["robustness"]["verdicts"]

    first = outcome.rows
    again = suite(*run, claims=["claims/"])
    assert again.loads == 0
    assert again.rows == first
    assert suite(*run, "--no-compute", claims=["claims/"]).rows == first


def test_steering_keeps_its_evidence_as_the_size_grows(tmp_path, monkeypatch):
    monkeypatch.setattr("listcount.analysis.probes.PAPER_SIZE", 1)
    engine, steering = tiny.engine(tiny.babbler(0)), EXPERIMENTS["steering"]
    tiny.compute(engine, tmp_path, Study(tiny.PROTOCOL, 1), with_needs(["steering"]))
    store = tiny.compute(engine, tmp_path, larger := Study(tiny.PROTOCOL, 2), ["residuals"])
    new = {prompt.text for prompt in larger.probe_set if prompt.index >= 2}
    assert store.read("interventions")
    assert {trial.record["prompt"] for trial in steering.pending(store, larger)} <= new
    assert steering.pending(store, larger)


def test_a_reasoning_model_can_be_probed_before_its_reasoning(tmp_path):
    probe = tiny.PROTOCOL.probe.model_copy(update={"position": "prompt"})
    engine = tiny.reasoner()
    usual = Study(engine.chat_format.protocol, 1)
    early = Study(usual.protocol.model_copy(update={"probe": probe}), 1)
    store = tiny.compute(engine, tmp_path, early, with_needs(["probes"]))
    assert Evidence(store, usual).reasons
    before, after = EXPERIMENTS["probes"].before.read(store, early), EXPERIMENTS["residuals"].read(store, usual)
    [sequence] = engine.look(engine.chat_format.encode([before.lists.prompt[0]]), ("residual",))
    assert abs(before.layer(-1)[0] - engine.residuals(sequence)[-1]).max() < 1e-3
    assert abs(before.layer(-1)[0] - after.layer(-1)[0]).max() > 0.1
