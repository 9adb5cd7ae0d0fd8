"""The preference: one weight for each of a model's rewards. r is the weight of its diversity reward."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import torch
from torch import Tensor

from .configuration_pcmorl import PCMORLConfig
from .defaults import DEFAULT_R
from .errors import InputError, require

R = float | Sequence[float] | Tensor
Weights = Mapping[str, float]


def checked_r(r: R, inputs: int) -> Tensor:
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


def split_preference(config: PCMORLConfig, r: R | None, weights: Weights | None) -> tuple[R, dict[str, float]]:
    """r, and the shares of 1 − r that the other rewards get. By default those are equal."""
    names, diversity = config.reward_names, config.diversity_reward
    others = [name for name in names if name != diversity]
    if weights is not None:
        require(
            isinstance(weights, Mapping), "preference", f"one dict of weights for some of {', '.join(names)}", weights
        )
        for name, weight in weights.items():
            require(name in names, "each name in preference", f"one of this model's rewards, {', '.join(names)}", name)
            require(
                isinstance(weight, Real) and 0 <= weight < math.inf,
                f"the weight of {name}",
                "a number of at least 0",
                weight,
            )
        require(sum(weights.values()) > 0, "the sum of preference", "above 0", weights)
        if diversity in weights and r is not None:
            raise InputError(f"r is the weight of {diversity}: give it once, as r or in preference")
        r = weights.get(diversity, 0) / sum(weights.values()) if r is None else r
    shares = [(weights or {}).get(name, 0.0) for name in others]
    shares = shares if any(shares) else [1.0] * len(others)
    return DEFAULT_R if r is None else r, {
        name: share / sum(shares) for name, share in zip(others, shares, strict=True)
    }


def preference_of(config: PCMORLConfig, r: R | None, weights: Weights | None, inputs: int) -> Tensor:
    """(inputs, rewards). With two rewards, each row is [1 − r, r]."""
    r, shares = split_preference(config, r, weights)
    values = checked_r(r, inputs)
    return torch.stack([shares[name] * (1 - values) if name in shares else values for name in config.reward_names], -1)


def drawn_preference(uniform: Tensor) -> Tensor:
    """(inputs, rewards) weights, uniform over all that add up to 1, from (inputs, rewards − 1) uniform draws."""
    ones = torch.ones_like(uniform[:, :1])
    return torch.cat([0 * ones, uniform.sort().values, ones], dim=1).diff().flip(1)
