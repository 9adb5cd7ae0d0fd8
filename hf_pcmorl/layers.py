"""Layers that the backbone and the posterior share."""

from typing import Any

import torch
from torch import Tensor, nn


def masked_mean(items: Tensor, mask: Tensor) -> Tensor:
    """Mean of (batch, length, width) over the positions where (batch, length) `mask` is true."""
    return (items * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def compute_dtype(tensor: Tensor) -> torch.dtype:
    """The type that matrix products with `tensor` run in."""
    device = tensor.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else tensor.dtype


class _ChosenLogProbs(torch.autograd.Function):
    """log_softmax and gather, with one new (tokens, vocabulary) tensor in each pass where autograd makes five."""

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor, temperature: float) -> Tensor:
        scores = logits.to(torch.promote_types(logits.dtype, torch.float32))
        log_probs = scores.log_softmax(-1) if temperature == 1 else scores / temperature
        if temperature != 1:
            torch.log_softmax(log_probs, -1, out=log_probs)
        context.save_for_backward(log_probs, targets[:, None])
        context.temperature = temperature
        return log_probs.gather(1, targets[:, None])[:, 0].float()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        log_probs, targets = context.saved_tensors
        weights = gradient[:, None].to(log_probs.dtype) / context.temperature
        # Products with subnormal numbers take a processor many times longer.
        return log_probs.clamp(min=-50).exp_().mul_(-weights).scatter_add_(1, targets, weights), None, None


def chosen_log_probs(logits: Tensor, targets: Tensor, temperature: float) -> Tensor:
    """log p of (tokens,) targets under (tokens, vocabulary) logits."""
    return _ChosenLogProbs.apply(logits, targets, temperature)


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
