"""Loading a checkpoint from a folder."""

import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from huggingface_hub.constants import HF_ASSETS_CACHE
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
    BitsAndBytesConfig,
    GenerationConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)

from listcount.architectures import saved_quantisation
from listcount.engine.chat_format import SAMPLE
from listcount.engine.gpus import free_on_gpus
from listcount.engine.memory import Room, out_of_memory
from listcount.engine.runner import DTYPES
from listcount.engine.stream import Stream
from listcount.errors import Unavailable, one_line
from listcount.model import Model
from listcount.store.files import digest

ALL = Room()
MISTRAL = ("mistral", "ministral")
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
    except (OSError, ValueError, TypeError, ImportError, RuntimeError, SafetensorError) as error:
        if out_of_memory(error):
            raise
        raise Unavailable(f"{what}: {one_line(error)}") from None


def load_config(folder: Path, model: Model) -> Any:
    with _explained(f"{model.source} does not load as a causal language model"):
        return AutoConfig.from_pretrained(folder, trust_remote_code=model.trust_remote_code)


def load_tokenizer(folder: Path, model: Model, config: Any) -> Any:
    """One that keeps a prompt whole."""
    advice = "Give its fixture tokenizer= with a checkpoint that shares it"
    # Left unset, this option can depend on a Hub look-up. False keeps the ids of tokenizer.json.
    regex: dict[str, Any] = (
        {"fix_mistral_regex": False} if config.get_text_config().model_type.startswith(MISTRAL) else {}
    )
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
    if not (saved := saved_quantisation(config.to_dict())):
        return None
    if saved.get("load_in_4bit") or saved.get("load_in_8bit"):
        return str(saved.get("bnb_4bit_quant_type", "fp4")) if saved.get("load_in_4bit") else "int8"
    return f"{saved.get('quant_method', 'quantised')}" + (f"-{saved['bits']}bit" if "bits" in saved else "")


def load(
    folder: Path,
    model: Model,
    precision: str,
    tokenizer_folder: Path | None = None,
    adapter: Path | None = None,
    room: Room = ALL,
) -> tuple[Any, Any]:
    """The network, with any adapter and set to decode by pure argmax; and its tokenizer."""
    config = load_config(folder, model)
    tokenizer = load_tokenizer(tokenizer_folder or folder, model, config)
    if getattr(config, "is_encoder_decoder", False):  # transformers would load its decoder, with nothing to attend to
        raise Unavailable(f"{model.source} is an encoder-decoder, and not a causal language model.")
    wrapped = type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING and type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
    loader: Any = AutoModelForImageTextToText if wrapped else AutoModelForCausalLM
    options = _options(config, model, precision, room)
    if room.streamed and (folder / "adapter_config.json").exists():  # transformers cannot adapt what is on disk
        adapter, folder = folder, _without_adapter(folder.absolute())
    with _scratch(room) as resaved:
        with _explained(f"{model.source} does not load as a causal language model"):
            network, report = loader.from_pretrained(
                folder, output_loading_info=True, offload_folder=resaved, **options
            )
        if missing := sorted(report["missing_keys"]):  # transformers would fill these in at random
            raise Unavailable(f"{model.source} lacks {len(missing)} of its weights, such as {missing[0]}.")
        _drop_other_senses(network)
        if resaved:
            gpus = free_on_gpus()
            device = torch.device("cuda", gpus.index(max(gpus))) if gpus else torch.device("cpu")
            network.stream = Stream(network, device, int(room.bytes), precision == "nf4", Path(resaved))
    if (folder / "adapter_config.json").exists() and not getattr(network, "peft_config", None):
        raise Unavailable(f"the adapter in {model.source} was not applied. It needs peft: pip install peft.")
    if adapter:
        _adapt(network, adapter, model)
    network.own_quantisation, network.room = own_quantisation(config), room.bytes
    make_greedy(network)
    return network.eval(), tokenizer


def _scratch(room: Room) -> AbstractContextManager[str | None]:
    """For the weights that transformers must convert to stream them, such as experts. /tmp may be in memory."""
    if not room.streamed:
        return nullcontext()
    Path(HF_ASSETS_CACHE).mkdir(parents=True, exist_ok=True)
    return TemporaryDirectory(dir=HF_ASSETS_CACHE, ignore_cleanup_errors=True)


def _without_adapter(folder: Path) -> Path:
    """A folder of links to its other files."""
    links = Path(HF_ASSETS_CACHE, "listcount", f"base-{digest(bytes(folder))}")
    links.mkdir(parents=True, exist_ok=True)
    for file in folder.iterdir():
        if not file.name.startswith("adapter_"):
            with suppress(FileExistsError):
                (links / file.name).symlink_to(file)
    return links


def _adapt(network: Any, adapter: Path, model: Model) -> None:
    """transformers only warns of weights that it cannot place, and the adapter would then do nothing."""
    misfit = f"the adapter {model.adapter or model.source} does not fit its base model"
    with _explained(misfit):
        report = network.load_adapter(str(adapter))
    if stray := sorted({*report.missing_keys, *report.unexpected_keys}):
        raise Unavailable(f"{misfit}: {len(stray)} weights are missing or have no place, such as {stray[0]}.")


def _drop_other_senses(network: Any) -> None:
    """Frees the vision and audio encoders of a multimodal model, which text never reaches."""
    for name, module in list(network.named_modules()):
        if isinstance(module, PreTrainedModel) and re.search(r"(^|\.)(vision_|audio_|visual)[^.]*$", name):
            parent, _, child = name.rpartition(".")
            with suppress(AttributeError):  # it went with its parent
                setattr(network.get_submodule(parent), child, None)


def make_greedy(network: Any) -> None:
    """Keep only the end tokens: `generate` applies a checkpoint's penalties even without sampling."""
    shipped = network.generation_config.to_dict()
    if getattr(text := network.config.get_text_config(), "output_router_logits", False):  # left on by training
        text.output_router_logits = False
    network.own_settings = {
        key: shipped[key] for key, idle in PENALTIES.items() if shipped.get(key) not in (None, idle)
    }
    ends = _listed(network.generation_config.eos_token_id)
    network.generation_config = GenerationConfig(
        do_sample=False, eos_token_id=ends or None, pad_token_id=ends[0] if ends else None
    )


def _options(config: Any, model: Model, precision: str, room: Room) -> dict[str, Any]:
    prequantised = own_quantisation(config)  # such weights have one precision, whatever is asked for
    options: dict[str, Any] = {
        "trust_remote_code": model.trust_remote_code,
        "dtype": DTYPES["bf16" if prequantised and precision == "fp32" else precision],
        "device_map": model.device_map or ("auto" if torch.cuda.is_available() else "cpu"),
    }
    if room.streamed:
        options["device_map"] = {"": "disk", "no module": "cpu"}  # accelerate wants a device besides the disk
    elif math.isfinite(room.bytes) and options["device_map"] == "auto":
        gpus = free_on_gpus()
        options["max_memory"] = {at: int(min(free, room.bytes / len(gpus))) for at, free in enumerate(gpus)}
    if precision == "nf4" and not prequantised and not room.streamed:
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=torch.bfloat16
        )
    if getattr(config.get_text_config(), "attn_logit_softcapping", None):  # sdpa has no soft cap
        options["attn_implementation"] = "eager"
    return options
