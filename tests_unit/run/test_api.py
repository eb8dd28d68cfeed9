"""replicate and open_evidence, on SYNTHETIC stores."""

import planted
import pytest

import listcount
from listcount import Model
from listcount.errors import InputError

OWN = """
import listcount
from listcount.analysis.behaviour import accuracy

@listcount.claim(over=["qwen_14b"])
def test_mine(expect, own=listcount.Prompts({})):
    expect(share=accuracy(own))
"""


@pytest.fixture
def stored(tmp_path):
    planted.store(tmp_path, {"qwen_14b": planted.parity, "llama_8b": planted.low})
    return {"evidence": tmp_path, "compute": False}


@pytest.mark.parametrize(
    ("models", "name"),
    [
        ("llama_8b", "llama_8b"),
        (Model("meta-llama/Llama-3.1-8B-Instruct"), "meta-llama/Llama-3.1-8B-Instruct"),
        ({"Mine": Model("meta-llama/Llama-3.1-8B-Instruct")}, "Mine"),
        ([listcount.model_fixture(lambda: Model("meta-llama/Llama-3.1-8B-Instruct"))], "<lambda>"),
    ],
)
def test_each_way_to_name_a_model(stored, models, name):
    [row] = listcount.replicate(models, select="UNDER_counts and not (probe or audit)", **stored).claims
    assert row["models"] == [name]
    assert row["verdict"] == "holds"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"select": "parrity"}, "matches no claim"),
        ({"select": "parity drop"}, "is not words joined"),
        ({"size": 0}, "a number from 1 to 1000"),
        ({"precision": "fp8"}, "is not one of"),
        ({"claims": "none.py"}, "is not a Python file"),
    ],
)
def test_a_bad_argument_is_named(stored, arguments, message):
    with pytest.raises(InputError, match=message):
        listcount.replicate("qwen_14b", **stored, **arguments)


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ("ask='Count these.'", "must hold {list}"),
        ("pool='rare_word'", "Did you mean rare_words"),
        ("pool='few.txt'", "ends with 3 items, and needs 15"),
        ("separator=' 1 '", "spaces or punctuation"),
        ("lengths=[99]", "less than or equal to 50"),
    ],
)
def test_a_mistake_in_own_prompts_is_named(stored, tmp_path, prompts, message):
    (tmp_path / "mine.py").write_text(OWN.format(prompts))
    (tmp_path / "few.txt").write_text("cat\ndog\nowl\n")
    (tmp_path / "mine.yaml").write_text("mine: {share: {within: 0.5}}")
    with pytest.raises(InputError, match=message):
        listcount.replicate("qwen_14b", claims=tmp_path / "mine.py", thresholds=tmp_path / "mine.yaml", **stored)


def test_auto_and_robustness_reach_the_rows_the_command_and_the_replies(tmp_path):
    def half_right(prompt, draw):
        return prompt.length - draw.randrange(2)

    planted.store(tmp_path, {"olmo_32b": half_right}, size=80)
    run = {"size": "auto", "select": "no_parity_drop", "evidence": str(tmp_path), "robustness": True, "compute": False}
    results = listcount.replicate("olmo_32b", **run)
    [row] = results.claims
    assert row["measures"][0]["size"] > 20
    assert row["robustness"]["of"] > 0
    assert eval(results.run["command"]).claims == [row]
    assert "#replies/olmo_32b/default-auto&" in results._repr_html_()


def test_records_without_labels_get_them_from_their_prompts(stored):
    store = listcount.open_evidence(stored["evidence"])
    assert store.models == ["llama_8b", "qwen_14b"]
    table = store["qwen_14b"].answers()
    expected = planted.generations(planted.parity)
    labels = set(zip(table.prompt, table.condition, table.length, strict=True))
    assert labels == set(zip(expected.prompt, expected.condition, expected.length, strict=True))
    with pytest.raises(InputError, match="no residuals of qwen_14b"):
        store["qwen_14b"].residuals()
    with pytest.raises(KeyError, match="Did you mean qwen_14b"):
        store["qwen14b"]
    with pytest.raises(InputError, match="holds no evidence"):
        listcount.open_evidence(stored["evidence"] / "nothing")
