"""Attention to a record that has been read. On a CPU, plain products learn faster than the fused kernel."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

READING_CHUNK = 128
# Attention weights of a layer beyond this many are computed again for the gradient, rather than kept.
KEPT_WEIGHTS = 8_000_000


def attend(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float) -> Tensor:
    """All are heads × tokens × width. The queries belong to the last keys, whose scores get `mask`."""
    if query.device.type != "cpu":
        return attend_fused(query, keys, values, mask, scale)
    # The heads that share keys go as one run of queries, so that the keys are not copied for each.
    grouped = (query * scale).reshape(len(keys), -1, query.shape[-1])
    return _Attention.apply(grouped, keys, values, mask).reshape(query.shape)


def attend_fused(query: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float) -> Tensor:
    """With a mask and `enable_gqa`, a GPU without cuDNN's kernel would hold every attention weight at once."""
    grouped = query.reshape(len(keys), -1, query.shape[-1])
    whole = pad(mask, (keys.shape[1] - mask.shape[1], 0)).repeat(len(query) // len(keys), 1)
    return scaled_dot_product_attention(grouped[None], keys[None], values[None], whole, scale=scale).reshape(
        query.shape
    )


def attend_causally(query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
    if query.device.type != "cpu" and query.dtype == torch.float32:  # no fused kernel there shares keys among heads
        keys, values = (each.repeat_interleave(len(query) // len(each), 0) for each in (keys, values))
    # With no gradient to spare, only bfloat16 gains by plain products.
    if query.device.type != "cpu" or query.dtype == torch.float32:
        return scaled_dot_product_attention(
            query[None], keys[None], values[None], is_causal=True, scale=scale, enable_gqa=True
        )[0]
    mask = torch.full((READING_CHUNK, READING_CHUNK), -torch.inf, dtype=query.dtype).triu(1)
    done, end = [], 0
    for chunk in query.split(READING_CHUNK, 1):
        end += (size := chunk.shape[1])
        done.append(attend(chunk, keys[:, :end], values[:, :end], mask[:size, :size], scale))
    return torch.cat(done, 1)


def _weights(query: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
    scores = query @ keys.mT
    scores.view(-1, len(mask), keys.shape[1])[..., -mask.shape[1] :] += mask
    return scores.softmax(-1)


class _Attention(torch.autograd.Function):
    """The record's keys and values are constants, so the gradient of nine tenths of them is never computed."""

    @staticmethod
    def forward(context: Any, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        weights = _weights(query, keys, mask)
        context.save_for_backward(query, keys, values, mask, weights if weights.numel() <= KEPT_WEIGHTS else None)
        return weights @ values

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        query, keys, values, mask, weights = context.saved_tensors
        if weights is None:
            weights = _weights(query, keys, mask)
        of_scores = torch._softmax_backward_data(gradient @ values.mT, weights, -1, weights.dtype)
        own = slice(-len(mask), None)
        of_keys, of_values = torch.zeros_like(keys), torch.zeros_like(values)
        of_keys[:, own] = of_scores[..., own].mT @ query
        of_values[:, own] = weights[..., own].mT @ gradient
        return of_scores @ keys, of_keys, of_values, None
