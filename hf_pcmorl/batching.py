"""Cutting texts into batches whose memory stays bounded, however long the texts are."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

DECODING_CELLS = 20_000  # texts being written × source tokens, in one batch
TRAINING_CELLS = 400_000  # texts × source tokens × target tokens, in one backward pass
_GPU_CELLS_PER_GIB = 0.25  # times the budgets above


def cells(budget: int, device: torch.device) -> int:
    """A budget for this device. A GPU idles on batches that suit a processor."""
    if device.type != "cuda":
        return budget
    return int(budget * max(1, _GPU_CELLS_PER_GIB * torch.cuda.get_device_properties(device).total_memory / 2**30))


def bounded_runs(costs: Sequence[int], budget: int, most: int | None = None) -> Iterator[slice]:
    """Consecutive runs whose padded cost, the count times the largest, fits the budget. A run has at least one item."""
    start, largest = 0, 0
    for at, cost in enumerate(costs):
        largest = max(largest, cost)
        if at > start and ((at - start + 1) * largest > budget or at - start == most):
            yield slice(start, at)
            start, largest = at, cost
    if start < len(costs):
        yield slice(start, len(costs))


def pad_right(sequences: Sequence[Sequence[int]], pad: int, device: torch.device) -> Tensor:
    padded = np.full((len(sequences), max(map(len, sequences))), pad, dtype=np.int64)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return torch.from_numpy(padded).to(device)
