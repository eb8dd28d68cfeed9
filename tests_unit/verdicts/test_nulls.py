"""SYNTHETIC models that lack what the paper describes must not pass for it, and ones like the paper's must not fail."""

from dataclasses import replace

import pytest
from simulation import nulls
from simulation.arrays import Simulated
from simulation.calibration import simulate
from simulation.claims import cases, row
from simulation.panel import PANEL
from simulation.traits import curve, slips
from simulation.variants import gapped, lattice

from listcount.experiments.registry import with_needs

# By null model, what is true of it besides the token load.
TRUE = {
    "always 1": {"under_counts"},
    "always 10": {"mid_range_concentration", "fixed_answer_collapse", "mixed_direction", "adjacent_cells_separate"},
    "always 12": {"mid_range_concentration", "fixed_answer_collapse"},
    "at most 12": {"mid_range_concentration", "fixed_answer_collapse", "under_counts", "probe_errors_independent"},
    "at most 14": {"under_counts", "probe_errors_independent"},
    "3 at the cliff": {"under_counts", "adjacent_cells_separate", "probe_errors_independent", "audit_parity_rebounds"},
    "guesses": {"mixed_direction"},
    "perfect": {"no_parity_drop"},
    "mute": {"olmo_sft_refuses"},
    "one mechanism": {
        "no_parity_drop",
        "mid_range_concentration",
        "under_counts",
        "mixed_direction",  # at a larger capacity
        "probe_errors_independent",
    },
}


def verdict(claim, panel, subject=None):
    [case] = [case for case in cases(claim) if subject in (None, case.subject)]
    return row(case, panel)


@pytest.mark.parametrize("name", nulls.RULES)
def test_a_null_model_earns_only_what_is_true_of_it(name):
    """Of over a hundred rows, one or two may hold by luck, but not on two samples."""
    samples = [nulls.judged(nulls.by_rule(name, 20, seed)) for seed in (0, 1)]
    first, second = ({result.id for result in rows if result.verdict == "holds"} for rows, _ in samples)
    assert first & second <= TRUE[name] | {"random_strings_token_load"} <= first | second
    assert "replicates" not in {finding.status for _, findings in samples for finding in findings}


def test_one_mechanism_at_several_capacities_is_never_several_modes():
    panels = [nulls.by_rule("one mechanism", size, seed) for size in (20, 100) for seed in range(10)]
    assert "holds" not in {verdict("modes_differ", panel).verdict for panel in panels}


def test_random_weights_pass_no_control(tmp_path):
    claims = ["audit_probe_beats_untrained", "late_overwrite", "mlp_writes_the_error", "audit_readout_beats_controls"]
    needed = with_needs(name for claim in claims for name in cases(claim)[0].experiments + cases(claim)[0].optional)
    panel = nulls.random_weights(tmp_path, 20, networks=1, experiments=needed)
    results = [verdict(claim, panel, "qwen_32b") for claim in claims]
    assert not any(result.unreadable for result in results)
    assert "holds" not in {result.verdict for result in results}


@pytest.mark.parametrize(
    ("claim", "premise"),
    [("enumeration_removes_failures", "fails_when_asked_directly"), ("random_strings_easier", "makes_errors")],
)
def test_a_perfect_model_fails_the_premise_and_contradicts_nothing(claim, premise):
    result = verdict(claim, nulls.by_rule("perfect", 20), "qwen_32b")
    assert result.verdict == "not_applicable"
    assert f"fails the premise {premise}" in result.reason


def verdicts(claim, model, traits, size, seeds=10):
    changed = PANEL | {model: replace(PANEL[model], **traits)}
    subject = "panel" if cases(claim)[0].subject == "panel" else model
    return [verdict(claim, simulate(changed, size, seed), subject) for seed in range(seeds)]


@pytest.mark.parametrize(
    ("claim", "model", "traits", "expected"),
    [
        ("inverted_gap", "llama_70b", lattice(gapped(-0.06)), "holds"),
        ("inverted_gap", "gemma_9b", lattice(gapped(0)), "contradicted"),  # the paper gives it a figure
        (
            "mid_range_concentration",
            "olmo_32b",
            lattice(curve(1, 0, 0), wrongs=slips({9: 0.28}, low=0.2, high=0.52)),
            "holds",
        ),
        ("parity_drop_weakens_at_72b", "qwen_72b", lattice(gapped(-0.3)), "contradicted"),
        (
            "fixed_answer_collapse",
            "gemma_9b",
            lattice(curve(1, 0, 0), wrongs=slips({9: 0.4}, high=0.6)),
            "inconclusive",
        ),
    ],
)
def test_our_bounds_yield_to_what_the_paper_says(claim, model, traits, expected):
    found = [result.verdict for result in verdicts(claim, model, traits, 100)]
    assert found.count(expected) >= 9


def test_no_gap_does_not_agree_with_the_papers():
    flat = {"curves": PANEL["gemma_27b"].curves | {"warehouse": gapped(0)}}
    magnitudes = [result.magnitude for result in verdicts("warehouse_keeps_gap", "gemma_27b", flat, 20, seeds=200)]
    assert magnitudes.count("agrees") <= 15
    assert "unclear" in magnitudes


def test_an_audit_flags_only_the_claims_that_its_failed_measure_bears_on():
    curves = PANEL["gemma_27b"].curves | {"warehouse": curve(1, 0.3, 0.6, at_10=1, at_15=0)}
    gemma = Simulated("gemma_27b", replace(PANEL["gemma_27b"], curves=curves), 100, 0)
    audit = verdict("audit_parity_rebounds", {"gemma_27b": gemma}, "gemma_27b")
    assert audit.flags == ["warehouse_keeps_gap"]
    assert audit.casts_doubt_on(verdict("warehouse_keeps_gap", {"gemma_27b": gemma}))
