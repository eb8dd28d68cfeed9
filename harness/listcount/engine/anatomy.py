"""Where a network keeps its parts: its blocks, what each adds to the residual, and its final norm.

They are found by watching one forward pass, so no architecture is named here. check.py then tries them on numbers.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn

from listcount.architectures import LOOPED, NO_MLP, NO_STACK, NO_SUM
from listcount.engine.dataflow import Dataflow

# In the name or class of a module that writes to the residual. Any other mixes tokens, as attention does.
MLP = re.compile(r"mlp|feed_?forward|ffn|\bff\b|moe|expert|\bfc2|^output\b", re.IGNORECASE)
BLOCK_INPUT = "the block's input"


class Opaque(Exception):
    """Why some part of a network cannot be found, or is not what it seems."""


@dataclass(frozen=True)
class Write:
    """A module whose output, times a factor, is a term of its block's output."""

    module: nn.Module
    # "other" is what follows the MLP, such as Gemma 4's per-layer embedding.
    kind: Literal["attention", "mlp", "other"]
    factor: float

    @property
    def is_norm(self) -> bool:
        return is_norm(self.module)


@dataclass
class Block:
    """Its output is `carry` times its input, plus its writes."""

    module: nn.Module
    writes: list[Write] = field(default_factory=list)  # in the order in which they are computed
    carry: float = 1.0
    returns: int = 0  # the length of the tuple that starts with its output, if it is in one

    @property
    def mlps(self) -> list[Write]:
        """Several, where shared experts stand beside the routed ones; none in some blocks of a hybrid."""
        return [write for write in self.writes if write.kind == "mlp"]


@dataclass
class Anatomy:
    network: Any
    token: int  # any ordinary one
    blocks: list[Block] = field(default_factory=list)
    norm: nn.Module | None = None  # the first after the last block
    # A block's output is [row, token, *shape], but for the `axis` dimensions of `shape` that come first.
    axis: int = 0
    shape: tuple[int, ...] = ()
    no_writes: str | None = None  # why its writes cannot be read or edited
    slot_bytes: int = 0  # of one token's keys and values, on the packed path

    @property
    def post_norm(self) -> bool:
        return any(write.is_norm for block in self.blocks for write in block.mlps)


def is_norm(module: nn.Module) -> bool:
    return "norm" in type(module).__name__.lower()


def unembedding(network: Any) -> Any:
    """The module that makes the logits, if one does. A checkpoint's own code need not say which."""
    if head := network.get_output_embeddings():
        return head
    size = network.config.get_text_config().vocab_size
    return next((module for module in network.modules() if getattr(module, "out_features", 0) == size), None)


def first_of(output: Any) -> Any:
    return output[0] if isinstance(output, tuple | list) and output else output


@torch.inference_mode()
def find_anatomy(network: Any, rows: Tensor) -> Anatomy:
    """The blocks are the largest list of modules that text passes through."""
    lists = [module for module in network.modules() if isinstance(module, nn.ModuleList | nn.Sequential)]
    lists.sort(key=lambda modules: -sum(weight.numel() for weight in modules.parameters()))
    for stack in lists[:3]:  # the encoders of images and sound may be larger
        if (anatomy := _watch(network, stack, rows)).blocks:
            if not anatomy.no_writes and not any(block.mlps for block in anatomy.blocks):
                anatomy.no_writes = NO_MLP
            return anatomy
    raise Opaque(NO_STACK)


def _watch(network: Any, stack: Iterable[nn.Module], rows: Tensor) -> Anatomy:
    watcher = _Watcher(Anatomy(network, int(rows[0, -1])), (len(rows), rows.shape[1]))
    with ExitStack() as hooks, watcher.flow:
        inner = {module: name for block in stack for name, module in block.named_modules() if name}
        for module in network.modules():
            if module in inner:
                hooks.enter_context(module.register_forward_hook(partial(watcher.leave_part, inner[module])))
            elif is_norm(module):
                hooks.enter_context(module.register_forward_hook(watcher.leave_norm))
        for block in dict.fromkeys(stack):
            hooks.enter_context(block.register_forward_pre_hook(watcher.enter_block, with_kwargs=True))
            hooks.enter_context(block.register_forward_hook(watcher.leave_block))
        network(input_ids=rows, use_cache=False)
    return watcher.anatomy


