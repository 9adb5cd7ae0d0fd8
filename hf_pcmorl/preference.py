"""The preference: one weight for each of a model's rewards."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .errors import InputError, require


def checked_r(r: float | Sequence[float] | Tensor, inputs: int) -> Tensor:
    """One r for each input, shape (inputs,)."""
    try:
        values = torch.as_tensor(r, dtype=torch.float64, device="cpu")
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"r must be a number in [0, 1], or one for each input, got {r!r}") from None
    for value in values.flatten().tolist():
        require(0 <= value <= 1, "r", "in [0, 1]", value)
    if values.shape not in ((), (inputs,)):
        raise InputError(f"r has {values.numel()} values for {inputs} inputs; give one number, or one for each input")
    return values.float().expand(inputs)


def preference_from_r(r: Tensor) -> Tensor:
    """(inputs,) to (inputs, 2): the weights of fidelity and diversity."""
    return torch.stack([1 - r, r], dim=-1)
