"""SYNTHETIC models that follow a simple rule, and must not pass for what the paper describes."""

from dataclasses import replace

import pytest
from simulation.arrays import Simulated
from simulation.claims import CLAIMS, cases, row
from simulation.panel import QWEN_32B
from simulation.writing import write

from listcount import Model

# Each takes the list's length, as the paper defines it (whitespace-separated), and a uniform draw. "…" is cut off.
RULES = {
    "always_1": lambda length, luck: "1",
    "always_12": lambda length, luck: "12",
    "at_most_12": lambda length, luck: str(min(length, 12)),
    "declining": lambda length, luck: str(length if luck < (16 - length) / 13 else int(length * luck / 2)),
    "uniform": lambda length, luck: str(3 + int(13 * luck)),
    "no_integer": lambda length, luck: "Several items.",
    "unclosed": lambda length, luck: f"<think>I count {length} items. Let me check: 1, 2…",
}
UNEARNED = ["parity_drop", "mistral_parity_cliff", "items_not_chunks", "warehouse_collapses", "audit_parity_rebounds"]
NULLS = [
    "no_parity_drop",
    "olmo_base_prefers_small",
    "probe_errors_independent",
    "audit_repetition_penalty",
    "preference_mix_neutral",
    "corpus_frequency_fades",
]
# These two count short lists, so some of their null results are true: the gap of a steady decline is 1/13.
DESERVED = {
    "at_most_12": {"probe_errors_independent", "audit_repetition_penalty", "preference_mix_neutral"},
    "declining": set(NULLS) - {"corpus_frequency_fades"},
}


def impostor(name, size, seed=0, length=lambda items: len(items.split())):
    traits = replace(QWEN_32B, rule=lambda items, luck: RULES[name](length(items), luck))
    return Simulated(name, traits, size, seed, layers=4)


@pytest.mark.parametrize("size", [20, 100])
def test_no_impostor_earns_a_claim(suite, size):
    claims, sources = UNEARNED + NULLS, [f"synthetic/{name}" for name in RULES]
    for name, source in zip(RULES, sources, strict=True):
        needs = {fixture for claim in claims for fixture in CLAIMS[claim].arguments}
        write(suite.evidence, Model(source, chat=False), impostor(name, size), needs)
    lines = [f"{name} = model_fixture(lambda: Model('synthetic/{name}', chat=False))" for name in RULES]
    (suite.folder / "impostors.py").write_text("\n".join(["from listcount import Model, model_fixture", *lines]))
    chosen = ("-p", "impostors", f"--models={','.join(RULES)}", "-k", " or ".join(f"test_{claim}[" for claim in claims))
    outcome = suite("--no-compute", f"--size={size}", *chosen, claims=["claims/"])
    assert outcome.status == 0
    assert len(outcome.rows) == len(claims) * len(RULES)
    assert not {"error", "not_run"} & {row["verdict"] for row in outcome.rows.values()}
    for name in RULES:
        assert {claim for claim in claims if outcome.rows[claim, name]["verdict"] == "holds"} <= DESERVED.get(
            name, set()
        )
        assert "parity" not in (outcome.results["run"]["models"][name]["mode_class"] or [])


def test_a_rule_that_reads_commas_does_count_items():
    """min(items, 12) is right on every even list of the multi-word set, so there the claim is true of it."""
    model = impostor("at_most_12", 20, length=lambda items: len(items.split("," if "," in items else None)))
    assert row(cases("items_not_chunks")[0], {"qwen_32b": model}).verdict == "holds"