class _Watcher:
    """The hooks that fill in an Anatomy."""

    def __init__(self, anatomy: Anatomy, size: tuple[int, int]) -> None:
        self.anatomy, self.size, self.flow = anatomy, size, Dataflow()
        self.parts: list[tuple[nn.Module, str]] = []  # those of this block that have run

    def enter_block(self, module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        hidden = args[0] if args else kwargs.get("hidden_states")
        if not isinstance(hidden, Tensor):
            raise Opaque(NO_STACK)
        self.flow.name(hidden, BLOCK_INPUT)
        self.parts.clear()

    def leave_part(self, name: str, module: nn.Module, args: tuple[Any, ...], output: Any) -> None:
        """Of nested modules the outermost names the write, unless it has added the residual itself."""
        hidden = first_of(output)
        name = f"{name} {_role(module)}"
        if is_norm(module) and args and isinstance(args[0], Tensor):  # a post-norm writes for what it is given
            given = self.flow.sum_of(args[0])
            name = " ".join(
                [name, *(known for part, known in self.parts if part in given and BLOCK_INPUT not in given)]
            )
        self.parts.append((module, name))
        passed_on = isinstance(module, nn.Dropout | nn.Identity)
        if isinstance(hidden, Tensor) and not passed_on and BLOCK_INPUT not in self.flow.sum_of(hidden):
            self.flow.name(hidden, module)

    def leave_block(self, module: nn.Module, args: tuple[Any, ...], output: Any) -> None:
        anatomy, hidden = self.anatomy, first_of(output)
        shape = tuple(getattr(hidden, "shape", ()))
        axes = [axis for axis in range(len(shape) - 2) if shape[axis : axis + 2] == self.size]
        if not axes:
            raise Opaque(NO_STACK)
        anatomy.axis, anatomy.shape, anatomy.norm = axes[0], shape[: axes[0]] + shape[axes[0] + 2 :], None
        terms = dict(self.flow.sum_of(hidden))
        block = Block(module, carry=terms.pop(BLOCK_INPUT, 0), returns=0 if hidden is output else len(output))
        block.writes = list(self._writes(terms))
        # A term that is no module's output, or that of one which ran twice, has no place for a hook.
        if not block.carry or len(anatomy.shape) > 1 or len(block.writes) != len(terms) or not terms:
            anatomy.no_writes = anatomy.no_writes or NO_SUM
        others = [earlier for earlier in anatomy.blocks if earlier.module is not module]
        if len(others) < len(anatomy.blocks):  # its residual is that of its last run
            anatomy.no_writes = LOOPED
        anatomy.blocks = [*others, block]

    def _writes(self, terms: dict[Any, float]) -> Iterator[Write]:
        parts = [(module, name) for module, name in self.parts if terms.get(module)]
        mlps = [bool(MLP.search(name)) for _, name in parts]
        for at, (module, _) in enumerate(parts):
            follows = any(mlps[:at]) and not all(mlps[:at]) and not any(mlps[at:])
            yield Write(module, "mlp" if mlps[at] else "other" if follows else "attention", terms[module])

    def leave_norm(self, module: nn.Module, args: tuple[Any, ...], output: Any) -> None:
        self.anatomy.norm = self.anatomy.norm or module


def _role(module: nn.Module) -> str:
    """The last word of its class's name: "Qwen3MoeAttention" is no mixture of experts."""
    found = re.search(r"(MLP|Mo[Ee]|FeedForward)(Block)?$", type(module).__name__)
    return found[0] if found else ""
