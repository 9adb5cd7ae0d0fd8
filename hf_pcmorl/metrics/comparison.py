"""Several systems on the same inputs, each a point or a sweep."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .bootstrap import difference_at_equal_diversity, intervals
from .scores import PerInput, Scores

Systems = Mapping[str, Mapping[str, tuple[Scores, PerInput]]]  # by name, then by each point's label


def frontier_area(points: Iterable[Scores]) -> float:
    """The mean, over Self-CIDEr from 0 to 100, of the best CIDEr that the points give with at least that diversity.

    Points that another beats on both counts are dropped, and the rest are joined by straight lines.
    """
    best: list[tuple[float, float]] = []
    for diversity, cider in sorted(((one["self_cider"] or 0, one["cider"] or 0) for one in points), reverse=True):
        if not best or cider > best[-1][1]:
            best.append((diversity, cider))
    diversities, ciders = np.array([(0, best[-1][1]), *reversed(best)]).T
    return float(np.trapezoid(ciders, diversities) / 100)


def compare(systems: Systems) -> dict[str, Any]:
    """Each point's scores, each sweep's area, and the paired lead over the others of the first sweep or system."""
    sweeps = [name for name, points in systems.items() if len(points) > 1]
    leader = (sweeps or list(systems))[0]
    ours = [values for _, values in systems[leader].values()]
    return {
        "systems": {
            name: {label: scores | intervals(values) for label, (scores, values) in points.items()}
            for name, points in systems.items()
        },
        "area": {name: frontier_area(scores for scores, _ in systems[name].values()) for name in sweeps},
        "compared": leader,
        "differences": {
            name: {label: difference_at_equal_diversity(ours, values) for label, (_, values) in points.items()}
            for name, points in systems.items()
            if name != leader
        },
    }
