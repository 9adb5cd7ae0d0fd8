"""Attention over keys and values that are stored once, however many texts or beams read them."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_NO_BIAS = np.zeros((0, 0, 0), np.float32)
_GROWTH = 4


@dataclass
class Layout:
    """Which of (rows, T) positions hold a token. Layers run on those alone, so padding costs nothing."""

    shape: tuple[int, int]
    positions: Tensor  # (tokens,): row × T + column

    @classmethod
    def of(cls, items: Tensor, mask: Tensor | None = None) -> "Layout":
        rows, length = items.shape[:2]
        every = torch.arange(rows * length, device=items.device)
        return cls((rows, length), every if mask is None else every[mask.flatten()])

    @property
    def is_full(self) -> bool:
        return len(self.positions) == self.shape[0] * self.shape[1]

    def pack(self, padded: Tensor) -> Tensor:
        """(rows, T, ...) to (tokens, ...)."""
        return padded.flatten(0, 1) if self.is_full else padded.flatten(0, 1).index_select(0, self.positions)

    def pad(self, packed: Tensor, fill: int = 0) -> Tensor:
        if not self.is_full:
            room = packed.new_full((self.shape[0] * self.shape[1], *packed.shape[1:]), fill)
            packed = room.index_copy_(0, self.positions, packed)
        return packed.unflatten(0, self.shape)

    def places(self, first: int = 0) -> Tensor:
        """(rows, T): each token's number, counted from `first`, and −1 on padding."""
        return self.pad(torch.arange(first, first + len(self.positions), device=self.positions.device), -1)


@dataclass
class Cache:
    """Each layer's (tokens, 2 × width) keys and values. It only grows, so reordering beams copies none of it."""

    banks: dict[int, Tensor] = field(default_factory=dict)
    used: int = 0

    def reserve(self, layout: Layout) -> Tensor:
        """The places of the tokens that each layer will now store."""
        self.used += len(layout.positions)
        return layout.places(self.used - len(layout.positions))

    def store(self, layer: int, new: Tensor) -> Tensor:
        bank, first = self.banks.setdefault(layer, new), self.used - len(new)
        if len(bank) < self.used:
            self.banks[layer] = new.new_empty(_GROWTH * self.used, new.shape[1])
            self.banks[layer][:first] = bank[:first]
        if first:
            self.banks[layer][first : self.used] = new
        return self.banks[layer]


@dataclass
class Sight:
    """What the tokens of a layout attend to."""

    layout: Layout
    places: Tensor  # (rows, L): rows of a bank, or −1
    bias: Tensor | None  # (heads or 1, T, L)
    compiled: bool

    @cached_property
    def arrays(self) -> tuple[Any, ...]:
        if self.bias is None:
            return as_array(self.places), as_array(self.layout.positions // self.layout.shape[1]), _NO_BIAS
        return as_array(self.places), as_array(self.layout.positions), as_array(self.bias)

    @cached_property
    def gathering(self) -> tuple[Tensor, Tensor]:
        """The rows of a bank to read, and the mask over them."""
        absent, bias = self.places[:, None, None] < 0, self.bias
        return self.places.clamp(min=0).flatten(), ~absent if bias is None else torch.where(absent, -torch.inf, bias)


@cache
def kernels() -> Any:
    """Imported on first use: they bring numba, which GPUs do without."""
    return import_module(".kernels", __package__)


def as_array(tensor: Tensor) -> np.ndarray:
    """In the one form that the kernels are compiled for."""
    array = tensor.numpy(force=tensor.requires_grad)
    return np.ascontiguousarray(array, None if array.dtype.kind == "i" else np.float32)


def causal_bias(hidden: Tensor, past: int) -> Tensor:
    """Hides from each position of (rows, T, width) those after it: (1, T, past + T)."""
    length = hidden.shape[1]
    return hidden.new_full((1, length, past + length), -torch.inf).triu(past + 1)


def attend(queries: Tensor, bank: Tensor, sight: Sight, heads: int, scale: float) -> Tensor:
    """(tokens, width) queries over the (places, 2 × width) keys and values that they see."""
    if sight.compiled:
        kernel = kernels().attention_kernel(queries.shape[1] // heads)
        return torch.from_numpy(kernel(as_array(queries), as_array(bank), *sight.arrays, scale))
    places, mask = sight.gathering
    keys, values = bank.index_select(0, places).view(*sight.places.shape, 2, heads, -1).transpose(1, 3).unbind(2)
    split = sight.layout.pad(queries).unflatten(-1, (heads, -1)).transpose(1, 2)
    mask = mask.to(split.dtype) if mask.is_floating_point() else mask
    attended = F.scaled_dot_product_attention(split, keys, values, mask, scale=scale)
    return sight.layout.pack(attended.transpose(1, 2).flatten(2))
