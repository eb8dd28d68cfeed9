"""A short, seeded calibration on SYNTHETIC arrays. `make calibrate` is the long one."""

import numpy as np
import pytest
from scipy.stats import binom
from simulation.arrays import Simulated
from simulation.calibration import Tally, holds_despite_decline, trial
from simulation.claims import CLAIMS, cases, row
from simulation.traits import Traits, slips
from simulation.variants import all_slips, gapped

SEEDS = 12


def most(rate, trials):
    """The highest share that simulation error allows at a true rate."""
    return binom.ppf(0.999, trials, rate) / trials


@pytest.mark.parametrize("size", [20, "auto"])
def test_the_rules_keep_their_error_rates(size):
    tally = Tally()
    for seed in range(SEEDS):
        tally.add(*trial(size, seed))
    for claim in CLAIMS:
        holds, contradicted, falsely = tally.rates(claim)
        assert contradicted <= most(0.01, SEEDS), claim
        assert falsely <= most(0.05, SEEDS), claim
        assert size != "auto" or 1 - holds <= most(0.05, SEEDS), claim
    # Pooled over claims, a few seeds can show a smaller excess.
    for counts, verdict, rate in ((tally.true, "contradicted", 0.002), (tally.false, "holds", 0.025)):
        trials = SEEDS * len(counts)
        assert sum(tally[verdict] for tally in counts.values()) / trials <= most(rate, trials)
    assert size != "auto" or tally.holding(CLAIMS) >= 0.99
    assert 1 - tally.passing_panels / SEEDS <= most(0.1, SEEDS)


def test_a_parity_drop_is_found_when_accuracy_also_falls_with_length():
    assert holds_despite_decline(0.06, seeds=50) >= 0.9


GAPS = [Traits(gapped(gap, 0.2), slips({5: 0.4}, down=0.6)) for gap in np.linspace(-0.16, 0.16, 33)]
DIRECTIONS = [Traits(gapped(0), all_slips(low)) for low in np.linspace(0.65, 0.95, 31)]


@pytest.mark.parametrize(
    ("opposites", "models"),
    [
        (["parity_drop", "no_parity_drop", "inverted_gap"], GAPS),
        (["base_has_parity_drop", "olmo_base_prefers_small"], GAPS),
        (["under_counts", "mixed_direction"], DIRECTIONS),
    ],
)
def test_a_claim_and_its_opposite_never_both_hold(opposites, models):
    """Along a line of models from one to the other."""
    seen = set()
    for size in (4, 20, 100, 400):
        for seed, traits in enumerate(models):
            model = Simulated("any", traits, size, seed)
            asked = [cases(claim)[0].model_copy(update={"scope": "extension"}) for claim in opposites]
            holding = [case.id for case in asked if row(case, {case.models[0]: model}).verdict == "holds"]
            assert len(holding) <= 1
            seen.update(holding)
    assert seen == set(opposites)
