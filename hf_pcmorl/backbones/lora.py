"""LoRA (Hu et al. 2022), under peft's names for the weights. peft itself would add most of a second to every start."""

import math

import torch
from torch import Tensor, nn

_SCALE = 2  # α / rank
_ADAPTER = "default"


class LoraLinear(nn.Module):
    """W x + scale × B A x."""

    def __init__(self, base_layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base_layer, self.merged = base_layer, False
        self.lora_A = nn.ModuleDict({_ADAPTER: nn.Linear(base_layer.in_features, rank, bias=False)})
        self.lora_B = nn.ModuleDict({_ADAPTER: nn.Linear(rank, base_layer.out_features, bias=False)})

    @property
    def weight(self) -> Tensor:
        return self.base_layer.weight

    @property
    def bias(self) -> Tensor | None:
        return self.base_layer.bias

    def forward(self, items: Tensor) -> Tensor:
        result = self.base_layer(items)
        return result if self.merged else result + self.lora_B[_ADAPTER](self.lora_A[_ADAPTER](items)) * _SCALE

    def reset_adapter(self) -> None:
        """To a start that changes nothing."""
        down, up = self._factors
        nn.init.kaiming_uniform_(down, a=math.sqrt(5))
        nn.init.zeros_(up)

    @torch.no_grad()
    def merged_weight(self) -> Tensor:
        down, up = self._factors
        return self.weight.detach() if self.merged else torch.addmm(self.weight, up, down, alpha=_SCALE)

    @torch.no_grad()
    def merge(self) -> None:
        self.weight.copy_(self.merged_weight())
        self.merged = True

    @property
    def _factors(self) -> tuple[Tensor, Tensor]:
        return self.lora_A[_ADAPTER].weight, self.lora_B[_ADAPTER].weight  # type: ignore[return-value]


def add_lora(model: nn.Module, rank: int) -> None:
    """Give every linear layer an adapter."""
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, LoraLinear(layer, rank))
