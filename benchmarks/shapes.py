"""Synthetic models for timing: random weights at published shapes, wired to answer as tersely as the real ones.

Their answers mean nothing. Each turn is "1", a second digit and an end token.
"""

from typing import Any

import torch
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
    "gemma_27b": ("gemma2", (4608, 36864, 46, 32, 16, 256000), {"head_dim": 128, "query_pre_attn_scalar": 144}, TURNS),
    "tiny_gemma": ("gemma2", (256, 1024, 8, 4, 2, 4096), {"head_dim": 64, "query_pre_attn_scalar": 64}, TURNS),
}


def build(name: str, protocol: Protocol) -> tuple[Any, Any]:
    kind, sizes, extra, template = SHAPES[name]
    tokenizer = _tokenizer(protocol, template)
    sized = dict(zip(KEYS, sizes, strict=True)) | extra
    config = AutoConfig.for_model(kind, tie_word_embeddings=False, eos_token_id=1, pad_token_id=None, **sized)
    torch.manual_seed(0)
    dtype = torch.bfloat16 if torch.cuda.is_available() else torch.float32
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"), torch.no_grad():
        attention = "eager" if kind == "gemma2" else "sdpa"
        network = AutoModelForCausalLM.from_config(config, dtype=dtype, attn_implementation=attention)
        # Large embeddings survive to the last layer, so the head can read off the previous token.
        embed, head = network.model.embed_tokens, network.lm_head.weight
        embed.weight.normal_(std=50 / getattr(embed, "scalar_embed_scale", 1))
        newline, leading, *seconds = tokenizer.convert_tokens_to_ids(["Ċ", "1", "0", "2", "4"])
        for before, after in [(newline, [leading]), (leading, seconds), *((second, [1]) for second in seconds)]:
            head[after] += embed.weight[before] / embed.weight[before].std() * 25 / config.hidden_size
    network.generation_config.repetition_penalty = 1.05 if kind == "qwen2" else 1  # so that its audit is timed
    make_greedy(network)
    return network.eval(), tokenizer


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
