"""What is said beside a verdict, and what a run must not lose or leak, on SYNTHETIC stores."""

import planted
import pytest
from planted import PROTOCOL, ROOT, THRESHOLDS
from simulation.arrays import Simulated
from simulation.claims import MODELS, cases, row
from simulation.panel import PANEL
from simulation.traits import Traits, curve
from simulation.writing import write
from warm import warm_workers  # noqa: F401

from listcount import Model
from listcount.run.departures import with_departures
from listcount.run.status import ModelStatus
from listcount.secrets import public_arguments
from listcount.store.records import Manifest, Served, Variant

QWEN = MODELS["qwen_32b"]
OWN_CLAIM = """
from listcount import claim
from listcount.analysis.behaviour import gap

@claim(across=["qwen_14b", "qwen_32b"])
def test_mine(generations, expect):
    expect(lead=gap(generations["qwen_14b"]) - gap(generations["qwen_32b"]))
"""


def departures(precision="bf16", **facts):
    made = {"source": QWEN.source, "revision": "main", "fallback": None, "device": "", "versions": {}}
    made |= {"architecture": "qwen2", "layers": 64, "parameters": 32_763_876_352}
    manifest = Manifest(variant=Variant.of(QWEN, "", "", precision, PROTOCOL.decoding), **made | facts)
    return with_departures("qwen_32b", QWEN, ModelStatus(manifests=[manifest]))


@pytest.mark.parametrize(
    "facts",
    [
        {"parameters": 14_770_033_664},
        {"architecture": "qwen3"},
        {"layers": 4, "parameters": None},
        {"adapted": True},
        {"source": "Qwen/Qwen2.5-32B"},
        {"served": Served(name=QWEN.source, listed=["x.gguf"], parameters=361_821_120)},
        {"served": Served(name=QWEN.source, listed=["weights.gguf"])},
        {"served": Served(name="SmolLM2-360M-Instruct", listed=[QWEN.source])},
        {"served": Served(name=QWEN.source, listed=[QWEN.source, "/models/Qwen2.5-7B-Instruct"])},
        {"served": Served(name="mine")},
    ],
)
def test_another_model_is_a_stand_in(facts):
    assert departures(**facts).stand_in


@pytest.mark.parametrize(
    ("facts", "caution"),
    [
        ({"precision": "nf4"}, "ran in nf4, where the paper's is taken to be bf16"),
        ({"source": "/data/copy"}, "only its architecture and size were checked"),
        ({"served": Served(name=QWEN.source, listed=[QWEN.source])}, "were not verified"),
        ({"served": Served(name="qwen2.5:32b-instruct-q4_K_M")}, "were not verified"),
        ({"served": Served(name="x.gguf", listed=["x.gguf"], parameters=32_763_876_352)}, "were not verified"),
    ],
)
def test_the_same_model_run_another_way_gets_a_caution(facts, caution):
    found = departures(**facts)
    assert not found.stand_in
    assert caution in found.cautions[0]
    assert departures().cautions == []


@pytest.mark.parametrize(
    ("claim", "lost"),
    [
        ("parity_drop", lambda lists: (lists.length % 2 == 1) & (lists.length > 10) & (lists.id % 5 < 3)),
        ("parity_drop", lambda lists: (lists.length % 2 == 1) & (lists.length > 10) & (lists.id % 7 == 0)),
        ("random_strings_easier", lambda lists: (lists.condition == "random_strings") & (lists.length > 9)),
    ],
)
def test_replies_lost_from_one_group_decide_nothing(claim, lost):
    """The model is never wrong, and under a fifth of all its replies are cut off."""
    model = Simulated("qwen_32b", PANEL["qwen_32b"], 20, 0)
    model.seen["generations"] = lists = planted.generations(planted.perfect)
    lists.answer[lost(lists)], lists.truncated[lost(lists)] = float("nan"), True
    assert lists.truncated.mean() < THRESHOLDS.rules.gates.cut_off
    [case] = [case for case in cases(claim) if case.subject == "qwen_32b"]
    judged = row(case, {"qwen_32b": model})
    assert judged.verdict == "inconclusive"


