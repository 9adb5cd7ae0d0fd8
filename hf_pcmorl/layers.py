"""Layers that the backbone and the posterior share."""

import torch
from torch import Tensor, nn


def masked_mean(items: Tensor, mask: Tensor) -> Tensor:
    """Mean of (batch, length, width) over the positions where (batch, length) `mask` is true."""
    return (items * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def compute_dtype(tensor: Tensor) -> torch.dtype:
    """The type that matrix products with `tensor` run in."""
    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


class ZeroLinear(nn.Linear):
    """A layer that the model starts at zero, so that adding it changes nothing until it is trained."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)


class BiLSTM(nn.Module):
    """A bidirectional LSTM over right-padded rows that padding cannot reach.

    Each row is reversed within its own length. That equals packing, and keeps the fused kernel, which packing loses.
    """

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_size, output_size // 2, batch_first=True)
        self.leftward = nn.LSTM(input_size, output_size // 2, batch_first=True)

    def forward(self, items: Tensor, mask: Tensor) -> Tensor:
        """(batch, length, input_size) to (batch, length, output_size)."""
        batch, length = mask.shape
        positions = torch.arange(length, device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)
        order = (mirrored + length * torch.arange(batch, device=mask.device)[:, None]).flatten()

        def reverse(rows: Tensor) -> Tensor:
            return rows.flatten(0, 1).index_select(0, order).view(batch, length, -1)

        items = items.to(compute_dtype(items))
        return torch.cat([self.rightward(items)[0], reverse(self.leftward(reverse(items))[0])], dim=-1)
