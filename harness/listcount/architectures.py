"""Which models the fast path covers. It is asked again on each run, so that an upgrade lifts an earlier refusal."""

from typing import Literal, get_args

# What an experiment may require of a model besides answers: each block's output, or also what its MLP writes.
Capability = Literal["residuals", "writes"]
CAPABILITIES: tuple[Capability, ...] = get_args(Capability)
Lacks = dict[Capability, str]  # those that a model has not got, each with the reason

# Two short prompts cannot reveal everything (chunked attention, say), so the fast path is offered
# only to architectures that tests_unit/ compares with `generate`.
ARCHITECTURES = ("gemma2", "llama", "mistral", "olmo2", "qwen2", "qwen3", "smollm3")
# With other rotary types, a row's encoding depends on the longest row beside it.
ROTARY_TYPES = ("default", "linear", "llama3", "yarn")


def not_covered(architecture: str, rotary: str, own_code: bool) -> str | None:
    """Why a model must use plain `generate`, which does not expose its internals."""
    if architecture not in ARCHITECTURES or own_code:
        return f"the fast path does not cover the {architecture} architecture"
    return None if rotary in ROTARY_TYPES else f"the fast path does not cover {rotary} rotary scaling"
