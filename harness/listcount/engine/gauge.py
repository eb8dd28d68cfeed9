"""Prints how fast this machine multiplies, as JSON: operations a second, and bytes of weights read a second."""

import sys
import time

import torch

from listcount.engine.runner import DTYPES, fast_products

SECONDS = 0.7  # for each measurement


def seconds_for(rows: int, weight: torch.Tensor) -> float:
    """The best of several products with this many rows."""
    tokens, times = weight.new_ones(rows, weight.shape[1]), [0.0]
    with fast_products(weight.device, weight.dtype):
        while len(times) < 3 or sum(times) < SECONDS:
            start = time.perf_counter()
            torch.nn.functional.linear(tokens, weight, None)[0, 0].item()
            times.append(time.perf_counter() - start)
    return min(times[1:])


if __name__ == "__main__":
    gpu = torch.cuda.is_available()
    large = torch.full(
        (2**15, 4096), 0.01, dtype=DTYPES[sys.argv[1]], device="cuda" if gpu else "cpu"
    )  # past any cache
    rows, square = (8192, large) if gpu else (256, large[:4096])
    print([2 * rows * square.numel() / seconds_for(rows, square), large.nbytes / seconds_for(4, large)])
