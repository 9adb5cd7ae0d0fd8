"""Choosing tokens from (rows, vocabulary) scores.

torch's `topk`, `argmax` and `cumsum` take a score at a time, and its `amax` and `sum` a vector of them. So these find
the right blocks of tokens with the second kind, and run the first on those blocks alone.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

_BLOCK = 32


def best_tokens(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The highest scores of each row and their tokens, best first: (rows, count) each, or fewer than `count`."""
    if scores.shape[1] <= 2 * count * _BLOCK or not scores.is_cpu:
        return scores.topk(min(count, scores.shape[1]))
    blocks = _blocks(scores, -torch.inf)
    chosen = blocks.amax(2).topk(count).indices
    best, at = blocks.gather(1, chosen[..., None].expand(-1, -1, _BLOCK)).flatten(1).topk(count)
    return best, (chosen.gather(1, at // _BLOCK) * _BLOCK + at % _BLOCK).clamp_(max=scores.shape[1] - 1)


def drawn_tokens(scores: Tensor, uniforms: Tensor) -> Tensor:
    """(rows, 1) samples by inverse CDF, from (rows, 1) draws in [0, 1)."""
    blocks = _blocks(scores.softmax(-1), 0)
    bounds = F.pad(blocks.sum(2).cumsum(1), (1, 0))
    # A threshold in (0, total] never lands on a block or a token of probability 0.
    threshold = (1 - uniforms) * bounds[:, -1:]
    block = (torch.searchsorted(bounds, threshold) - 1).clamp_(0, blocks.shape[1] - 1)
    inside = blocks.gather(1, block[..., None].expand(-1, -1, _BLOCK))[:, 0].cumsum(1)
    return block * _BLOCK + torch.searchsorted(inside, (threshold - bounds.gather(1, block)).minimum(inside[:, -1:]))


def _blocks(scores: Tensor, fill: float) -> Tensor:
    spare = -scores.shape[1] % _BLOCK
    return (F.pad(scores, (0, spare), value=fill) if spare else scores).unflatten(1, (-1, _BLOCK))
