"""The examples of docs/extending.md, run as they stand."""

import re
import shlex

import tiny
from planted import ROOT

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/extending.md").read_text(encoding="utf-8"), re.DOTALL)


def block(language, containing):
    return next(code for its_language, code in BLOCKS if its_language == language and containing in code)


def test_adding_a_model_and_a_claim(suite):
    """A tiny checkpoint stands in the Hub cache under the example's name."""
    repository = suite.folder / "hf/hub/models--microsoft--phi-4"
    tiny.save(repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("a" * 40)
    (suite.folder / "my_models.py").write_text(block("python", "@model_fixture"))
    _, claims, *options = shlex.split(block("sh", "-p my_models"))
    (suite.folder / "test_mine.py").write_text(block("python", "@claim"))
    thresholds = suite.folder / "thresholds.yaml"
    thresholds.write_text(f"{(ROOT / 'thresholds.yaml').read_text()}\n{block('yaml', 'rare_words')}")
    paths = [claims, suite.folder / "test_mine.py"]
    outcome = suite(*options, "-n", "0", "--size=1", f"--thresholds={thresholds}", claims=paths)
    assert outcome.status == 0
    assert outcome.rows["parity_drop", "phi_4"]["scope"] == "extension"
    assert outcome.rows["rare_words_harder", "phi_4"]["measures"][0]["n"] == 26
