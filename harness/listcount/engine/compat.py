"""Every use of a private part of torch, transformers or accelerate, each checked before it is relied on."""

import datetime
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from transformers.utils import chat_template_utils

from listcount.errors import Broken


def _require(owner: object, name: str, library: str) -> None:
    if not hasattr(owner, name):
        raise Broken(
            f"{library} {version(library)} has no {name}, which listcount needs. Install an earlier {library}."
        )


@contextmanager
def attention_named(network: Any, name: str) -> Iterator[None]:
    """Switches the attention function. The public setter checks every submodule, which is too slow for each pass."""
    _require(network.config, "_attn_implementation", "transformers")
    usual, network.config._attn_implementation = network.config._attn_implementation, name
    try:
        yield
    finally:
        network.config._attn_implementation = usual


@contextmanager
def today_is(date: datetime.date) -> Iterator[None]:
    """Some chat templates insert today's date, and transformers has no argument to set it."""
    _require(chat_template_utils, "datetime", "transformers")
    with mock.patch.object(chat_template_utils, "datetime") as clock:
        clock.now.return_value = datetime.datetime.combine(date, datetime.time())
        yield


def offloaded_weights(module: Any) -> Mapping[str, Tensor]:
    """What accelerate fetches when the module runs. Each look-up reads one from its file."""
    _require(getattr(module, "_hf_hook", None), "weights_map", "accelerate")
    weights: Mapping[str, Tensor] = module._hf_hook.weights_map
    return weights


def replace_offloaded_weights(module: Any, weights: dict[str, Tensor]) -> None:
    """Changes what accelerate fetches when the module runs."""
    _require(getattr(module, "_hf_hook", None), "weights_map", "accelerate")
    module._hf_hook.weights_map = weights


def has_onednn() -> bool:
    return bool(torch.backends.mkldnn.is_available()) and hasattr(torch.ops.mkldnn, "_linear_pointwise")


class OneDnnProducts(TorchFunctionMode):
    """Sends fp32 linear layers to oneDNN. Torch's default, MKL, runs at half that speed on AMD cores."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is torch.nn.functional.linear and len(args) == 3 and args[0].is_cpu and args[0].numel():
            return torch.ops.mkldnn._linear_pointwise(*args, "none", [], "")
        return func(*args, **(kwargs or {}))
