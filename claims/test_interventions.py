"""Interventions"""

from listcount import claim
from listcount.analysis.behaviour import beyond_ceiling, beyond_decline, gap, neighbour_mass, on_near_evens
from listcount.protocol.schema import ODD

QWENS = ["qwen_32b", "qwen_14b"]
STEERED = [*QWENS, "gemma_27b"]


@claim(over=["qwen_32b"], premises=["fails_at_odd"])
def test_sweep_nominates_reverse_half(scale_grid, expect):
    """In a small sweep over layers and scales, reverse_half fixes failures, and no scale does much better."""
    expect(fixes=scale_grid.fix_rate(scale_grid.nominee), shortfall=scale_grid.shortfall())


@claim(over=QWENS, premises=["fails_at_odd"])
def test_reverse_half_recovers(lever, expect):
    """At a layer chosen on other failures, reverse_half fixes a share of the odd-length failures."""
    expect(
        fix_rate=lever.fix_rate(),
        sd_over_splits=lever.split_spread(),
        at_the_write=lever.fix_rate("write"),
        in_small_samples=lever.small_samples(),
    )


@claim(across=STEERED)
def test_reverse_half_gemma_below_qwen(lever, residuals, modes, expect):
    """reverse_half fixes fewer of Gemma's failures than of either Qwen's: under half as many."""
    gemma, qwens = lever["gemma_27b"].fix_rate(), {name: lever[name].fix_rate() for name in QWENS}
    expect(
        lead={name: qwen - gemma for name, qwen in qwens.items()},
        half_less_gemma={name: qwen * 0.5 - gemma for name, qwen in qwens.items()},
        gemma_fix_rate=gemma,
        rule_fit={name: modes.rule_fit(residuals[name].answers, lever[name].fix_rate()) for name in STEERED},
    )


@claim(over=["qwen_32b"], premises=["fails_at_odd"])
def test_scale_sweep_trades_parity(scale_sweep, expect):
    """Some scale, applied to every prompt, raises accuracy at even lengths while it falls at odd ones."""
    expect(
        trade=scale_sweep.trade(),
        even_before=scale_sweep.parity(0).accuracy(),
        even_after=scale_sweep.at_best_trade(0),
        odd_before=scale_sweep.parity(1).accuracy(),
        odd_after=scale_sweep.at_best_trade(1),
    )


@claim(over=["qwen_32b"], premises=["fails_at_odd"])
def test_reverse_half_breaks_more_than_it_fixes(scale_sweep, expect):
    """Applied to every prompt, reverse_half breaks more answers than it fixes."""
    broken, fixed = scale_sweep.changed(to_right=False), scale_sweep.changed(to_right=True)
    expect(harm=broken - fixed, broken=broken, fixed=fixed)


@claim(over=STEERED, premises=["fails_at_cliff"])
def test_steering_moves_the_cliff(steering, expect):
    """Pushing the residual from the emitted count's mean to the true count's fixes a share of cliff failures."""
    expect(held_out=steering.fixes.held_out(), best=steering.fixes.best())


@claim(over=STEERED, premises=["fails_at_cliff"])
def test_steering_costs_correct_answers(steering, expect):
    """Steering fixes failures at a price: it breaks about as large a share of right answers, or a larger one."""
    fixed = steering.fixes.held_out()
    expect(cost=steering.broken() - fixed, fixed=fixed, control_accuracy=steering.control_accuracy())


@claim(over=["mistral_24b"])
def test_mistral_parity_cliff(generations, expect):
    """There is an odd-to-even drop, but its wrong answers are spread beyond the neighbouring integers."""
    expect(
        gap=gap(generations),
        near_evens=on_near_evens(generations.at(ODD)),
        beyond_ceiling=beyond_ceiling(generations),
        beyond_decline=beyond_decline(generations),
        neighbour_mass=neighbour_mass(generations),
    )


@claim(over=["mistral_24b"], premises=["has_drop"])
def test_mistral_prediction_miss(generations, lever, expect):
    """The concentration rule misses: diffuse wrongs predict next to no recovery, yet reverse_half recovers."""
    expect(neighbour_mass=neighbour_mass(generations), fix_rate=lever.fix_rate())


@claim(across=STEERED, audits=["reverse_half_gemma_below_qwen"])
def test_audit_lever_after_norm(lever, expect):
    """Gemma stays below each Qwen when the write to the residual is scaled, past Gemma's post-norm."""
    gemma = lever["gemma_27b"].fix_rate("write")
    expect(lead={name: lever[name].fix_rate("write") - gemma for name in QWENS}, gemma_fix_rate=gemma)


@claim(over=QWENS, premises=["lever_recovers"], audits=["reverse_half_recovers"])
def test_audit_lever_at_cliff(lever, expect):
    """reverse_half also fixes a share of the failures at lengths 11, 13 and 15, and not just of shorter lists."""
    expect(fix_rate=lever.at_cliff())


@claim(
    over=STEERED,
    premises=["something_recovers"],
    audits={"reverse_half_recovers": ["lever"], "steering_moves_the_cliff": ["steering"]},
)
def test_audit_lever_beats_noise(lever, steering, noise, modes, expect):
    """Each intervention that recovers failures fixes more of them than a random vector of the same norm."""
    rates = {"lever": lever.fix_rate(), "steering": steering.fixes.held_out()}
    by_noise = {name: fixes.held_out() for name, fixes in noise.items()}
    audited = [name for name, rate in rates.items() if modes.recovers(rate)]
    expect(advantage={name: rates[name] - by_noise[name] for name in audited}, fix_rate=rates, noise=by_noise)
