"""Running a model that does not fit: each block's matrices are read from disk as it is reached, and then let go.

The network looks whole to everything else. A matrix that is not in memory is one NaN, spread to its shape.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial, wraps
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from accelerate.hooks import remove_hook_from_module
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from listcount.backends.machine import check_room_to_stream
from listcount.engine import compat
from listcount.engine.anatomy import unembedding


def is_matrix(module: nn.Module, name: str, weight: Tensor) -> bool:
    """These are nearly all of a model's bytes, and a new model draws them at random."""
    linear = isinstance(module, nn.Linear | nn.Embedding | Conv1D) and name == "weight"
    experts = "Experts" in type(module).__name__ and "bias" not in name
    return weight.ndim > 1 and (linear or experts)


@dataclass(eq=False)
class Matrix:
    weight: nn.Parameter
    source: Callable[[], Tensor]
    rounded: Callable[[Tensor], Tensor] | None = None  # to nf4
    kept: bool = False  # whether it stays in memory

    def read(self) -> Tensor:
        values = self.source().to(self.weight.device)
        if self.rounded:
            return self.rounded(values)
        if values.is_cpu:
            values.view(-1)[::1024].sum()  # a mapped file is read only where it is touched
        return values

    def release(self) -> None:
        self.weight.data = self.weight.new_full((), torch.nan).expand(self.weight.shape)

    def redraw(self, spread: float) -> None:
        """From now on it is what `normal_` would give at this point, as it is for a model that is in memory."""
        like, device = self.weight, self.weight.device
        state = torch.cuda.get_rng_state(device) if like.is_cuda else torch.get_rng_state()

        def draw(generator: torch.Generator | None) -> Tensor:
            return torch.empty(like.shape, dtype=like.dtype, device=device).normal_(std=spread, generator=generator)

        draw(None)  # moves the shared generator on
        self.source = lambda: draw(torch.Generator(device).set_state(state))
        if self.kept:
            self.weight.data = self.read()


class Stream:
    """Takes over a network that accelerate has left wholly on disk. `resaved` has what transformers had to convert."""

    def __init__(self, network: Any, device: torch.device, room: int, nf4: bool, resaved: Path) -> None:
        self.matrices = _take_over(network, device, nf4, resaved)
        self.units = {module: own for module in _units(network) if (own := self._matrices_of(module))}
        sizes = [sum(matrix.weight.nbytes for matrix in own) for own in self.units.values()]
        in_flight = max(map(sum, pairwise([0, *sizes])))
        check_room_to_stream(in_flight, room)
        self.spare = room - in_flight  # for the cache and a pass, which get at least half of the room if they can
        for module, size in zip(list(self.units), sizes, strict=True):
            if self.spare - size >= room // 2:
                self.spare -= size
                for matrix in self.units.pop(module):
                    matrix.weight.data, matrix.kept = matrix.read(), True
        self.following = dict(pairwise(self.units))
        self.reader, self.lane = ThreadPoolExecutor(1), torch.cuda.Stream(device) if device.type == "cuda" else None
        self.ahead: dict[nn.Module, Future[dict[Matrix, Tensor]]] = {}
        for module in self.units:
            module.forward = self._fed(module, module.forward)

    def _matrices_of(self, module: nn.Module) -> list[Matrix]:
        return [self.matrices[weight] for weight in module.parameters() if weight in self.matrices]

    def _fed(self, module: nn.Module, forward: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(forward)
        def fed(*arguments: Any, **options: Any) -> Any:
            with self.holding(module):
                return forward(*arguments, **options)

        return fed

    @contextmanager
    def holding(self, module: nn.Module) -> Iterator[None]:
        """A module's matrices are in memory, and those of the next are being read."""
        if module not in self.units:
            yield
            return
        if module not in self.ahead:
            self._read_ahead(module)
        held = self.ahead.pop(module).result()
        if following := self.following.get(module):
            self._read_ahead(following)
        try:
            for matrix, values in held.items():
                matrix.weight.data = values
            yield
        finally:
            if self.lane:  # the reader may reuse their memory at once
                torch.cuda.current_stream(self.lane.device).synchronize()
            for matrix in held:
                matrix.release()

    def redraw(self, weight: nn.Parameter, spread: float) -> None:
        self.ahead.clear()
        self.matrices[weight].redraw(spread)

    def _read_ahead(self, module: nn.Module) -> None:
        def read() -> dict[Matrix, Tensor]:
            with torch.cuda.stream(self.lane) if self.lane else nullcontext():  # so that copying overlaps computing
                found = {matrix: matrix.read() for matrix in self.units[module] if not matrix.kept}
            if self.lane:
                self.lane.synchronize()
            return found

        self.ahead = {module: self.reader.submit(read)}


def _take_over(network: Any, device: torch.device, nf4: bool, resaved: Path) -> dict[nn.Parameter, Matrix]:
    """Removes accelerate's hooks, which read one small module at a time and never ahead. Only matrices stay away."""
    places = [
        (path, module, name, weight, partial(compat.offloaded_weights(module).__getitem__, name))
        for path, module in network.named_modules()
        for name, weight in module.named_parameters(recurse=False)
        if weight.is_meta
    ]
    remove_hook_from_module(network, recurse=True)
    del network.hf_device_map
    matrices, new, head = {}, {}, unembedding(network)
    for path, module, name, weight, source in places:
        if weight not in new and not is_matrix(module, name, weight):
            new[weight] = nn.Parameter(source().to(device, copy=True), requires_grad=False)
        elif weight not in new:  # tied weights come twice
            new[weight] = own = nn.Parameter(
                torch.empty((), dtype=weight.dtype, device=device).expand(weight.shape), False
            )
            if (resaved / f"{path}.{name}.safetensors").exists():  # mapped now, it outlasts the folder
                source = partial(torch.as_tensor, source())
            rounded = nf4 and isinstance(module, nn.Linear | Conv1D) and module is not head
            matrices[own] = Matrix(own, source, partial(_in_nf4, isinstance(module, Conv1D)) if rounded else None)
            matrices[own].release()
        setattr(module, name, new[weight])
    network.to(device)
    return matrices


def _units(module: nn.Module) -> Iterator[nn.Module]:
    """What is read at once: each block, and outside the blocks each module with weights of its own."""
    for child in module.children():
        if isinstance(child, nn.ModuleList):
            yield from child
        elif any(is_matrix(child, *named) for named in child.named_parameters(recurse=False)):
            yield child
        else:
            yield from _units(child)


def _in_nf4(transposed: bool, values: Tensor) -> Tensor:
    """The values that bitsandbytes would compute with."""
    from bitsandbytes.functional import dequantize_4bit, quantize_4bit  # it takes seconds

    rows = values.T.contiguous() if transposed else values
    rounded: Tensor = dequantize_4bit(*quantize_4bit(rows, quant_type="nf4"))
    return rounded.T if transposed else rounded
