"""The edit: how far a text lies from its source, and how much longer it is.

Training measures it and shows it to the decoder, so that generation can ask for it. Unlike z, it cannot collapse.
"""

import torch
from torch import Tensor

EDIT_SIZE = 2


def token_distance(source: Tensor, source_mask: Tensor, target: Tensor, target_mask: Tensor) -> Tensor:
    """The share of the two texts' tokens and token pairs that the other lacks: (inputs,), from 0 to 1."""
    same = (source[:, :, None] == target[:, None]) & source_mask[:, :, None] & target_mask[:, None]
    same_pair = same[:, :-1, :-1] & same[:, 1:, 1:]
    shared = sum(match.any(1).sum(1) + match.any(2).sum(1) for match in (same, same_pair))
    return 1 - shared / (2 * (source_mask.sum(1) + target_mask.sum(1)) - 2)


def observed_edit(source: Tensor, source_mask: Tensor, target: Tensor, target_mask: Tensor) -> Tensor:
    """(inputs, EDIT_SIZE), for right-padded ids."""
    growth = (target_mask.sum(1) / source_mask.sum(1)).log().clamp(-1, 1)
    return _scaled(token_distance(source, source_mask, target, target_mask), growth)


def asked_edit(distance: Tensor) -> Tensor:
    """(..., EDIT_SIZE) for texts at this distance. They are asked to be as long as their source, to drop nothing."""
    return _scaled(distance, torch.zeros_like(distance))


def _scaled(distance: Tensor, growth: Tensor) -> Tensor:
    # To about unit variance, as z has.
    return torch.stack([5 * (distance - 0.5), 4 * growth], dim=-1)
