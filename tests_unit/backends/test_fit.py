"""What is said to fit: against transformers' own placement of empty models, and under cgroup limits."""

from functools import cache
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, BitsAndBytesConfig
from transformers.integrations import accelerate as placement
from transformers.quantizers import AutoHfQuantizer

from listcount.backends.machine import GB, Machine, free_ram, memory_needed
from listcount.errors import Unavailable
from listcount.execution.executors import RESERVE

SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "vocab_size")
SHAPES = {
    "llama_8b": ("llama", 4096, 14336, 32, 32, 128256),
    "qwen_14b": ("qwen2", 5120, 13824, 48, 40, 152064),
    "mistral_24b": ("mistral", 5120, 32768, 40, 32, 131072),
    "gemma_27b": ("gemma2", 4608, 36864, 46, 32, 256000),
    "olmo_32b": ("olmo2", 5120, 27648, 64, 40, 100352),
    "qwen_32b": ("qwen2", 5120, 27648, 64, 40, 152064),
    "llama_70b": ("llama", 8192, 28672, 80, 64, 128256),
    "qwen_72b": ("qwen2", 8192, 29568, 80, 64, 152064),
}


@cache
def empty(name):
    """The count of parameters, the model as it is just before its weights are read in nf4, and its quantiser."""
    kind, *sizes = SHAPES[name]
    heads = {"num_key_value_heads": 16 if kind == "gemma2" else 8, "head_dim": 128}
    config = AutoConfig.for_model(kind, **dict(zip(SIZES, sizes, strict=True)), **heads)
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    parameters = network.num_parameters()
    quantiser = AutoHfQuantizer.from_config(BitsAndBytesConfig(load_in_4bit=True), pre_quantized=False)
    quantiser.preprocess_model(network, device_map="auto", dtype=torch.bfloat16)
    return parameters, network, quantiser


def loads(name, gpus):
    parameters, network, quantiser = empty(name)
    if memory_needed(parameters, "nf4") + RESERVE <= max(gpus):  # it is shown only that gpu
        gpus = [max(gpus)]
    with pytest.MonkeyPatch.context() as patch:
        free = dict(enumerate(map(int, gpus))) | {"cpu": 10**12}
        patch.setattr(placement, "accelerate_max_memory", lambda given: dict(given or free))
        patch.setattr(quantiser, "validate_environment", lambda **options: None)
        return not {"cpu", "disk"} & {*placement._get_device_map(network, "auto", None, quantiser).values()}


def fits(name, gpus):
    try:
        Machine(10**12, gpus).check_fit(empty(name)[0], "nf4")
    except Unavailable:
        return False
    return True


@pytest.mark.parametrize("shares", [(1,), (1, 1), (3, 1), (1, 3), (1, 1, 1, 1)], ids=str)
@pytest.mark.parametrize("name", SHAPES)
def test_the_least_memory_that_is_said_to_fit_loads(name, shares):
    machines = ([tenths * GB / 10 * share / sum(shares) for share in shares] for tenths in range(1, 1000))
    least = next(gpus for gpus in machines if fits(name, gpus))
    assert loads(name, least)
    assert not loads(name, [gpu * (0.92 if len(shares) == 1 else 0.75) for gpu in least])


@pytest.mark.parametrize(
    ("name", "free", "expected"), [("llama_70b", 47, False), ("mistral_24b", 16, False), ("qwen_32b", 23.5, True)]
)
def test_common_cards(name, free, expected):
    assert loads(name, [free * GB]) is expected
    assert fits(name, [free * GB]) is expected


@pytest.mark.parametrize(
    ("own", "files", "free"),
    [
        ("0::/slurm/job/step", {"slurm/job/memory.max": 8000, "slurm/job/step/memory.max": "max"}, 7000),
        ("0::/job/step", {"job/memory.max": 8000, "job/step/memory.max": 6000, "other/memory.max": 1}, 5000),
        ("0::/job", {"job/memory.max": 8000, "job/memory.stat": "anon 3000\nfile 5000"}, 5000),
        ("0::/job", {"job/memory.max": 500}, 0),
        ("0::/", {"memory.max": 8000}, 7000),
        ("5:cpu:/other\n4:memory:/job/step\n0::/", {"memory/job/memory.limit_in_bytes": 8000}, 7000),
        ("4:memory:/docker/id", {"memory/memory.limit_in_bytes": 8000, "memory/memory.stat": "total_rss 2000"}, 6000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, 50_000),
        (None, {}, 50_000),
    ],
)
def test_free_ram_is_within_every_cgroup_limit(own, files, free, tmp_path, monkeypatch):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | ({"proc/self/cgroup": own} if own else {})
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(
        "listcount.backends.machine.Path", lambda name: tmp_path / name[1:] if name.startswith("/") else Path(name)
    )
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=50_000))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: SimpleNamespace(rss=1000))
    assert free_ram() == free
