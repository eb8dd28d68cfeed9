"""Packed attention in bf16, against the same inputs in fp64."""

import numpy as np
import pytest
import torch

from listcount.engine.attention import Cache, Feed, PackedBatch


@pytest.mark.parametrize(("cap", "gpu"), [(None, False), (50.0, False), (50.0, True)])
def test_large_scores_keep_their_precision(cap, gpu):
    torch.manual_seed(0)
    length, dim = 48, 64
    query, key, value = torch.randn(3, length, 2, dim)
    # As with Qwen 2.5's biases, all the scores share a large offset. Under a cap, they stay short of saturation.
    query[..., 0] = key[..., 0] = 16 if cap else 80
    query, key, value = (tensor.bfloat16() for tensor in (query, key, value))
    packed = PackedBatch([Feed([0] * length, np.arange(length), 1)], Cache(length, 1), length, gpu)
    ours = packed.attend(query, key, value, dim**-0.5, lambda row, head, at, key_at: key_at <= at, cap)

    scores = torch.einsum("qhd,khd->hqk", query.double(), key.double()) * dim**-0.5
    scores = (scores / cap).tanh() * cap if cap else scores
    future = torch.full((length, length), -torch.inf).triu(1)
    exact = torch.einsum("hqk,khd->qhd", (scores + future).softmax(-1), value.double())
    assert (ours - exact).norm() / exact.norm() < 0.005
