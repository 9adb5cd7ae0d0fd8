"""Attention for a Transformer's decoder: over a text's own past, and over a source that its whole group shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..batching import ranks_among_equals

Projection = Callable[[Tensor], Tensor]


class AttentionWeights(NamedTuple):
    query: Projection
    key: Projection
    value: Projection
    output: Projection
    heads: int
    scale: float

    def split(self, projected: Tensor) -> Tensor:
        """(rows, T, width) to (rows, heads, T, head width)."""
        return projected.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def keys_and_values(self, items: Tensor) -> tuple[Tensor, Tensor]:
        return self.split(self.key(items)), self.split(self.value(items))


def causal_bias(hidden: Tensor, past: int) -> Tensor:
    """Hides from each position of (rows, T, width) those after it: (1, 1, T, past + T)."""
    length = hidden.shape[1]
    return hidden.new_full((1, 1, length, past + length), -torch.inf).triu(past + 1)


def attend_to_past(
    weights: AttentionWeights, hidden: Tensor, past: tuple[Tensor, ...], bias: Tensor
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Self-attention of (rows, T, width) under `bias`, and the keys and values so far."""
    keys, values = weights.keys_and_values(hidden)
    if past:
        keys, values = torch.cat([past[0], keys], dim=2), torch.cat([past[1], values], dim=2)
    queries = weights.split(weights.query(hidden))
    attended = F.scaled_dot_product_attention(queries, keys, values, bias.to(queries.dtype), scale=weights.scale)
    return weights.output(attended.transpose(1, 2).flatten(2)), (keys, values)


@dataclass
class Seating:
    """Lays rows out by their input, so that all attend to one copy of its keys and values."""

    places: Tensor  # (rows,): each row's place among inputs × seats
    seats: int  # the most rows that any input has

    @classmethod
    def of(cls, row_inputs: Tensor, inputs: int) -> "Seating":
        ordered, order = row_inputs.sort(stable=True)
        ranks = ranks_among_equals(ordered)
        seats = int(ranks.max()) + 1
        return cls(torch.empty_like(order).scatter_(0, order, ordered * seats + ranks), seats)


def attend_to_source(
    weights: AttentionWeights, hidden: Tensor, keys: Tensor, values: Tensor, mask: Tensor, seating: Seating
) -> Tensor:
    """Cross-attention of (rows, T, width) to (inputs, heads, S, head width) keys and values."""
    queries = weights.query(hidden)
    seated = queries.new_zeros(len(keys) * seating.seats, *queries.shape[1:]).index_copy(0, seating.places, queries)
    by_input = weights.split(seated.view(len(keys), -1, queries.shape[-1]))
    attended = F.scaled_dot_product_attention(by_input, keys, values, mask[:, None, None], scale=weights.scale)
    return weights.output(attended.transpose(1, 2).reshape(seated.shape).index_select(0, seating.places))
