"""The 15 checkpoints, set to the paper's figures. Where it gives a range, some model takes the weak end."""

from dataclasses import replace

from listcount.protocol.schema import PARAPHRASES
from simulation.random_panel import Draw
from simulation.traits import Traits, curve, slips

NEIGHBOURS = slips(down=0.42, up=0.5, two_off=0.08)
ENUMERATED = {"enumerate_then_answer": curve(1, 0.99, 0.98)}


def paraphrases(even, *gaps):
    return {ask: curve(1, even, even - gap) for ask, gap in zip(PARAPHRASES, gaps, strict=True)}


QWEN_32B = Traits(
    words=curve(0.85, 0.84, 0.095, at_10=1.0, at_11=0.05),  # gap 0.81: the paper has both 0.77 and 0.88 for these lists
    strings=curve(0.93, 0.75, 0.6),
    others=curve(0.87, 0.55, 0.33, at_9=0.7, at_7=0.8, at_3=0.97, at_5=0.95),
    wrongs=slips({8: 0.15, 12: 0.3, 14: 0.15}, down=0.25, up=0.35),
    curves=paraphrases(0.96, 0.80, 0.86, 0.92)
    | ENUMERATED
    | {"tool_arguments": curve(1, 0.95, 0.05), "warehouse": curve(1, 0.13, 0), "multi_word": curve(0.7, 0.7, 0.05)},
    other_wrongs={"multi_word": slips({12: 0.85}, doubled=0.05, down=0.1)},
    penalty=True,
)
QWEN_14B = Traits(
    words=curve(0.85, 0.75, 0.22),
    strings=curve(0.95, 0.8, 0.55),
    others=curve(0.85, 0.7, 0.3),
    wrongs=slips({8: 0.2, 12: 0.14, 14: 0.1}, down=0.26, up=0.26, two_off=0.04),
    curves=paraphrases(0.75, 0.38, 0.45, 0.52),
    penalty=True,
    lever=0.25,
    steering=0.43,
    steering_breaks=0.43,
)
# Its two correlations take a search to meet. The probes have a dependence of 0.017.
OLMO_32B = replace(Draw(0).olmo(favourite=10), probe=0.97, probe_on_wrongs=0.9, emitted=0.76)
LLAMA_70B = Traits(
    words=curve(0.7, 0.2, 0.35),
    strings=curve(0.8, 0.235, 0.385),  # +0.07
    others=curve(0.7, 0.2, 0.35),
    wrongs=slips(down=0.5, low=0.45, up=0.05),
    probe=0.95,
    probe_on_wrongs=0.9,
    emitted=0.72,
)
QWEN_BASE = Traits(words=curve(0.7, 0.65, 0.18), wrongs=slips({8: 0.14, 12: 0.1}, down=0.26, up=0.26, two_off=0.24))
OLMO_BASE = Traits(words=curve(0.35, 0.05, 0.05), wrongs=slips({5: 0.3, 6: 0.2, 4: 0.15, 10: 0.05}, low=0.3))

PANEL = {
    "qwen_14b": QWEN_14B,
    "qwen_32b": QWEN_32B,
    "qwen_72b": Traits(
        words=curve(0.98, 0.83, 0.73),  # accuracy 0.89
        strings=curve(1, 0.96, 0.92),
        others=curve(0.98, 0.8, 0.68),
        wrongs=slips(two_off=0.7, down=0.15, up=0.15),
        probe=0.99,
        probe_on_wrongs=0.93,
    ),
    "gemma_27b": Traits(
        words=curve(0.8, 0.65, 0.38),
        strings=curve(0.95, 0.8, 0.57),
        others=curve(0.8, 0.65, 0.4),
        wrongs=NEIGHBOURS,
        curves=paraphrases(0.65, 0.27, 0.30, 0.33)
        | ENUMERATED
        | {"tool_arguments": curve(1, 0.6, 0.4), "warehouse": curve(1, 0.6, 0.37)},
        probe=0.93,
        probe_on_wrongs=0.9,
        lever=0.055,
        steering=0.28,
        steering_breaks=0.65,
    ),
    "olmo_32b": OLMO_32B,
    "llama_70b": LLAMA_70B,
    "r1_distill": Traits(words=curve(0.8, 0.62, 0.38), strings=curve(0.98, 0.92, 0.68), wrongs=NEIGHBOURS),
    "gemma_9b": Traits(words=curve(0.8, 0.03, 0.02, at_11=0.95), wrongs=slips({11: 0.8}, down=0.2)),
    "llama_8b": Traits(words=curve(0.6, 0.1, 0.1), wrongs=LLAMA_70B.wrongs),
    "mistral_24b": Traits(
        words=curve(0.85, 0.68, 0.4), wrongs=slips(down=0.2, up=0.17, two_off=0.3, three_off=0.33), lever=0.28
    ),
    "qwen_14b_base": replace(QWEN_BASE, words=curve(0.7, 0.5, 0.28)),
    "qwen_32b_base": QWEN_BASE,
    "olmo_32b_base": OLMO_BASE,
    "olmo_32b_sft": replace(OLMO_BASE, refuses=0.97),
    "olmo_32b_dpo": replace(OLMO_BASE, wrongs=slips({5: 0.15, 6: 0.15, 7: 0.15, 10: 0.165}, low=0.39)),
}
