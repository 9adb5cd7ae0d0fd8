"""Linear layers as they train, and copies of them laid out for a processor's matrix libraries.

A plain matrix product lays its weights out again in every call, which for a few rows is most of its work.
"""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..layers import compute_dtype

Projection = Callable[[Tensor], Tensor]
Projector = Callable[..., Projection]  # joins linear layers that read the same input

_WEIGHT_LEVELS = 63  # without VNNI, the sum of two products must fit in 16 bits
_INPUT_LEVELS = 127
_USUAL_ROWS = 16
_WATCHED_VALUES = 16


class Linear(NamedTuple):
    """A linear layer that is no module."""

    weight: Tensor
    bias: Tensor | None

    def __call__(self, items: Tensor) -> Tensor:
        return F.linear(items, self.weight, self.bias)


def plain(*layers: Any) -> Projection:
    return layers[0] if len(layers) == 1 else lambda items: torch.cat([layer(items) for layer in layers], dim=-1)


def packed(*layers: Any) -> Projection:
    """In float32, through oneDNN."""
    weight, bias = _joined(layers)
    blocked, linear = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS), torch.ops.mkldnn._linear_pointwise
    return lambda items: linear.default(items, blocked, bias, "none", [], "")


def int8(*layers: Any) -> Projection:
    """Through FBGEMM, with a scale for each output and for each row, so that no row depends on another."""
    weight, bias = _joined(layers)
    scales, operators = _largest(weight) / _WEIGHT_LEVELS, torch.ops.quantized
    whole = (weight / scales).round_().to(torch.int8)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # deprecated: see pyproject.toml
        levels = torch._make_per_channel_quantized_tensor(whole, scales[:, 0].double(), whole.new_zeros(len(whole)), 0)
    blocked = operators.linear_prepack(levels, None)
    linear = operators.linear_with_input_q_dq_qweight_dq_output_fp32.default

    def project(items: Tensor) -> Tensor:
        largest = _largest(items)
        product = linear(items / largest, 1 / _INPUT_LEVELS, _INPUT_LEVELS + 1, blocked).mul_(largest)
        return product if bias is None else product.add_(bias)

    return project


def projector_for(weight: Tensor, precision: str) -> Projector:
    """The fastest way to multiply by weights like this one."""
    is_x86 = "fbgemm" in torch.backends.quantized.supported_engines and torch.cpu.get_capabilities().get("avx2")
    if not (is_x86 and weight.is_cpu and compute_dtype(weight) == torch.float32):
        return plain
    return int8 if precision == "int8" else packed


class Watch:
    """Tells whether weights have changed since a copy was made of them."""

    def __init__(self, weights: Iterable[Tensor]) -> None:
        self._weights = list(weights)
        self._marks = self._marks_of(self._weights)
        # A write through `.data`, as when an adapter is merged, leaves a tensor's version as it was.
        self._views = [one.detach().ravel()[:: one.numel() // _WATCHED_VALUES + 1] for one in self._weights]
        self._values = torch.cat(self._views)

    def holds(self, weights: Iterable[Tensor]) -> bool:
        return self._marks == self._marks_of(weights) and torch.equal(self._values, torch.cat(self._views))

    @staticmethod
    def _marks_of(weights: Iterable[Tensor]) -> list[tuple[int, int]]:
        return [(one.data_ptr(), 0 if one.is_inference() else one._version) for one in weights]


def _largest(rows: Tensor) -> Tensor:
    return rows.abs().amax(1, keepdim=True).clamp_(min=1e-30)


def _joined(layers: tuple[Any, ...]) -> Linear:
    """One layer with the outputs of all, and their adapters merged in."""
    weights = [
        layer.weight + layer.get_delta_weight("default")
        if hasattr(layer, "lora_A") and not layer.merged
        else layer.weight
        for layer in layers
    ]
    bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
    return Linear(torch.cat(weights) if len(weights) > 1 else weights[0].detach(), bias)
