"""Optimisers and learning-rate schedules."""

import math

import torch
from torch import nn

from ..backbones.weights import is_pretrained
from .arguments import TrainingArguments
from .muon import Muon

_SMALLEST_MUON_SIDE = 64
_NEW_LAYER_GAIN = 10


def build_optimizers(model: nn.Module, arguments: TrainingArguments, precision: str) -> list[torch.optim.Optimizer]:
    """AdamW for everything, or Muon for the hidden matrices that start from scratch and AdamW for the rest."""
    pretrained = {id(parameter) for name, parameter in model.named_parameters() if is_pretrained(name)}
    tuned: list[nn.Parameter] = []
    matrices: list[nn.Parameter] = []
    others: list[nn.Parameter] = []
    for module in model.modules():
        for parameter in module.parameters(recurse=False):
            is_hidden = parameter.ndim == 2 and min(parameter.shape) >= _SMALLEST_MUON_SIDE
            for_muon = arguments.optim == "muon" and is_hidden and not isinstance(module, nn.Embedding)
            if parameter.requires_grad:
                (tuned if id(parameter) in pretrained else matrices if for_muon else others).append(parameter)
    # A rate that spares pretrained weights would leave the new layers beside them untrained.
    gain, decay = _NEW_LAYER_GAIN if tuned else 1, arguments.weight_decay
    groups = [{"params": chosen, "gain": times} for chosen, times in ((others, gain), (tuned, 1)) if chosen]
    optimizers: list[torch.optim.Optimizer] = [
        torch.optim.AdamW(groups, betas=(0.9, arguments.adam_beta2), weight_decay=decay, fused=True)
    ]
    if matrices:
        optimizers.append(Muon(matrices, 0.0, decay, torch.bfloat16 if precision == "bf16" else torch.float32))
        optimizers[-1].param_groups[0]["gain"] = gain
    return optimizers


def learning_rate(arguments: TrainingArguments, step: int, total_steps: int) -> float:
    """The rate of the step that follows `step` finished ones. With no state of its own, it needs no checkpoint."""
    assert arguments.learning_rate is not None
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
