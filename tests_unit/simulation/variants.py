"""The ways in which each claim can be false, as changes to the traits of the models that it is about.

`reversed` must be contradicted. Each of `removed` sets one effect to the bound of its statement, where a
claim is most likely to hold by luck.
"""

from dataclasses import dataclass, replace

from simulation.panel import NEIGHBOURS, PANEL, QWEN_14B
from simulation.random_panel import declining
from simulation.traits import curve, slips


@dataclass(frozen=True)
class Change:
    """Traits to replace, by model. The claim is judged where it is about all of those models."""

    models: dict

    def panel(self, true=PANEL):
        """A value that is a function takes the true panel."""
        return {
            name: replace(
                true[name], **{trait: value(true) if callable(value) else value for trait, value in traits.items()}
            )
            for name, traits in self.models.items()
        }

    def __or__(self, other):
        return Change(self.models | other.models)


def on(*models, **traits):
    return Change(dict.fromkeys(models, traits))


def lattice(accuracy, **more):
    return {"words": accuracy, "strings": None, "others": None, **more}


def asked(model, ask, accuracy, wrongs=None):
    """`accuracy` may be a function of the true panel."""

    def curves(true):
        return true[model].curves | {ask: accuracy(true) if callable(accuracy) else accuracy}

    return on(model, curves=curves, other_wrongs={} if wrongs is None else {ask: wrongs})


def of(model, trait):
    return lambda true: getattr(true[model], trait)


def like(model, other, *traits):
    return on(model, **{trait: of(other, trait) for trait in traits})


def gapped(gap, centre=0.5):
    return curve(0.8, centre + gap / 2, centre - gap / 2)


FLAT, INVERTED = gapped(0), gapped(-0.3)
DECLINE = curve(1, 0.6, 0.6, at_10=0.95, at_15=0.05)  # a gap of 0.3, with no rebound
ANSWERS = ("words", "strings", "others", "wrongs")
CORE_BUT_QWEN = ("qwen_14b", "qwen_72b", "gemma_27b", "olmo_32b", "llama_70b", "r1_distill")
USELESS = {"lever": 0.03, "elsewhere": 1}
NO_STEERING = {"steering": 0.03, "elsewhere": 1}
STEADY = declining(0.12, 0.12)  # a gap that is all decline
CEILING = curve(1, 1, 1, at_13=0.05, at_14=0.05, at_15=0.05)


def tracking(true):
    """A frequency that follows accuracy at every length."""
    return tuple(8 + 2 * true["olmo_32b"].words[3:])


def alike(**traits):
    return on("qwen_32b", *CORE_BUT_QWEN, **traits)


def all_slips(low):
    return slips(down=low, up=1 - low)


def collapsing(share):
    """Never right at 10 or more, and on 9 for this share of those."""
    return lattice(curve(0.8, 0, 0), wrongs=slips({9: share}, high=1 - share))


def piled(share):
    """Wrong only at 14 and 15, and on 7, 8 and 9 for this share; the other mid-range integers get as much as can be."""
    rest = dict.fromkeys([10, 11, 12, 13], min(share / 3, (1 - share) / 4))
    wrongs = slips(dict.fromkeys([7, 8, 9], share / 3) | rest, high=1 - share - sum(rest.values()))
    return lattice(curve(1, 1, 1, at_14=0, at_15=0), wrongs=wrongs)


def multi_word(even, odd, wrongs):
    return asked("qwen_32b", "multi_word", curve(odd, even, odd, at_8=even), wrongs)


def landing(share):
    """This share of the wrong answers at odd lengths are nearby even integers, of which neighbours are too few."""
    return slips(three_off=share, two_off=1 - share)


def diffuse(mass):
    return slips(down=mass / 2, up=mass / 2, two_off=1 - mass)


def small(lead):
    wrongs = slips({2: 0.3 + lead / 2, 16: 0.3 - lead / 2}, high=0.4)
    return on("olmo_32b_base", wrongs=wrongs)


