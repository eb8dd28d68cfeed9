"""Synthetic models for timing: random weights at published shapes, wired to answer as tersely as the real ones.

Their answers mean nothing. Each turn is "1", a second digit and an end token.
"""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from listcount.engine.load import make_greedy
from listcount.protocol.schema import Protocol

SYSTEM = "<turn>system\nYou are Qwen, created by Alibaba Cloud. You are a helpful assistant.<end>\n"
TURNS = "<turn>user\n{{ messages[0].content }}<end>\n<turn>assistant{{ '\\n' }}"
KEYS = (
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
    "vocab_size",
)
SHAPES: dict[str, tuple[str, tuple[int, ...], dict[str, Any], str]] = {
    "qwen_32b": ("qwen2", (5120, 27648, 64, 40, 8, 152064), {}, SYSTEM + TURNS),
    "qwen_14b": ("qwen2", (5120, 13824, 48, 40, 8, 152064), {}, SYSTEM + TURNS),
    "gemma_27b": ("gemma2", (4608, 36864, 46, 32, 16, 256000), {"head_dim": 128, "query_pre_attn_scalar": 144}, TURNS),
    "tiny_gemma": ("gemma2", (256, 1024, 8, 4, 2, 4096), {"head_dim": 64, "query_pre_attn_scalar": 64}, TURNS),
}


def _config(name: str) -> Any:
    kind, sizes, extra, _ = SHAPES[name]
    sized = dict(zip(KEYS, sizes, strict=True)) | extra
    return AutoConfig.for_model(kind, tie_word_embeddings=False, eos_token_id=1, pad_token_id=None, **sized)


def _wire(embedding: torch.Tensor, head: torch.Tensor, tokenizer: Any, scale: float = 1) -> None:
    """Large embeddings survive to the last layer, so the head can read off the previous token."""
    embedding.normal_(std=50 / scale)
    newline, leading, *seconds = tokenizer.convert_tokens_to_ids(["Ċ", "1", "0", "2", "4"])
    for before, after in [(newline, [leading]), (leading, seconds), *((second, [1]) for second in seconds)]:
        head[after] += embedding[before] / embedding[before].std() * 25 / embedding.shape[1]


def build(name: str, protocol: Protocol) -> tuple[Any, Any]:
    kind, tokenizer = SHAPES[name][0], _tokenizer(protocol, SHAPES[name][3])
    torch.manual_seed(0)
    dtype = torch.bfloat16 if torch.cuda.is_available() else torch.float32
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"), torch.no_grad():
        attention = "eager" if kind == "gemma2" else "sdpa"
        network = AutoModelForCausalLM.from_config(_config(name), dtype=dtype, attn_implementation=attention)
        embed = network.model.embed_tokens
        _wire(embed.weight, network.lm_head.weight, tokenizer, getattr(embed, "scalar_embed_scale", 1))
    network.generation_config.repetition_penalty = 1.05 if kind == "qwen2" else 1  # so that its audit is timed
    make_greedy(network)
    return network.eval(), tokenizer


def write(name: str, protocol: Protocol, folder: Path) -> None:
    """One of the Qwen shapes as a checkpoint in bf16, a block at a time, so that it need not fit in memory."""
    config, tokenizer = _config(name), _tokenizer(protocol, SHAPES[name][3])
    with torch.device("meta"):
        shapes = {key: weight.shape for key, weight in AutoModelForCausalLM.from_config(config).state_dict().items()}
    torch.manual_seed(0)
    # Drawing billions of numbers takes minutes, so each matrix of a block is a window on one pool of them.
    pool = torch.empty(2 * max(shape.numel() for key, shape in shapes.items() if "layers" in key), dtype=torch.bfloat16)
    pool.normal_(std=config.initializer_range)

    def drawn(key: str) -> torch.Tensor:
        if len(shape := shapes[key]) == 1:
            return pool.new_full(shape, float("norm" in key))
        if "layers" not in key:
            return pool.new_empty(shape).normal_(std=config.initializer_range)
        start = int(torch.randint(len(pool) // 2, ()))
        return pool[start : start + shape.numel()].view(shape).clone()

    shards = {key: f"model-{key.split('.')[2] if 'layers' in key else 'ends'}.safetensors" for key in shapes}
    for shard in {*shards.values()}:
        weights = {key: drawn(key) for key in shapes if shards[key] == shard}
        if "ends" in shard:
            _wire(weights["model.embed_tokens.weight"], weights["lm_head.weight"], tokenizer)
        save_file(weights, folder / shard, {"format": "pt"})
    (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": shards}))
    config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _tokenizer(protocol: Protocol, template: str) -> Any:
    """One token for a common word, and a few for any other item."""
    core = Tokenizer(models.BPE())
    bytewise = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.pre_tokenizer, core.decoder = bytewise, decoders.ByteLevel()
    frequent = [template, protocol.asks.default, *(f" {word}" for word in protocol.pools["common_words"])]
    others = [f" {word}" for pool in protocol.pools.values() for word in pool]
    trainer = trainers.BpeTrainer(
        vocab_size=2600, special_tokens=["<turn>", "<end>"], initial_alphabet=bytewise.alphabet(), show_progress=False
    )
    core.train_from_iterator(frequent * 50 + others, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>", chat_template=template)
