"""Loading a checkpoint from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    BitsAndBytesConfig,
    GenerationConfig,
    PreTrainedTokenizerFast,
)

from listcount.engine.chat_format import SAMPLE
from listcount.errors import Unavailable, one_line
from listcount.model import Model

# The generation settings that change an argmax, each with the value at which it does nothing.
PENALTIES: dict[str, Any] = {
    "repetition_penalty": 1,
    "no_repeat_ngram_size": 0,
    "min_new_tokens": 0,
    "bad_words_ids": [],
    "suppress_tokens": [],
    "begin_suppress_tokens": [],
    "sequence_bias": [],
}


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, ImportError, SafetensorError) as error:
        raise Unavailable(f"{what}: {one_line(error)}") from None


def load_config(folder: Path, model: Model) -> Any:
    with _explained(f"{model.source} does not load as a causal language model"):
        return AutoConfig.from_pretrained(folder, trust_remote_code=model.trust_remote_code)


def load_tokenizer(folder: Path, model: Model, config: Any) -> Any:
    """One that keeps a prompt whole."""
    advice = "Give its fixture tokenizer= with a checkpoint that shares it"
    # Left unset, this option can depend on a Hub look-up. False keeps the ids of tokenizer.json.
    regex: dict[str, Any] = {"fix_mistral_regex": False} if config.model_type == "mistral" else {}
    with _explained(f"the tokenizer of {model.source} does not load. {advice}. transformers says"):
        tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=model.trust_remote_code, **regex)
        if _loses_words(tokenizer) and (folder / "tokenizer.json").exists():
            # The class that the checkpoint names may have rebuilt it with another way to split words.
            tokenizer = PreTrainedTokenizerFast.from_pretrained(folder, **regex)
    if lost := _loses_words(tokenizer):
        raise Unavailable(f"the tokenizer of {model.source} turns {SAMPLE!r} into {lost}. {advice}.")
    return tokenizer


def _loses_words(tokenizer: Any) -> str | None:
    """What a round trip makes of a prompt, if words are dropped or run together."""
    back = tokenizer.decode(tokenizer.encode(SAMPLE, add_special_tokens=False), clean_up_tokenization_spaces=False)
    return repr(back) if len(back.split()) < len(SAMPLE.split()) else None


def end_tokens(folder: Path, config: Any) -> list[int]:
    """Those that a loaded network would have, found without its weights."""
    own = (folder / "generation_config.json").exists()
    return _listed(
        (GenerationConfig.from_pretrained(folder) if own else GenerationConfig.from_model_config(config)).eos_token_id
    )


def _listed(ids: int | list[int] | None) -> list[int]:
    return [ids] if isinstance(ids, int) else list(ids or [])


def own_quantisation(config: Any) -> str | None:
    """Such as "fp4" or "awq-4bit", for a checkpoint that was saved so."""
    if not (saved := getattr(config, "quantization_config", None)):
        return None
    if saved.get("load_in_4bit") or saved.get("load_in_8bit"):
        return str(saved.get("bnb_4bit_quant_type", "fp4")) if saved.get("load_in_4bit") else "int8"
    return f"{saved.get('quant_method', 'quantised')}" + (f"-{saved['bits']}bit" if "bits" in saved else "")


def load(folder: Path, model: Model, precision: str, tokenizer_folder: Path | None = None) -> tuple[Any, Any]:
    """The network, with any adapter in its folder and set to decode by pure argmax; and its tokenizer."""
    config = load_config(folder, model)
    tokenizer = load_tokenizer(tokenizer_folder or folder, model, config)
    with _explained(f"{model.source} does not load as a causal language model"):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder, output_loading_info=True, **_options(config, model, precision)
        )
    network, report = loaded
    if missing := sorted(report["missing_keys"]):  # transformers would fill these in at random
        raise Unavailable(f"{model.source} lacks {len(missing)} of its weights, such as {missing[0]}.")
    if (folder / "adapter_config.json").exists() and not getattr(network, "peft_config", None):
        raise Unavailable(f"the adapter in {model.source} was not applied. It needs peft: pip install peft.")
    network.own_quantisation = own_quantisation(config)
    make_greedy(network)
    return network.eval(), tokenizer


def make_greedy(network: Any) -> None:
    """Keep only the end tokens: `generate` applies a checkpoint's penalties even without sampling."""
    shipped = network.generation_config.to_dict()
    network.own_settings = {
        key: shipped[key] for key, idle in PENALTIES.items() if shipped.get(key) not in (None, idle)
    }
    ends = _listed(network.generation_config.eos_token_id)
    network.generation_config = GenerationConfig(
        do_sample=False, eos_token_id=ends or None, pad_token_id=ends[0] if ends else None
    )


def _options(config: Any, model: Model, precision: str) -> dict[str, Any]:
    prequantised = own_quantisation(config)  # such weights have one precision, whatever is asked for
    options: dict[str, Any] = {
        "trust_remote_code": model.trust_remote_code,
        "dtype": torch.float32 if precision == "fp32" and not prequantised else torch.bfloat16,
        "device_map": model.device_map or ("auto" if torch.cuda.is_available() else "cpu"),
    }
    if precision == "nf4" and not prequantised:
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=torch.bfloat16
        )
    if getattr(config, "attn_logit_softcapping", None):  # sdpa has no soft cap
        options["attn_implementation"] = "eager"
    return options
