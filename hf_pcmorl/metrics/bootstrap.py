"""Whether one system beats another on the same inputs."""

from typing import NamedTuple

import numpy as np


class Difference(NamedTuple):
    mean: float
    low: float
    high: float


def paired_bootstrap(ours: np.ndarray, theirs: np.ndarray, resamples: int = 2000, seed: int = 0) -> Difference:
    """The mean of `ours` − `theirs`, one value an input, with its 95% percentile interval."""
    gaps = np.asarray(ours, dtype=np.float64) - theirs
    random = np.random.default_rng(seed)
    means = [gaps[random.integers(len(gaps), size=len(gaps))].mean() for _ in range(resamples)]
    return Difference(float(gaps.mean()), *np.percentile(means, [2.5, 97.5]).tolist())
