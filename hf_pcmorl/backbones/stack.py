"""The Transformer's layers, as encoder and as decoder, for any family's weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..layers import compute_dtype
from .attention import Cache, Layout, Sight, as_array, attend, causal_bias, kernels
from .interface import DecoderState
from .projections import Projection


@dataclass
class Norm:
    """A layer norm, and a shift by the condition. Times the norm's own gain, that has one scale in every family."""

    module: Any
    steering: Tensor | None = None  # (width, condition size)

    @cached_property
    def arrays(self) -> tuple[Any, ...]:
        gain, bias = as_array(self.module.weight), getattr(self.module, "bias", None)
        steering = np.zeros((0, len(gain)), np.float32) if self.steering is None else as_array(self.steering.T)
        return gain, gain[:0] if bias is None else as_array(bias), self.module.eps, steering

    def __call__(self, hidden: Tensor, condition: Tensor, compiled: bool) -> Tensor:
        if compiled:
            gain, bias, epsilon, steering = self.arrays
            return torch.from_numpy(
                kernels().normalize(as_array(hidden), gain, bias, epsilon, as_array(condition), steering)
            )
        normed = self.module(hidden)
        return normed if self.steering is None else normed + condition @ (self.steering.T * self.module.weight)


class Attention(NamedTuple):
    enter: Projection  # to queries and, over a text's own tokens, keys and values beside them
    leave: Projection
    heads: int
    scale: float


class Layer(NamedTuple):
    own: Attention
    cross: Attention | None
    remember: Projection | None  # the source's keys and values
    feed_forward: Projection
    norms: Sequence[Norm]  # one for each block


class Sources(NamedTuple):
    places: Tensor  # (inputs, S)
    banks: list[Tensor]  # each decoder layer's keys and values


@dataclass
class CachedState(DecoderState):
    """`tensors` holds the (rows, past) places of each text's tokens in the cache, after any −1."""

    cache: Cache

    @classmethod
    def empty(cls, inputs: Tensor) -> "CachedState":
        return cls(inputs, (inputs.new_zeros(len(inputs), 0),), Cache())

    def rewound(self, counts: Tensor) -> "CachedState":
        """Without the last (rows,) `counts` places. Rows move right, so that a distance stays one of columns."""
        [places] = self.tensors
        columns = torch.arange(int(counts.min()), places.shape[1], device=places.device) - counts[:, None]
        return CachedState(self.inputs, (places.gather(1, columns.clamp(min=0)).where(columns >= 0, -1),), self.cache)


def tokens_read(state: DecoderState) -> int:
    return state.tensors[0].shape[1]


@dataclass
class Stack:
    layers: list[Layer]
    last_norm: Norm | None  # where there is one, each other norm comes before its block, not after
    dropout: nn.Dropout
    is_invariant: bool = False  # whether a text's result must not depend on its batch, even in the last bit

    def encode(self, items: Tensor, mask: Tensor, bias: Tensor | None) -> tuple[Tensor, Layout]:
        """(inputs, S, width) to (tokens, width), and where those tokens lie."""
        layout = Layout.of(items, mask)
        sight = Sight(layout, layout.places(), bias, self.is_invariant)
        return self._run(layout.pack(items), items[:0, 0], sight, Cache(used=len(layout.positions))), layout

    def remember(self, encoded: Tensor, layout: Layout) -> Sources:
        banks = [layer.remember(encoded) for layer in self.layers if layer.remember]
        return Sources(layout.places(), banks)

    def decode(
        self,
        items: Tensor,
        mask: Tensor | None,
        bias: Tensor | None,
        state: DecoderState,
        sources: Sources,
        condition: Tensor,
    ) -> tuple[Tensor, DecoderState]:
        """(rows, T, width) to the same, under a position bias, and the new state."""
        assert isinstance(state, CachedState)
        layout, is_step = Layout.of(items, mask), items.shape[1] == 1
        can_compile = items.is_cpu and not torch.is_grad_enabled() and compute_dtype(items) == torch.float32
        compiled = self.is_invariant or can_compile and (is_step or tokens_read(state) > 0)
        if not is_step:
            bias = causal_bias(items, tokens_read(state)) + (0 if bias is None else bias)
            condition = condition[layout.positions // items.shape[1]]
        own = Sight(layout, torch.cat([state.tensors[0], state.cache.reserve(layout)], dim=1), bias, compiled)
        cross = Sight(layout, sources.places[state.inputs], None, compiled)
        hidden = self._run(layout.pack(items), condition, own, state.cache, cross, sources.banks)
        return layout.pad(hidden), CachedState(state.inputs, (own.places,), state.cache)

    def _run(
        self,
        hidden: Tensor,
        condition: Tensor,
        own: Sight,
        cache: Cache,
        cross: Sight | None = None,
        banks: Sequence[Tensor] = (),
    ) -> Tensor:
        drops = self.dropout.training and self.dropout.p
        for number, layer in enumerate(self.layers):
            for block, norm in enumerate(layer.norms):
                items = norm(hidden, condition, own.compiled) if self.last_norm else hidden
                if block == 0:
                    enter, leave, heads, scale = layer.own
                    projected = enter(items)
                    queries, new = projected.tensor_split([projected.shape[1] // 3], dim=1)
                    update = leave(attend(queries, cache.store(number, new), own, heads, scale))
                elif block == 1 and layer.cross and cross:
                    enter, leave, heads, scale = layer.cross
                    update = leave(attend(enter(items), banks[number], cross, heads, scale))
                else:
                    update = layer.feed_forward(items)
                hidden = hidden + (self.dropout(update) if drops else update)
                hidden = hidden if self.last_norm else norm(hidden, condition, own.compiled)
        return self.last_norm(hidden, condition, own.compiled) if self.last_norm else hidden
