"""A tiny random model of any architecture: its default config, with every size that it has made small."""

import tiny
import torch
from transformers import CONFIG_MAPPING, AutoModelForCausalLM, AutoModelForImageTextToText

from listcount.engine.load import make_greedy

SIZES = {
    64: "hidden_size n_embd d_model embedding_size word_embed_proj_dim lru_width attention_hidden_size",
    96: "intermediate_size intermediate_size_mlp ffn_dim decoder_ffn_dim ffn_hidden_size dense_intermediate_size dff",
    32: "moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size expert_ffn_hidden_size "
    "moe_shared_expert_intermediate_size q_lora_rank kv_lora_rank",
    16: "head_dim v_head_dim linear_key_head_dim linear_value_head_dim kv_channels mamba_d_head mamba_head_dim "
    "hidden_size_per_layer_input mamba_chunk_size chunk_size",
    8: "qk_rope_head_dim qk_nope_head_dim rotary_dim state_size mamba_d_state ssm_state_size mamba_n_heads "
    "mamba_num_heads",
    4: "num_attention_heads n_head n_heads num_heads decoder_attention_heads attention_heads linear_num_value_heads "
    "num_experts num_local_experts n_routed_experts moe_num_experts "
    "num_hidden_layers n_layer n_layers num_layers decoder_layers",
    2: "num_key_value_heads linear_num_key_heads num_experts_per_tok moe_k moe_topk",
    1: "n_group topk_group n_groups first_k_dense_replace num_dense_layers",
    tiny.WINDOW: "sliding_window attention_chunk_size window_size attention_window_size",
    408: "vocab_size vocab_size_per_layer_input",
}
SMALL = {name: size for size, names in SIZES.items() for name in names.split()}
# Settings that are off by default, and that real checkpoints turn on.
FEATURES = {
    "is_decoder": True,
    "use_sliding_window": True,
    "max_window_layers": 2,
    "residual_multiplier": 0.5,
    "embedding_multiplier": 3.0,
    "logits_scaling": 2.0,
    "logit_scale": 0.5,
    "initializer_range": 0.2,
    "init_std": 0.2,
    "tie_word_embeddings": False,
}
IDS = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
MIXED = {"layer_types": ["sliding_attention", "full_attention"] * 2}
LATENT = {"num_key_value_heads": 4, "head_dim": 8}
VISION = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
SHARED = {"layers_block_type": ["mamba", "hybrid"] * 2, "attention_hidden_size": 128, "attention_head_dim": 32}
OWN = {
    "gemma2": {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 9.0},
    "gemma3_text": MIXED,
    "gemma4_text": MIXED | {"global_head_dim": 32, "num_kv_shared_layers": 2},
    "granitemoeshared": {"shared_intermediate_size": 32},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 2},
    "bamba": {"attn_layer_indices": [1, 3]},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "granitemoehybrid": {"layer_types": ["mamba", "attention"] * 2},
    "falcon_h1": {"mamba_d_ssm": 128},
    "mamba2": {"num_heads": 8},
    "gemma3n_text": MIXED | {"num_kv_shared_layers": 2, "activation_sparsity_pattern": [0.0] * 4},
    "gpt_neo": {"attention_types": [[["global", "local"], 2]]},
    "dots1": {"n_shared_experts": 1},
    "kimi_linear": {"num_experts_per_token": 2},
    "zamba": SHARED,
    "zamba2": SHARED | {"n_mamba_heads": 8, "num_key_value_heads": 4},
    "zaya": {"num_experts_per_tok": 1},
}


def config(kind, **overrides):
    usual = CONFIG_MAPPING[kind]()
    if "text_config" in usual.sub_configs:
        text = config(usual.text_config.model_type, **overrides)
        vision = {"vision_config": VISION} if "vision_config" in usual.sub_configs else {}
        return CONFIG_MAPPING[kind](text_config=text.to_dict(), tie_word_embeddings=False, **vision)
    known = usual.to_dict()
    chosen = {name: value for name, value in (SMALL | FEATURES).items() if name in known}
    chosen |= LATENT if known.get("kv_lora_rank") else {}
    return CONFIG_MAPPING[kind](**chosen | IDS | OWN.get(kind, {}) | overrides)


@torch.no_grad()
def network(kind, seed=0, **overrides):
    """Every weight is moved off its first value, as by training, so that no gain, bias or sink can be overlooked."""
    torch.manual_seed(seed)
    made = config(kind, **overrides)
    loader = AutoModelForImageTextToText if "text_config" in made.sub_configs else AutoModelForCausalLM
    built = loader.from_config(made, attn_implementation="eager")
    for name, weight in built.state_dict().items():
        if weight.is_floating_point() and not name.endswith(("decay", "slope_rate")):  # MiniMax's causal mask
            weight += torch.randn_like(weight) / 10
    make_greedy(built)
    return built.eval()
