"""The paper's checkpoints by fixture name, and the panels that they form."""

from typing import NamedTuple


class Checkpoint(NamedTuple):
    """What a copy must be like to stand for it, whatever a fixture says."""

    source: str
    architecture: str
    layers: int
    billions: float
    precision: str = "bf16"
    chat: bool = True


CHECKPOINTS = {
    "qwen_14b": Checkpoint("Qwen/Qwen2.5-14B-Instruct", "qwen2", 48, 14.8),
    "qwen_32b": Checkpoint("Qwen/Qwen2.5-32B-Instruct", "qwen2", 64, 32.8),
    "qwen_72b": Checkpoint("Qwen/Qwen2.5-72B-Instruct", "qwen2", 80, 72.7, "nf4"),
    "gemma_27b": Checkpoint("google/gemma-2-27b-it", "gemma2", 46, 27.2),
    "olmo_32b": Checkpoint("allenai/OLMo-2-0325-32B-Instruct", "olmo2", 64, 32.2),
    "llama_70b": Checkpoint("meta-llama/Llama-3.1-70B-Instruct", "llama", 80, 70.6, "nf4"),
    "r1_distill": Checkpoint("deepseek-ai/DeepSeek-R1-Distill-Qwen-32B", "qwen2", 64, 32.8),
    "gemma_9b": Checkpoint("google/gemma-2-9b-it", "gemma2", 42, 9.2),
    "llama_8b": Checkpoint("meta-llama/Llama-3.1-8B-Instruct", "llama", 32, 8.0),
    "mistral_24b": Checkpoint("mistralai/Mistral-Small-24B-Instruct-2501", "mistral", 40, 23.6),
    "qwen_14b_base": Checkpoint("Qwen/Qwen2.5-14B", "qwen2", 48, 14.8, chat=False),
    "qwen_32b_base": Checkpoint("Qwen/Qwen2.5-32B", "qwen2", 64, 32.8, chat=False),
    "olmo_32b_base": Checkpoint("allenai/OLMo-2-0325-32B", "olmo2", 64, 32.2, chat=False),
    "olmo_32b_sft": Checkpoint("allenai/OLMo-2-0325-32B-SFT", "olmo2", 64, 32.2),
    "olmo_32b_dpo": Checkpoint("allenai/OLMo-2-0325-32B-DPO", "olmo2", 64, 32.2),
}

PAPER = list(CHECKPOINTS)
CORE = ["qwen_14b", "qwen_32b", "qwen_72b", "gemma_27b", "olmo_32b", "llama_70b", "r1_distill"]
PARITY = ["qwen_14b", "qwen_32b", "r1_distill", "gemma_27b"]  # those with the parity drop, says the paper
SMALL = ["smollm2_360m", "smollm2_1_7b"]  # not in the paper
PANELS = {"paper": PAPER, "core": CORE, "small": SMALL}