def test_replies_lost_evenly_leave_the_verdict():
    model = Simulated("qwen_32b", PANEL["qwen_32b"], 20, 0)
    lists = model["generations"]
    lists.answer[lists.id % 10 == 0] = float("nan")
    [case] = [case for case in cases("parity_drop") if case.subject == "qwen_32b"]
    assert row(case, {"qwen_32b": model}).verdict == "holds"


def test_changed_thresholds_and_a_selection_are_said_and_an_own_claim_is_an_extension(suite):
    planted.store(suite.evidence, {"qwen_14b": planted.parity, "qwen_32b": planted.parity})
    edited = (ROOT / "thresholds.yaml").read_text().replace("negligible: 0.10\n", "negligible: 0.9\n", 1)
    (suite.folder / "edited.yaml").write_text(edited + "\nmine:\n  lead: {within: 0.2}\n")
    (suite.folder / "test_mine.py").write_text(OWN_CLAIM)
    options = (
        "--no-compute",
        f"--thresholds={suite.folder / 'edited.yaml'}",
        "-k",
        "mine or test_parity_drop[ or mixed",
    )
    outcome = suite(*options, claims=["claims/", suite.folder / "test_mine.py"])
    change = "The thresholds are changed: parity_drop.gap.negligible from 0.1 to 0.9."
    assert outcome.rows["parity_drop", "qwen_14b"]["cautions"] == [change]
    assert outcome.rows["mixed_direction", "qwen_32b"]["cautions"] == []
    assert outcome.rows["mine", "qwen_14b", "qwen_32b"]["scope"] == "extension"
    for text in (outcome.output, *((suite.out / name).read_text("utf-8") for name in ("report.html", "summary.md"))):
        assert "parity_drop.gap.negligible from 0.1 to 0.9" in text
        assert "Only some claims were selected" in text


def test_a_baseline_and_the_last_report_are_never_lost(suite):
    planted.store(suite.evidence, {"qwen_14b": planted.parity})
    run = ("--no-compute", "--models=qwen_14b")
    suite(*run)
    report = {path: path.read_bytes() for path in suite.out.rglob("*") if path.is_file()}
    for workers in ("0", "2"):
        assert suite(*run, "-k", "parrity", "-n", workers).says("any earlier report is kept")
        assert {path: path.read_bytes() for path in report} == report

    baseline = suite.out / "results.json"
    baseline.write_text(baseline.read_text().replace('"holds"', '"contradicted"'))
    for _ in range(2):
        assert suite(*run, f"--baseline={baseline}").says("Changed since the baseline")
    assert (suite.out / "results.new.json").exists()


def test_a_model_that_counts_well_gets_a_report_and_no_figure_takes_it_down(suite):
    traits = Traits(words=curve(0.5, 1, 1), wrongs=PANEL["qwen_32b"].wrongs)
    write(suite.evidence, Model("lab/good"), Simulated("good", traits, 4, 0, layers=4), {"generations"})
    broken = "import listcount.report.charts as charts\ncharts.truth_by_answer = lambda *_, **__: 1 / 0"
    (suite.folder / "sitecustomize.py").write_text(broken)
    outcome = suite("--no-compute", "--models=lab/good", "--size=4", "-k", "mistral_parity_cliff", claims=["claims/"])
    assert outcome.status == 0
    assert len(outcome.rows) == 1
    assert "could not be drawn: division by zero" in (suite.out / "report.html").read_text("utf-8")
    assert outcome.output.count("could not be drawn") == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["--slurm-option=export=ALL,HF_TOKEN=s3cret,OTHER=s3cret"],
        ["--slurm-option", "export=TOKEN=a,s3cret"],
        ["--endpoint=https://gateway.example/s3cret/v1"],
        ["--endpoint", "https://gateway.example/v1/s3cret"],
    ],
)
def test_a_secret_on_the_command_line_is_not_shown(arguments):
    shown = public_arguments([*arguments, "--slurm-option=account=lab", "--endpoint=http://localhost:8000/v1"])
    assert "s3cret" not in " ".join(shown)
    assert shown[-2:] == ["--slurm-option=account=lab", "--endpoint=http://localhost:8000/v1"]