# id: (reversed, *removed)
VARIANTS = {
    "modes_differ": (
        alike(**lattice(gapped(0.4), wrongs=NEIGHBOURS)),
        on("gemma_27b", **lattice(STEADY, wrongs=slips(down=1))),
        on("olmo_32b", wrongs=all_slips(0.8)),
        on("olmo_32b", **lattice(gapped(0.17))),
    ),
    "parity_drop": (
        *(on("gemma_27b", **lattice(accuracy)) for accuracy in (INVERTED, FLAT, STEADY, CEILING)),
        on("gemma_27b", wrongs=landing(0.33)),
    ),
    "parity_drop_weakens_at_72b": (
        on("qwen_72b", **lattice(INVERTED)),
        on("qwen_72b", **lattice(gapped(-0.05))),
        like("qwen_72b", "qwen_32b", "words", "strings", "others"),
        on("qwen_72b", **lattice(curve(1, 1, 0.9), wrongs=slips(down=1)))
        | on("qwen_32b", **lattice(curve(1, 1, 0.7), wrongs=slips(down=1))),
    ),
    "no_parity_drop": [on("olmo_32b", **lattice(gapped(gap))) for gap in (0.3, 0.1, -0.1)],
    "mid_range_concentration": [on("olmo_32b", **piled(share)) for share in (0.1, 0.231)],
    "inverted_gap": [on("llama_70b", **lattice(accuracy)) for accuracy in (gapped(0.3), FLAT)],
    "under_counts": [on("llama_70b", wrongs=all_slips(low)) for low in (0.4, 0.8)],
    "mixed_direction": [on("qwen_32b", wrongs=all_slips(low)) for low in (0.95, 0.8, 0.2)],
    "adjacent_cells_separate": [on("qwen_32b", words=accuracy) for accuracy in (INVERTED, FLAT)],
    "fixed_answer_collapse": [on("gemma_9b", **collapsing(share)) for share in (0.15, 0.5)],
    "lineage_over_scale": (
        on("r1_distill", **lattice(INVERTED)),
        on("r1_distill", **lattice(FLAT)),
        like("olmo_32b", "gemma_27b", *ANSWERS),
        like("gemma_9b", "gemma_27b", *ANSWERS),
    ),
    "audit_repetition_penalty": [
        on("qwen_14b", **lattice(gapped(0.35), curves={"own": gapped(gap)})) for gap in (0, 0.25)
    ],
    "random_strings_easier": [on("llama_70b", strings=accuracy) for accuracy in (curve(0.5, 0.1, 0.2), None)],
    "random_strings_token_load": [on("llama_70b", string_tokens=tokens) for tokens in (1, 2)],
    "items_not_chunks": (
        multi_word(0.1, 0.05, slips(doubled=1)),
        multi_word(0.5, 0.05, NEIGHBOURS),
        multi_word(0.7, 0.05, slips(doubled=5, down=1)),
    ),
    "odd_chunks_fall_on_even": (multi_word(0.7, 0.05, slips(doubled=1)), multi_word(0.7, 0.5, all_slips(0.5))),
    "audit_second_pool": [
        asked("llama_70b", "second_pool strings", accuracy)
        for accuracy in (curve(0.5, 0.1, 0.2), of("llama_70b", "words"))
    ],
    "probe_recovers_count": (
        on("olmo_32b", probe=0.6, probe_on_wrongs=0.6),
        on("olmo_32b", probe=0.8, probe_on_wrongs=0.8),
        on("olmo_32b", words=curve(0.9, 0.9, 0.9), probe=0.9, probe_on_wrongs=0.9),
    ),
    "probe_on_wrong_beats_baselines": [
        on("qwen_72b", words=curve(1, 1, 0.2), probe_on_wrongs=chance, emitted=0) for chance in (0, 1 / 3)
    ],
    "probe_errors_independent": [
        on("qwen_72b", words=curve(0.5, 0.5, 0.5), probe=0.98, probe_on_wrongs=0.98 - 4 * dependence)
        for dependence in (0.15, 0.03)
    ],
    "true_probe_beats_emitted": [on("llama_70b", probe_on_wrongs=chance, emitted=0.9) for chance in (0.5, 0.9)],
    "probe_contrast_cleanest_in_qwen": (
        on("qwen_14b", probe_on_wrongs=0.9, emitted=1),
        like("qwen_14b", "olmo_32b", "probe_on_wrongs", "emitted"),
    ),
    "probe_interpolates": [
        on("llama_70b", probe=0.9, probe_on_wrongs=0.9, interpolates=share) for share in (0, 0.333 / 0.9)
    ],
    "probe_does_not_extrapolate": [
        on("llama_70b", probe=0.9, probe_on_wrongs=0.9, extrapolates=share) for share in (1, 0.5 / 0.9)
    ],
    "audit_probe_beats_untrained": [
        on("llama_70b", probe=0.87, probe_on_wrongs=0.87, untrained=chance) for chance in (0.97, 0.87)
    ],
    "audit_probe_reads_items": [on("llama_70b", padded=chance) for chance in (0, 1 / 13)],
    "audit_probe_at_deciding_digit": [
        on("llama_70b", probe_on_wrongs=chance, emitted=0.5, deciding=0.4) for chance in (0.5, 0.9)
    ],
    "forced_digit_prefers_even": [on("qwen_32b", forced_two=chance) for chance in (0.115, 0.5)],
    "late_overwrite": (on("qwen_32b", lens_peak=0.05), on("qwen_32b", lens_peak=0.21), on("qwen_32b", lens_wrong=0.98)),
    "mlp_writes_the_error": [on("qwen_32b", mlp_push=push) for push in (-1, 1)],
    "adjacent_digits_aligned": [on("qwen_32b", digit_lead=lead) for lead in (-0.1, 0)],
    "audit_readout_beats_controls": [on("qwen_32b", lens_peak=0.4, control_share=share) for share in (2, 1)],
    "sweep_nominates_reverse_half": [on("qwen_32b", rival=lead) for lead in (0.5, 0.2)],
    "reverse_half_recovers": [on("qwen_14b", **USELESS)] * 2,
    "reverse_half_gemma_below_qwen": [on("gemma_27b", lever=rate) for rate in (0.3, 0.2)],
    "scale_sweep_trades_parity": (
        on("qwen_32b", even_fixed=0, odd_broken=0),
        on("qwen_32b", odd_broken=0),
        on("qwen_32b", even_fixed=0),
    ),
    "reverse_half_breaks_more_than_it_fixes": [
        on("qwen_32b", **lattice(curve(0.7, 0.7, 0.7), breaks=share, elsewhere=1)) for share in (0.02, 0.2 * 0.3 / 0.7)
    ],
    "steering_moves_the_cliff": [on("gemma_27b", **NO_STEERING)] * 2,
    "steering_costs_correct_answers": [on("qwen_14b", steering_breaks=share) for share in (0.05, 0.33)],
    "mistral_parity_cliff": (
        on("mistral_24b", wrongs=NEIGHBOURS),
        on("mistral_24b", wrongs=diffuse(0.5)),
        on("mistral_24b", **lattice(FLAT)),
    ),
    "mistral_prediction_miss": [on("mistral_24b", lever=rate, elsewhere=1) for rate in (0.03, 0.1)],
    "audit_lever_after_norm": [on("gemma_27b", lever_at_write=rate) for rate in (0.3, 0.2)],
    "audit_lever_at_cliff": [on("qwen_14b", lever=0.9, lever_at_cliff=rate, elsewhere=0) for rate in (0, 0.03)],
    "audit_lever_beats_noise": [on("qwen_14b", noise=share) for share in (1.6, 1)],
    "base_has_parity_drop": [on("qwen_14b_base", words=accuracy) for accuracy in (INVERTED, FLAT)],
    "tuning_widens_gap": [on("qwen_32b", words=accuracy) for accuracy in (FLAT, of("qwen_32b_base", "words"))],
    "tuning_raises_even_mass": (on("qwen_32b", wrongs=slips(two_off=1)), like("qwen_32b", "qwen_32b_base", *ANSWERS)),
    "olmo_base_prefers_small": (small(-0.3), small(0), on("olmo_32b_base", words=gapped(0.15, 0.2))),
    "olmo_concentration_grows": (
        on("olmo_32b_dpo", wrongs=slips({10: 0.5}, low=0.5)),
        like("olmo_32b_dpo", "olmo_32b_base", *ANSWERS),
        like("olmo_32b_dpo", "olmo_32b", *ANSWERS),
    ),
    "olmo_sft_refuses": [on("olmo_32b_sft", refuses=share) for share in (0.1, 0.8)],
    "corpus_frequency_fades": [on("olmo_32b", frequency=tracking)] * 2,
    "preference_mix_neutral": [on("olmo_32b", overweight=share) for share in (0.3, 0.1)],
    "neighbour_mass_tracks_errors": (
        on("qwen_32b", **lattice(curve(0.1, 0.1, 0.1, at_11=0.9, at_13=0.9), wrongs=slips({12: 1}, high=0.1))),
        like("olmo_32b", "qwen_32b", *ANSWERS),
        on("olmo_32b", "qwen_32b", **lattice(curve(0.5, 0.5, 0.5), wrongs=slips(low=1, high=1))),
    ),
    "audit_tuning_not_format": [
        asked("qwen_32b", "plain", accuracy) for accuracy in (FLAT, of("qwen_32b_base", "words"))
    ],
    "paraphrases_keep_drop": [asked("gemma_27b", "how_many", accuracy) for accuracy in (INVERTED, FLAT)],
    "enumeration_removes_failures": (
        asked("qwen_32b", "enumerate_then_answer", QWEN_14B.words),
        asked("qwen_32b", "enumerate_then_answer", curve(1, 1, 0.8)),
        asked("qwen_32b", "enumerate_then_answer", curve(1, 1, 0.9)),
        asked("olmo_32b", "how_many", curve(1, 0.33, 0.33)),
    ),
    "tool_frame_keeps_drop": (
        asked("gemma_27b", "tool_arguments", INVERTED),
        asked("gemma_27b", "tool_arguments", FLAT),
        asked("gemma_27b", "tool_arguments", gapped(0.4), landing(0.33)),
    ),
    "warehouse_keeps_gap": [asked("gemma_27b", "warehouse", accuracy) for accuracy in (INVERTED, FLAT)],
    "warehouse_collapses": [
        asked("qwen_32b", "warehouse", accuracy) for accuracy in (of("qwen_32b", "words"), curve(1, 0.5, 0))
    ],
    "audit_parity_rebounds": [
        asked("gemma_27b", "warehouse", accuracy) for accuracy in (curve(1, 0.3, 0.6, at_10=1, at_15=0), DECLINE)
    ],
}
