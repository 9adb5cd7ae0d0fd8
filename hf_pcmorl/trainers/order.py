"""Which examples each step trains on: a function of the seed and the step, so a resumed run sees the same ones."""

import math

import numpy as np

_BATCHES_PER_POOL = 64


class BatchOrder:
    """Every epoch shuffles the examples, and batches those of like length within pools, which saves padding."""

    def __init__(self, lengths: np.ndarray, batch_size: int, seed: int) -> None:
        # By the longer side: sorting by one side would give whole batches that only shorten, or only lengthen.
        self._longer = lengths.max(1)
        self._batch_size, self._seed = batch_size, seed
        self.steps_per_epoch = math.ceil(len(lengths) / batch_size)
        self._epoch = -1
        self._batches: list[np.ndarray] = []

    def __getitem__(self, step: int) -> np.ndarray:
        epoch, position = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._shuffle(epoch)
        return self._batches[position]

    def _shuffle(self, epoch: int) -> list[np.ndarray]:
        random = np.random.default_rng([self._seed, epoch])
        order = random.permutation(len(self._longer))
        pools = np.arange(len(order)) // (self._batch_size * _BATCHES_PER_POOL)
        batches = np.array_split(order[np.lexsort((self._longer[order], pools))], self.steps_per_epoch)
        return [batches[at] for at in random.permutation(len(batches))]
