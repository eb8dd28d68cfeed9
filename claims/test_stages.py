"""Training stages and corpora"""

from listcount import claim
from listcount.analysis.behaviour import beyond_ceiling, gap, no_count, on_near_evens, small_over_large, wrong_mass
from listcount.analysis.stages import favourite_lead, favourite_mass, frequency_tracking, neighbour_tracking, overweight
from listcount.protocol.schema import ODD

QWENS = ["qwen_32b", "qwen_14b"]
EVEN_MODES = (8, 12, 14)


@claim(over=QWENS, stages=["base"])
def test_base_has_parity_drop(words, expect):
    """The base checkpoint already has an odd-to-even gap on common words."""
    expect(gap=gap(words), near_evens=on_near_evens(words.at(ODD)), beyond_ceiling=beyond_ceiling(words))


@claim(over=QWENS, stages=["base", "final"])
def test_tuning_widens_gap(words, expect):
    """Instruction tuning widens the gap."""
    base, tuned = words.values()
    expect(widening=gap(tuned) - gap(base), base=gap(base), tuned=gap(tuned))


@claim(over=QWENS, stages=["base", "final"])
def test_tuning_raises_even_mass(words, expect):
    """Instruction tuning moves more of the wrong answers onto 8, 12 and 14."""
    base, tuned = (wrong_mass(stage, EVEN_MODES) for stage in words.values())
    expect(rise=tuned - base, base=base, tuned=tuned)


@claim(over=["olmo_32b"], stages=["base"])
def test_olmo_base_prefers_small(words, modes, expect):
    """The base checkpoint has no gap to speak of, and its commonest wrong answer is a small integer."""
    expect(gap=gap(words), small_lead=small_over_large(words, below=modes.mid_integers[0]))


@claim(over=["olmo_32b"], stages=["base", "dpo", "final"])
def test_olmo_concentration_grows(words, modes, expect):
    """The wrongs' share on one mid-range integer rises at DPO, where they are still mixed, and again at instruct."""
    stages = list(words.values())
    (base, dpo, final), (first, second) = favourite_mass(stages, modes)
    dpo_lead = favourite_lead(stages[1], stages[2], modes)
    expect(rise={"dpo": first, "final": second}, dpo_lead=dpo_lead, base=base, dpo=dpo, final=final)


@claim(over=["olmo_32b"], stages=["sft"])
def test_olmo_sft_refuses(words, expect):
    """Nearly all of the SFT checkpoint's replies are text with no count."""
    expect(no_integer=no_count(words))


@claim(over=["olmo_32b"])
def test_corpus_frequency_fades(generations, pretraining, expect):
    """An integer's frequency in pretraining text tracks accuracy over all lengths, but not from eight up."""
    [counts] = pretraining
    expect(overall=frequency_tracking(generations, counts), long=frequency_tracking(generations, counts, shortest=8))


@claim(over=["olmo_32b"])
def test_preference_mix_neutral(words, preferences, modes, expect):
    """Chosen replies in the preference mix do not overweight the model's favourite mid-range integer."""
    expect(overweight=overweight(words, modes, *preferences))


@claim(across=["qwen_32b", "olmo_32b"])
def test_neighbour_mass_tracks_errors(generations, expect):
    """Accuracy falls where a length's neighbours are common wrong answers, more closely in Qwen than in OLMo."""
    qwen, olmo = map(neighbour_tracking, generations.values())
    expect(lead=olmo - qwen, qwen=qwen, olmo=olmo)


@claim(over=QWENS, stages=["base", "final"], audits=["tuning_widens_gap"])
def test_audit_tuning_not_format(plain_words, expect):
    """Tuning still widens the gap when the tuned model gets the base model's plain prompt."""
    base, tuned = plain_words.values()
    expect(widening=gap(tuned) - gap(base), tuned=gap(tuned))
