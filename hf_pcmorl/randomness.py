"""Random draws that belong to a row, so that results depend on neither batching nor the number of processes."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
import torch
from torch import Tensor


def stable_seed(*key: object) -> int:
    """A 64-bit seed from plain Python values, the same in every process."""
    return int.from_bytes(blake2b(repr(key).encode(), digest_size=8).digest(), "little")


class RowRandom:
    """One random stream for each key. Every draw has shape (keys, *shape); the global generator is untouched."""

    def __init__(self, keys: Iterable[Sequence[object]], device: torch.device) -> None:
        self._streams = [np.random.default_rng(stable_seed(*key)) for key in keys]
        self._device = device

    def uniform(self, *shape: int) -> Tensor:
        return self._stack([stream.random(shape, dtype=np.float32) for stream in self._streams])

    def normal(self, *shape: int) -> Tensor:
        return self._stack([stream.standard_normal(shape, dtype=np.float32) for stream in self._streams])

    def _stack(self, draws: list[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(draws)).to(self._device)
