"""Following tensors through a forward pass, to learn which of them are sums of which.

It reads the operations and not the values, so it is as sure of a faint write in bf16 as of a large one.
"""

from collections.abc import Callable, Hashable
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakTensorKeyDictionary

Sum = dict[Hashable, float]  # each term, with its factor
# Operations that move no value to another token or dimension. Dropout is off.
UNCHANGING = {"to", "type", "type_as", "float", "contiguous", "clone", "dropout", "view", "view_as", "reshape"}


class Dataflow(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.sums: Any = WeakTensorKeyDictionary()

    def name(self, tensor: Tensor, term: Hashable) -> None:
        self.sums[tensor] = {term: 1.0}

    def sum_of(self, tensor: Tensor) -> Sum:
        """A tensor that is no sum of others is a term of its own, with no name."""
        found: Sum = self.sums.setdefault(tensor, {object(): 1.0})
        return found

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, Tensor) and result.ndim > 1:
            if found := self._follow(func.__name__.strip("_"), args, result, kwargs or {}):
                self.sums[result] = found
            else:  # it may have been changed in place
                self.sums.pop(result, None)
        return result

    def _follow(self, operation: str, args: tuple[Any, ...], result: Tensor, options: dict[str, Any]) -> Sum | None:
        whole = [self.sum_of(arg) for arg in args[:2] if isinstance(arg, Tensor) and arg.numel() == result.numel()]
        if not whole:
            return None
        if operation in UNCHANGING:
            return whole[0] if args[0].shape[-1:] == result.shape[-1:] else None
        if operation in ("add", "iadd", "radd") and len(whole) == 2:
            first, second, factor = *whole, options.get("alpha", 1)
            return {term: first.get(term, 0) + factor * second.get(term, 0) for term in first | second}
        numbers = [float(arg) for arg in args if _is_number(arg)]
        if operation in ("mul", "imul", "rmul") and numbers:
            return {term: factor * numbers[0] for term, factor in whole[0].items()}
        if operation in ("div", "truediv", "itruediv") and _is_number(args[1]) and numbers[0]:
            return {term: factor / numbers[0] for term, factor in whole[0].items()}
        return None


def _is_number(arg: object) -> bool:
    return isinstance(arg, int | float) or (isinstance(arg, Tensor) and arg.numel() == 1)
