"""The report's files and sentences, on SYNTHETIC stores. test_page.py has what needs a browser."""

import json
from dataclasses import replace

import planted
import pytest
from simulation.claims import CLAIMS

import listcount
from listcount.experiments.experiment import Study
from listcount.protocol.schema import Asks
from listcount.report import commands, markdown, page, profile, replies, terminal, wording
from listcount.report.markdown import text
from listcount.run import glossary
from listcount.verdicts.result import Robustness

ERROR_MODES = "test_error_modes and not audit"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Of one checkpoint of the paper's, and of some models of a user's."""
    store = tmp_path_factory.mktemp("evidence")
    planted.store(store, {"qwen_14b": planted.parity})
    own = {f"lab/{its.__name__}": its for its in (planted.parity, planted.collapse, planted.perfect)}
    for name, behaviour in (own | {"lab/mute": lambda prompt, draw: None}).items():
        answers = planted.records(behaviour, Study(planted.PROTOCOL, 20).lattice)
        planted.synthetic_store(store, listcount.Model(name), name).add("answers", list(answers))
    models = ["qwen_14b", *own, "lab/mute"]
    return listcount.replicate(models, select=ERROR_MODES, evidence=store, compute=False)._results


def test_every_shipped_claim_measure_and_ask_has_plain_words():
    entries = glossary.entries()
    assert {claim: {*entry} for claim, entry in entries["claims"].items()} == {
        claim.id: {"title", *claim.measures} for claim in CLAIMS.values()
    }
    for claim in CLAIMS.values():
        for term in (glossary.measure(claim.id, name) for name in claim.measures):
            assert term.definition.endswith("."), claim.id
            assert len(term.sides) in (0, 2), claim.id
    assert {*entries["classes"]} == {*planted.THRESHOLDS.rules.modes.margins(planted.generations(planted.low))}
    assert {*Asks.model_fields} <= {*entries["asks"]}


@pytest.mark.parametrize(
    ("name", "heading", "words"),
    [
        ("lab/parity", "Most like", "qwen_32b, as the paper describes"),
        ("lab/parity", "Class of error", "Odd-to-even drop: long lists"),
        ("lab/collapse", "Most like", "gemma_9b, as the paper describes"),
        ("lab/collapse", "How it errs", "Of its 500 wrong answers, 80% are too low, and the commonest is 11 (100%)"),
        ("lab/perfect", "How it errs", "It gave no wrong integer."),
        ("lab/perfect", "Most like", "None of the paper's models"),
        ("lab/mute", "Why", "0% of its turns hold an integer"),
        ("lab/mute", "Not tested", "8 need readable replies"),
    ],
)
def test_a_profile(results, name, heading, words):
    assert words in profile.Profile(results.models[name], results).facts[heading]


def test_the_terminal_keeps_causes_and_cautions_without_its_rows(results):
    brief, verbose = ("\n".join(line for line, _ in terminal.summary(results, flag)) for flag in (False, True))
    for words in ("SYNTHETIC", "lab/mute cannot be judged: 0% of its turns", "lab/perfect counts 100%"):
        assert words in brief
    for words in ("fixed_answer_collapse", "Extensions: "):
        assert words in verbose
        assert words not in brief


def test_a_caution_that_models_share_is_said_once(results, monkeypatch):
    for name in ("lab/parity", "lab/mute"):
        monkeypatch.setattr(results.models[name], "cautions", [f"{name} ran in fp4."])
    assert [said for said in wording.cautions(results) if "fp4" in said] == [
        "Each of lab/parity and lab/mute ran in fp4."
    ]


def test_robustness_is_told_in_every_form(results, tmp_path):
    verdicts = {"small pools": "contradicted", "another seed": "holds"}
    varied = Robustness(same=1, of=2, differs_under=["small pools"], verdicts=verdicts, not_run=["no template"])
    rows = [row.model_copy(update={"robustness": None if row.skipped else varied}) for row in results.rows]
    results = replace(results, rows=rows)
    markdown.write(results, tmp_path / "summary.md", None)
    printed = " ".join(line.strip() for line, _ in terminal.summary(results, verbose=True))
    for form in (page.render(results, []), (tmp_path / "summary.md").read_text("utf-8").replace("\\", ""), printed):
        assert "It is fragile: a verdict changes under small pools." in form
        assert "stands in 1 of 2 variations. It changes under small pools (contradicted)." in form
        assert "Evidence is lacking for no template." in form


def test_with_little_room_the_counts_are_exact_and_every_length_has_replies(results):
    data = json.loads(written := replies.data(results, room=100_000))
    assert len(written) < 110_000
    for its in data["sets"]:
        assert sum(cell[3] for cell in its["cells"]) == 1300
        assert {cell[1] for cell in its["cells"] if cell[4:]} == {*range(3, 16)}
        assert sum(len(cell[4:]) for cell in its["cells"]) < 1300


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "pytest claims/ -n 4 -p lab --models a,b --size=4 -k gap --no-compute --baseline=old.json '--out=my out'",
            "pytest claims/ -n 4 -p lab --models=qwen_14b --size=57 '--out=my out/parity_drop' -k 'test_parity_drop['",
        ),
        (
            "listcount.replicate(['a'], size=4, evidence='ours', compute=False)",
            "listcount.replicate(['qwen_14b'], size=57, evidence='ours', select='test_parity_drop[')",
        ),
    ],
)
def test_an_open_row_gets_this_runs_command_at_the_size_that_would_settle_it(results, command, expected):
    [row] = [row for row in results.rows if row.name == "parity_drop[qwen_14b]"]
    assert commands.for_row(row, results) is None
    row = row.model_copy(update={"verdict": "inconclusive", "reason": "about --size=57 would settle it."})
    assert commands.for_row(row, replace(results, command=command)).text == expected


def test_markdown_text_is_inert():
    assert text("a_b |\n![x](http://y) <b> _c_ `d`") == r"a_b \| \!\[x\](http\://y) \<b\> \_c\_ \`d\`"


def test_a_figure_is_redrawn_when_its_data_change_and_goes_with_its_model(tmp_path):
    planted.store(tmp_path / "evidence", {"qwen_14b": planted.parity, "llama_8b": planted.low})
    run = {"evidence": tmp_path / "evidence", "compute": False, "select": ERROR_MODES}
    figure, own = tmp_path / "figures/accuracy-qwen_14b.svg", tmp_path / "figures/mine.svg"
    listcount.replicate("qwen_14b,llama_8b", **run).save(tmp_path)
    first, _ = figure.read_bytes(), own.write_text("<svg/>")
    listcount.replicate("qwen_14b", size=10, **run | {"select": "test_parity_drop["}).save(tmp_path)
    assert figure.read_bytes() != first
    assert own.exists()
    assert list(figure.parent.glob("*llama*")) == []


def test_a_baseline_fails_only_what_changed_or_vanished(suite):
    planted.store(suite.evidence, {"qwen_14b": planted.low, "smollm2_360m": planted.low})
    run = ("--no-compute", "--models=qwen_14b,smollm2_360m")
    first = suite(*run)
    assert first.status == 1
    known, baseline = first.results, suite.folder / "known.json"
    baseline.write_text(json.dumps(known), encoding="utf-8-sig")
    assert suite(*run, f"--baseline={baseline}", "-n", "2").status == 0

    [row] = [row for row in known["claims"] if row["id"] == "under_counts"]
    row["verdict"] = "contradicted"
    known["claims"].append(row | {"models": ["gone"], "subject": "gone"})
    known["claims"] = [row for row in known["claims"] if row["id"] != "parity_drop"]
    baseline.write_text(json.dumps(known))
    changed = suite(*run, f"--baseline={baseline}")
    assert changed.says_once("under_counts[smollm2_360m] was contradicted and is holds")
    assert changed.says_once("not in this run: under_counts[gone]")
    assert "2 failed" in changed.output, "the changed row, and the new one, which is judged as usual"
