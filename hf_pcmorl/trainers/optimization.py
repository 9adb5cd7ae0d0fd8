"""Optimisers and learning-rate schedules."""

import math

import torch
from torch import nn

from .arguments import TrainingArguments
from .muon import Muon

_SMALLEST_MUON_SIDE = 64


def build_optimizers(model: nn.Module, arguments: TrainingArguments, precision: str) -> list[torch.optim.Optimizer]:
    """AdamW for everything, or Muon for the hidden matrices and AdamW for embeddings, vectors and thin layers."""
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for module in model.modules():
        for parameter in module.parameters(recurse=False):
            is_hidden = parameter.ndim == 2 and min(parameter.shape) >= _SMALLEST_MUON_SIDE
            for_muon = arguments.optim == "muon" and is_hidden and not isinstance(module, nn.Embedding)
            if parameter.requires_grad:
                (matrices if for_muon else others).append(parameter)
    rate, decay = arguments.learning_rate, arguments.weight_decay
    optimizers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(others, rate, (0.9, arguments.adam_beta2), weight_decay=decay, fused=True)
    ]
    if matrices:
        optimizers.append(Muon(matrices, rate, decay, torch.bfloat16 if precision == "bf16" else torch.float32))
    return optimizers


def learning_rate(arguments: TrainingArguments, step: int, total_steps: int) -> float:
    """The rate of the step that follows `step` finished ones. With no state of its own, it needs no checkpoint."""
    warmup = max(1, arguments.warmup_steps)
    if step < warmup:
        return arguments.learning_rate * (step + 1) / warmup
    progress = (step - warmup) / (total_steps - warmup)
    factors = {
        "constant": 1.0,
        "linear": 1 - progress,
        "cosine": (1 + math.cos(math.pi * progress)) / 2,
        "inverse_sqrt": math.sqrt(warmup / (step + 1)),  # the Noam schedule
    }
    return arguments.learning_rate * factors[arguments.lr_scheduler_type]
