"""Error modes"""

from listcount import claim
from listcount.analysis.behaviour import (
    accuracy,
    beyond_ceiling,
    beyond_decline,
    gap,
    on_even_neighbours,
    on_near_evens,
    signed_error,
    too_high,
    too_low,
    top_share,
)
from listcount.analysis.estimates import smallest
from listcount.errors import NotApplicable
from listcount.paper import CORE, PARITY
from listcount.protocol.schema import LONG, ODD


@claim(across=CORE)
def test_modes_differ(generations, modes, expect):
    """Four models have the odd-to-even drop, while OLMo and Llama under-count and lack it."""
    others = {name: generations[name] for name in ("olmo_32b", "llama_70b")}
    expect(
        parity={name: modes.parity(generations[name]) for name in PARITY},
        too_low={name: too_low(answers) for name, answers in others.items()},
        gap={name: gap(answers) for name, answers in others.items()},
    )


@claim(over=PARITY)
def test_parity_drop(generations, expect):
    """Long lists are counted better at even lengths, and odd ones slip to nearby even integers: no mere ceiling."""
    expect(
        gap=gap(generations),
        near_evens=on_near_evens(generations.at(ODD)),
        beyond_ceiling=beyond_ceiling(generations),
        beyond_decline=beyond_decline(generations),
    )


@claim(across=["qwen_72b", "qwen_14b", "qwen_32b"])
def test_parity_drop_weakens_at_72b(generations, expect):
    """Qwen 72B has a smaller gap than the smaller Qwens, but no inverted one, and fewer even neighbours as wrongs."""
    large = generations.pop("qwen_72b")
    expect(
        gap_lost={name: gap(small) - gap(large) for name, small in generations.items()},
        even_neighbours_lost={
            name: on_even_neighbours(small) - on_even_neighbours(large) for name, small in generations.items()
        },
        gap_72b=gap(large),
    )


@claim(over=["olmo_32b"])
def test_no_parity_drop(generations, expect):
    """Even and odd lengths are counted about equally well."""
    expect(gap=gap(generations))


@claim(over=["olmo_32b"])
def test_mid_range_concentration(generations, modes, expect):
    """A few mid-range integers take more of the wrong answers than an even spread would give them."""
    expect(top_wrongs=top_share(generations.wrongs, among=modes.mid_integers, few=modes.few))


@claim(over=["llama_70b", "gemma_9b"])
def test_inverted_gap(generations, expect):
    """Long lists are counted better at odd lengths than at even ones."""
    expect(gap=gap(generations))


@claim(over=["olmo_32b", "llama_70b", "llama_8b"])
def test_under_counts(generations, expect):
    """Nearly all wrong answers are too low."""
    expect(too_low=too_low(generations))


@claim(over=["qwen_32b"])
def test_mixed_direction(generations, expect):
    """Wrong answers fall on both sides of the truth."""
    expect(too_low=too_low(generations), too_high=too_high(generations))


@claim(over=["qwen_32b"])
def test_adjacent_cells_separate(generations, expect):
    """Accuracy on common words falls from ten items to eleven."""
    words = generations["common_words"]
    ten, eleven = accuracy(words.at(10)), accuracy(words.at(11))
    expect(drop=ten - eleven, accuracy_at_10=ten, accuracy_at_11=eleven, signed_error=signed_error(words))


@claim(over=["gemma_9b"])
def test_fixed_answer_collapse(generations, modes, expect):
    """Most long lists get one and the same mid-range integer."""
    expect(top_answer=top_share(generations.at(LONG), among=modes.mid_integers))


@claim(across=["olmo_32b", "gemma_27b", "qwen_32b", "r1_distill", "gemma_9b"])
def test_lineage_over_scale(generations, modes, expect):
    """OLMo lacks the gap of models of its size, distillation keeps Qwen's class, and Gemma 9B leaves 27B's."""
    olmo, gemma, qwen, r1, small_gemma = generations.values()
    expect(
        gap_over_olmo={"gemma_27b": gap(gemma) - gap(olmo), "qwen_32b": gap(qwen) - gap(olmo)},
        r1_keeps_parity=smallest([modes.parity(qwen), modes.parity(r1)]),
        gemma_9b_changes_class=smallest([modes.parity(gemma), -modes.parity(small_gemma)]),
    )


@claim(over=PARITY, premises=["has_drop"], audits=["parity_drop"])
def test_audit_repetition_penalty(own_settings, expect):
    """The gap is the same under the checkpoint's own generation settings, such as a repetition penalty."""
    if not own_settings:
        raise NotApplicable("it is not known to ship a setting that changes greedy decoding.")
    own, argmax = gap(own_settings["own"]), gap(own_settings["argmax"])
    expect(change=own - argmax, gap=own)
