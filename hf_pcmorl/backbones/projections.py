"""Linear layers as they train, and copies of them laid out for a processor's matrix libraries.

A plain matrix product lays its weights out again in every call, which for a few rows is most of its work.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..choosing import best_tokens
from ..collecting import paused_collection
from ..layers import compute_dtype
from .attention import as_array, kernels

Projection = Callable[[Tensor], Tensor]
Projector = Callable[..., Projection]  # joins linear layers that read the same input

_WEIGHT_LEVELS = 63  # without VNNI, the sum of two products must fit in 16 bits
_INPUT_LEVELS = 127
_USUAL_ROWS = 16
_SMALL_VOCABULARY, _EXACT_TOKENS = 4096, 32
_IS_X86 = "fbgemm" in torch.backends.quantized.supported_engines and torch.cpu.get_capabilities().get("avx2")


class Linear(NamedTuple):
    """A linear layer that is no module."""

    weight: Tensor
    bias: Tensor | None

    def at(self, items: Tensor, outputs: Tensor) -> Tensor:
        """Each row's own (rows, count) outputs alone."""
        products = F.embedding(outputs, self.weight).mul_(items[:, None]).sum(2)
        return products if self.bias is None else products + self.bias[outputs]


def plain(*layers: Any) -> Projection:
    """On the weights themselves."""
    each = [layer if hasattr(layer, "lora_A") else partial(_product, layer) for layer in layers]
    return each[0] if len(each) == 1 else lambda items: torch.cat([one(items) for one in each], dim=-1)


def packed(*layers: Any) -> Projection:
    """In float32, through oneDNN."""
    weights, operators = list(map(_merged, layers)), torch.ops.mkldnn
    blocked = operators._reorder_linear_weight(torch.cat(weights) if len(weights) > 1 else weights[0], _USUAL_ROWS)
    linear, bias = operators._linear_pointwise.default, _bias(layers)
    return lambda items: linear(items, blocked, bias, "none", [], "")


def int8(*layers: Any) -> Projection:
    """Through FBGEMM, with a scale for each output and for each row, so that no row depends on another."""
    quantize = kernels().quantize
    whole = torch.empty(sum(len(layer.weight) for layer in layers), layers[0].weight.shape[1], dtype=torch.int8)
    parts = zip(layers, whole.chunk(len(layers)), strict=True)
    scales = torch.cat(
        [torch.from_numpy(quantize(as_array(_merged(one)), _WEIGHT_LEVELS, own.numpy())) for one, own in parts]
    )
    levels = torch._make_per_channel_quantized_tensor(whole, scales[:, 0].double(), whole.new_zeros(len(whole)), 0)
    blocked, bias = torch.ops.quantized.linear_prepack(levels, None), _bias(layers)
    linear = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default._op

    def project(items: Tensor) -> Tensor:
        rounded = np.empty(items.shape, np.float32)
        sizes = torch.from_numpy(quantize(as_array(items), _INPUT_LEVELS, rounded))
        product = linear(torch.from_numpy(rounded), 1.0, _INPUT_LEVELS + 1, blocked).mul_(sizes)
        return product if bias is None else product.add_(bias)

    return project


def screened(head: Linear) -> Projection:
    """A vocabulary head in float32 for each row's likeliest tokens, which a pass in int8 finds."""
    if len(head.weight) <= _SMALL_VOCABULARY:
        return packed(head)
    rough = int8(head)

    def project(items: Tensor) -> Tensor:
        scores = rough(items)
        tokens = best_tokens(scores, _EXACT_TOKENS)[1]
        return scores.scatter_(1, tokens, head.at(items, tokens))

    return project


def through_onednn(model: torch.nn.Module) -> Any:
    """Make a frozen model's linear layers multiply as `_product` does."""
    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            layer.forward = partial(_product, layer)  # type: ignore[method-assign]
    return model


def projector_for(weight: Tensor, precision: str) -> Projector:
    """The fastest way to multiply by weights like this one."""
    if not (_IS_X86 and weight.is_cpu and compute_dtype(weight) == torch.float32):
        return plain
    return int8 if precision == "int8" else packed


def laid_out(makers: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
    """Copies made side by side, as the libraries make each on one thread."""
    if not makers:
        return {}
    with (
        paused_collection(),
        warnings.catch_warnings(),
        ThreadPoolExecutor(torch.get_num_threads(), initializer=torch.set_grad_enabled, initargs=(False,)) as workers,
    ):
        warnings.filterwarnings("ignore", ".*quantized tensor creation")  # deprecated: see pyproject.toml
        return dict(zip(makers, workers.map(call, makers.values()), strict=True))


def weights_of(module: torch.nn.Module) -> list[Tensor]:
    """Parameters and buffers, in a fifth of the time that `parameters()` takes to name them."""
    own = [one for one in (*module._parameters.values(), *module._buffers.values()) if one is not None]
    return own + [one for child in module._modules.values() if child is not None for one in weights_of(child)]


class Watch:
    """Tells whether weights have changed since a copy was made of them."""

    def __init__(self, weights: Iterable[Tensor]) -> None:
        self._weights = list(weights)
        self._marks = self._marks_of(self._weights)
        # A write through `.data`, as when an adapter is merged, leaves a tensor's version as it was. So a value of
        # each row is watched too, along a diagonal: to read them all would take as long as several tokens.
        self._views = [one.detach().ravel()[:: max(1, one[0].numel() - 1)] for one in self._weights]
        self._values = torch.cat(self._views)

    def holds(self, weights: Iterable[Tensor]) -> bool:
        return self._marks == self._marks_of(weights) and torch.equal(self._values, torch.cat(self._views))

    @staticmethod
    def _marks_of(weights: Iterable[Tensor]) -> list[tuple[int, int]]:
        return [(one.data_ptr(), 0 if one.is_inference() else one._version) for one in weights]


def _merged(layer: Any) -> Tensor:
    """A layer's weight, with its adapter's added."""
    if not hasattr(layer, "lora_A") or layer.merged:
        return layer.weight.detach()
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    return torch.addmm(layer.weight, up, down, alpha=layer.scaling["default"])


def _bias(layers: tuple[Any, ...]) -> Tensor | None:
    return None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])


def _product(layer: Any, items: Tensor) -> Tensor:
    """Without gradients through oneDNN, which on AMD's processors is faster than torch's choice."""
    if torch.is_grad_enabled() or projector_for(layer.weight, "full") is plain:
        return F.linear(items, layer.weight, layer.bias)
    return torch.ops.mkldnn._linear_pointwise.default(items, layer.weight, layer.bias, "none", [], "")
