"""Whether one system beats another on the same inputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np


class Difference(NamedTuple):
    mean: float
    low: float
    high: float


def paired_bootstrap(ours: np.ndarray, theirs: np.ndarray, resamples: int = 2000, seed: int = 0) -> Difference:
    """The mean of `ours` − `theirs`, one value an input, with its 95% percentile interval."""
    gaps = np.asarray(ours, dtype=np.float64) - theirs
    return _resampled(lambda rows: gaps[rows].mean(), len(gaps), resamples, seed)


def gain_at_equal_diversity(
    sweep: Sequence[Mapping[str, np.ndarray]], baseline: Mapping[str, np.ndarray], resamples: int = 2000, seed: int = 0
) -> Difference:
    """The percentage by which a sweep's CIDEr exceeds a baseline's, at the baseline's Self-CIDEr.

    Each system maps "cider" and "self_cider" to one value an input. The sweep is read off the straight line between
    its two nearest points. Where all its points are more diverse than the baseline, the least diverse is taken as it
    is, and where none is as diverse, the gain is NaN.
    """
    values = np.array([[system["cider"], system["self_cider"]] for system in (baseline, *sweep)])

    def gain(rows: np.ndarray) -> float:
        cider, diversity = values[..., rows].mean(-1).T
        order = 1 + np.argsort(diversity[1:])
        return float(100 * (np.interp(diversity[0], diversity[order], cider[order], right=np.nan) / cider[0] - 1))

    return _resampled(gain, values.shape[-1], resamples, seed)


def _resampled(statistic: Callable[[np.ndarray], float], inputs: int, resamples: int, seed: int) -> Difference:
    random = np.random.default_rng(seed)
    values = [statistic(random.integers(inputs, size=inputs)) for _ in range(resamples)]
    return Difference(float(statistic(np.arange(inputs))), *np.percentile(values, [2.5, 97.5]).tolist())
