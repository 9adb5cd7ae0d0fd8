"""Whether one system beats another on the same inputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

_WITH_INTERVALS = ("rouge_l", "cider", "self_cider", "bertscore", "bertscore_rescaled")


class Difference(NamedTuple):
    mean: float
    low: float
    high: float


def paired_bootstrap(ours: np.ndarray, theirs: np.ndarray, resamples: int = 2000, seed: int = 0) -> Difference:
    """The mean of `ours` − `theirs`, one value an input, with its 95% percentile interval."""
    gaps = np.asarray(ours, dtype=np.float64) - theirs
    return resampled(lambda rows: gaps[rows].mean(), len(gaps), resamples, seed)


def gain_at_equal_diversity(
    sweep: Sequence[Mapping[str, np.ndarray]], baseline: Mapping[str, np.ndarray], resamples: int = 2000, seed: int = 0
) -> Difference:
    """The percentage by which a sweep's CIDEr exceeds a baseline's, at the baseline's Self-CIDEr.

    Each system maps "cider" and "self_cider" to one value an input. The sweep is read off the straight line between
    its two nearest points. Where all its points are more diverse than the baseline, the least diverse is taken as it
    is, and where none is as diverse, the gain is NaN.
    """
    values = _stacked(sweep, baseline)

    def gain(rows: np.ndarray) -> float:
        ours, theirs, diversity_gap = _at_equal_diversity(values, rows)
        return 100 * (ours / theirs - 1) if diversity_gap >= 0 else np.nan

    return resampled(gain, values.shape[-1], resamples, seed)


def difference_at_equal_diversity(
    sweep: Sequence[Mapping[str, np.ndarray]], baseline: Mapping[str, np.ndarray], resamples: int = 2000, seed: int = 0
) -> dict[str, float]:
    """The same lead in points of CIDEr. Beyond a sweep's ends its nearest point is taken, and the gap is given."""
    values = _stacked(sweep, baseline)
    lead = resampled(
        lambda rows: np.subtract(*_at_equal_diversity(values, rows)[:2]), values.shape[-1], resamples, seed
    )
    return lead._asdict() | {"self_cider_gap": _at_equal_diversity(values, np.arange(values.shape[-1]))[2]}


def intervals(per_input: Mapping[str, np.ndarray], resamples: int = 2000, seed: int = 0) -> dict[str, float]:
    """The ends of the 95% interval of each main score, as `cider_low`, `cider_high` and so on."""
    ends = {}
    for name in (name for name in _WITH_INTERVALS if name in per_input):
        _, ends[f"{name}_low"], ends[f"{name}_high"] = paired_bootstrap(per_input[name], np.zeros(1), resamples, seed)
    return ends


def _stacked(sweep: Sequence[Mapping[str, np.ndarray]], baseline: Mapping[str, np.ndarray]) -> np.ndarray:
    """(systems, 2, inputs): CIDEr and Self-CIDEr, the baseline's first. A group of one has no diversity."""
    return np.array([[one["cider"], one.get("self_cider", 0 * one["cider"])] for one in (baseline, *sweep)])


def _at_equal_diversity(values: np.ndarray, rows: np.ndarray) -> tuple[float, float, float]:
    """The sweep's CIDEr, the baseline's, and how much more diverse the sweep still is there."""
    cider, diversity = (values @ np.bincount(rows, minlength=len(rows))).T / len(rows)
    order = 1 + np.argsort(diversity[1:])
    nearest = np.clip(diversity[0], diversity[order[0]], diversity[order[-1]])
    return float(np.interp(nearest, diversity[order], cider[order])), float(cider[0]), float(nearest - diversity[0])


def resampled(
    statistic: Callable[[np.ndarray], float], inputs: int, resamples: int = 2000, seed: int = 0
) -> Difference:
    random = np.random.default_rng(seed)
    values = [statistic(random.integers(inputs, size=inputs)) for _ in range(resamples)]
    return Difference(float(statistic(np.arange(inputs))), *np.percentile(values, [2.5, 97.5]).tolist())
