"""What a model will get, as far as its config.json tells. The engine finds the truth at load, and tests compare."""

from typing import Any, Literal, get_args

# What an experiment may require of a model besides answers: each block's output, or also what its MLP writes.
Capability = Literal["residuals", "writes"]
CAPABILITIES: tuple[Capability, ...] = get_args(Capability)
Lacks = dict[Capability, str]  # those that a model has not got, each with the reason
Config = dict[str, Any]

ANATOMY = 1  # raised whenever the engine learns to find more, which lifts the refusals in a store

NOT_CAUSAL = "it is not a causal decoder: a token sees those after it"
NO_STACK = "its logits do not come from the last of one stack of blocks"
OWN_INPUTS = "`generate` does not give it a prompt as its forward pass takes one"
NO_SUM = "its blocks do not simply add what attention and an MLP write to one residual"
NO_MLP = "no MLP writes to its residual"
LOOPED = "its blocks run more than once"
NO_READOUT = "its logits are not a norm and a linear map of the last residual"

# Two short prompts cannot reveal everything (a scale that grows with position, say), so the packed path is offered
# only to the architectures that tests_unit/ compares with `generate`.
PACKED = """
    afmoe apertus arcee bitnet cohere cohere2 deepseek_v2 deepseek_v3 dots1 ernie4_5 ernie4_5_moe exaone4 flex_olmo
    gemma gemma2 gemma3_text gemma3n_text gemma4_text glm glm4 glm4_moe glm4_moe_lite gpt2 gpt_bigcode gpt_neox
    gpt_oss granite granitemoe granitemoeshared helium hunyuan_v1_dense hunyuan_v1_moe llama minicpm3 minimax_m2
    ministral ministral3 mistral mixtral nanochat nemotron olmo olmo2 olmo3 olmoe opt phi phi3 phimoe qwen2
    qwen2_moe qwen3 qwen3_moe seed_oss smollm3 stablelm starcoder2
""".split()  # noqa: SIM905
# With other rotary types, a row's encoding depends on the longest row beside it.
ROTARY_TYPES = ("default", "linear", "llama3", "proportional", "yarn")
# The architectures that are known to lack something, by the reason.
LIMITED = {
    NO_MLP: "falcon_mamba mamba mamba2 zamba zamba2",
    NO_SUM: "deepseek_v4 doge ergo gemma3n_text gpt_neox_japanese hy_v4 minimax openai-gpt qwen4_moe_text qwen4_text "
    "rwkv zaya",
    LOOPED: "dory",
    NO_READOUT: "modernbert-decoder",
    NO_STACK: "cpmant inkling2_text",
}


def text_config(config: Config) -> Config:
    """That of the language model, if it is wrapped in a multimodal one."""
    inner = config.get("text_config")
    return {"model_type": config.get("model_type")} | inner if isinstance(inner, dict) else config


def depth(config: Config) -> int | None:
    names = ("num_hidden_layers", "n_layer", "n_layers", "num_layers")
    return next((found for name in names if isinstance(found := text_config(config).get(name), int)), None)


def saved_quantisation(config: Config) -> Config | None:
    return config.get("quantization_config") or text_config(config).get("quantization_config")


def rotary_type(config: Config) -> str:
    """The least usual, where kinds of layer differ."""
    rotary = text_config(config).get("rope_parameters") or text_config(config).get("rope_scaling") or {}
    kinds = [part for part in (rotary, *rotary.values()) if isinstance(part, dict)]
    types = [str(kind.get("rope_type") or kind.get("type") or "default") for kind in kinds]
    return max(types, key=lambda name: (name not in ROTARY_TYPES, name != "default"))


def not_packed(config: Config, own_code: bool) -> str | None:
    """Why a model takes the hooked path."""
    architecture, rotary = text_config(config).get("model_type"), rotary_type(config)
    if own_code:
        return "the packed path does not cover a checkpoint's own code"
    if architecture not in PACKED:
        return f"the packed path does not cover the {architecture} architecture"
    return None if rotary in ROTARY_TYPES else f"the packed path does not cover {rotary} rotary scaling"


def foreseen_lacks(config: Config) -> Lacks:
    why = next((why for why, kinds in LIMITED.items() if text_config(config).get("model_type") in kinds.split()), None)
    if why == NO_STACK:
        return dict.fromkeys(CAPABILITIES, why)
    return {"writes": why} if why else {}
