"""thresholds.yaml, as people save and mistype it."""

import re

import pytest
from planted import ROOT

from listcount.errors import InputError
from listcount.paper import PAPER
from listcount.run.settings import shipped_claims
from listcount.verdicts.baseline import read_baseline
from listcount.verdicts.loading import check_thresholds, read_thresholds
from listcount.yaml_files import read_yaml

MEASURES = {claim.id: claim.measures for claim in shipped_claims()}
CLEAN = (ROOT / "thresholds.yaml").read_text(encoding="utf-8")


def checked(path):
    thresholds = read_thresholds(path)
    check_thresholds(path, thresholds, MEASURES, PAPER)
    return thresholds


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding, tmp_path):
    (tmp_path / "t.yaml").write_bytes(CLEAN.replace("\n", "  \r\n\r\n").encode(encoding))
    assert checked(tmp_path / "t.yaml") == checked(ROOT / "thresholds.yaml")


def test_a_size_in_quotes_is_that_size(tmp_path):
    (tmp_path / "t.yaml").write_text("rules: {auto: {looks: ['20', 50]}}", encoding="utf-8")
    assert checked(tmp_path / "t.yaml").rules.auto.looks == [20, 50]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("negligible: 0.10\n", "neglible: 0.10\n", "parity_drop.gap.neglible: unknown key. Did you mean negligible?"),
        ("\nparity_drop:", "\nparity_dorp:", "parity_dorp: unknown key. Did you mean parity_drop?"),
        ("\nparity_drop:", "\nParity_Drop:", "Parity_Drop: unknown key. Did you mean parity_drop?"),
        ("  gap_lost:", "  gap_lots:", "at_72b.gap_lots: unknown key. Did you mean gap_lost?"),
        ("gemma_27b: {value", "gemma_27: {value", "paper.gemma_27: unknown key. Did you mean gemma_27b?"),
        ("\nrules:", "\nrulez:", "rulez: unknown key. Did you mean rules?"),
        ("gates: {beats", "gate: {beats", "no_parity_drop.gate: unknown key. Did you mean gates?"),
        ("answered: 0.75,", "answered: ,", "rules.gates.answered: the gate has no value"),
        ("few: 3", "fwe: 3", "rules.modes.fwe: unknown key. Did you mean few?"),
        ("  signed_error: {}\n", "", "adjacent_cells_separate.signed_error is missing"),
        ("{within: 0.10}", "{}", "no_parity_drop states nothing"),
        ("{within: 0.10}", "{within: 0.1, above: 0}", "only one of"),
        ("{within: 0.10}", "{within: .nan}", "no_parity_drop.gap.within"),
        ("negligible: 0.10\n", "negligible: 0,10\n", "parity_drop.gap.negligible: Input should be a valid number"),
        ("negligible: 0.10\n", "negligible: yes\n", "parity_drop.gap.negligible"),
        ("most_lists: 10400", "most_lists: yes", "rules.auto.most_lists: Input should be a valid integer"),
        ("\ninverted_gap:", "\nparity_drop:", "parity_drop appears twice"),
        ("  rebound:", "\trebound:", "t.yaml, line "),
        ("  modes:\n", "  modes:\n    oscillation_top_answer: 0.667\n", "a copy of release 0.1's thresholds"),
        ("    has_drop:", "    has_dorp:", "premises.has_d"),
        (CLEAN, "", "expected a mapping"),
    ],
    ids=lambda value: value.strip()[:24],
)
def test_a_mistake_is_named(old, new, message, tmp_path):
    assert old in CLEAN
    (tmp_path / "t.yaml").write_text(CLEAN.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(InputError, match=re.escape(message)):
        checked(tmp_path / "t.yaml")


def doubling(level):
    """Each line holds the one before it twice."""
    return "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {level.replace('@', f'*a{n}')}\n" for n in range(17))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(doubling("[@, @]"), "aliases written out", id="aliases"),
        pytest.param(
            doubling("{<<: [@, @]}").replace("{k: v}", "{key: a value}"), "aliases written|deeply", id="merges"
        ),
        pytest.param(f"a: &a {'x' * 10_000}\nb: [{'*a,' * 1000}]", "aliases written out", id="a long text"),
        pytest.param("a: &a [*a]", "nested too deeply", id="a loop"),
        pytest.param("[" * 100 + "]" * 100, "nested too deeply", id="deep"),
        pytest.param("[" * 5000 + "]" * 5000, "nested too deeply", id="deeper than the stack"),
        pytest.param("#" * 300_000, "too large", id="huge"),
        pytest.param("a: !!bool perhaps", "perhaps", id="a wrong tag"),
    ],
)
def test_yaml_that_would_take_too_much_is_refused(text, message, tmp_path):
    (tmp_path / "t.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_yaml(tmp_path / "t.yaml")


def test_a_deep_or_huge_baseline_is_refused(tmp_path):
    path = tmp_path / "results.json"
    path.write_text("[" * 200_000 + "]" * 200_000)
    with pytest.raises(InputError, match="nested too deeply"):
        read_baseline(path)
    with path.open("wb") as file:
        file.truncate(10**8)
    with pytest.raises(InputError, match="too large"):
        read_baseline(path)


def test_a_file_with_some_keys_is_laid_over_the_shipped_one(tmp_path):
    own = "parity_drop: {gap: {below: -0.2}}\nparity_drop_in_french: {gap: {within: 0.1}}"
    (tmp_path / "t.yaml").write_text(own)
    ours, shipped = checked(tmp_path / "t.yaml"), checked(ROOT / "thresholds.yaml")
    gap = ours.claims["parity_drop"].measures["gap"]
    assert gap == shipped.claims["parity_drop"].measures["gap"].model_copy(update={"above": None, "below": -0.2})
    assert ours.claims["parity_drop_in_french"].measures["gap"].within == 0.1
    assert ours.claims["under_counts"] == shipped.claims["under_counts"]
