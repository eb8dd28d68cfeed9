"""What each tested architecture must get. `python tests_unit/support/supported.py` writes it into docs/models.md."""

from collections import defaultdict
from pathlib import Path

from listcount.architectures import LIMITED, PACKED, foreseen_lacks

PAGE = Path(__file__).parents[2] / "docs/models.md"
MARK = "<!-- The table is written by tests_unit/support/supported.py. -->\n"
HOOKED = (
    "bamba bloom falcon falcon_h1 gptj granitemoehybrid jamba lfm2 llama4_text mpt nemotron_h qwen3_5_text qwen3_next"
)
WRAPPERS = {"gemma3": "gemma3_text", "gemma4": "gemma4_text", "mistral3": "mistral", "qwen3_5": "qwen3_5_text"}
LIMITS = {kind: why for why, kinds in LIMITED.items() for kind in kinds.split()}
TESTED = sorted({*PACKED, *HOOKED.split(), *WRAPPERS, *LIMITS})
# Read from each architecture's source: the modules of a block whose outputs are its MLP's write, if not `mlp`.
WRITERS = {
    "post_feedforward_layernorm": "exaone4 flex_olmo gemma2 gemma3_text gemma4_text olmo2 olmo3",
    "post_mlp_layernorm": "afmoe glm4",
    "feed_forward": "bamba falcon_h1 jamba lfm2 llama4_text",
    "block_sparse_moe": "granitemoe",
    "block_sparse_moe shared_mlp": "granitemoehybrid granitemoeshared",
    "mlp.dense_4h_to_h": "bloom",
    "ffn.down_proj": "mpt",
    "fc2": "opt",
    "mixer": "nemotron_h",
}


def is_packed(kind):
    return WRAPPERS.get(kind, kind) in PACKED


def writers(kind):
    return next((names for names, kinds in WRITERS.items() if WRAPPERS.get(kind, kind) in kinds.split()), "mlp").split()


def page():
    groups = defaultdict(list)
    for kind in TESTED:
        lacks, path = foreseen_lacks({"model_type": kind}), "packed" if is_packed(kind) else "hooked"
        gets = f"Answers and probes: {lacks['writes']}" if lacks else "Every claim"
        row = (f"Answers: {lacks['residuals']}", "`generate`") if "residuals" in lacks else (gets, path)
        groups[len(lacks), *row].append(f"`{kind}`")
    rows = [f"| {gets} | {path} | {', '.join(kinds)} |\n" for (_, gets, path), kinds in sorted(groups.items())]
    before, _, after = PAGE.read_text(encoding="utf-8").partition(MARK)
    rest = after[after.index("\n\n") + 1 :]
    return "".join([before, MARK, "| gets | path | `model_type` |\n|---|---|---|\n", *rows, rest])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
