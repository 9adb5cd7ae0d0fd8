"""Timing our work and its peers' in turns, so that both meet the same machine."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

_LONG = 3  # seconds, beside which warming up is nothing
_REST = 0.1  # seconds, for the last library's threads to stop spinning


class Case(NamedTuple):
    name: str
    ours: Callable
    peer: str
    settings: dict[str, Callable]  # the peer's; the fastest counts
    rounds: int = 3
    check: Callable | None = None  # takes both sides' results, and says how alike their work was


def timed(work):
    time.sleep(_REST)
    start = time.perf_counter()
    result = work()
    return getattr(result, "own_seconds", time.perf_counter() - start), result


def measure(case):
    """A first round warms up, and it or a second chooses the peer's setting. Each later one gives a ratio."""
    ours, trials = case.ours(), {label: timed(work) for label, work in case.settings.items()}
    if len(trials) > 1 and min(seconds for seconds, _ in trials.values()) < _LONG:
        trials = {label: timed(work) for label, work in case.settings.items()}
    best = min(trials, key=lambda label: trials[label][0])
    rounds = [(timed(case.ours)[0], timed(case.settings[best])[0]) for _ in range(case.rounds)]
    ratios = [peer / own for own, peer in rounds]
    own, peer = map(statistics.median, zip(*rounds, strict=True))
    return {
        "seconds": own,
        "peer": case.peer,
        "peer_setting": best,
        "peer_seconds": peer,
        "ratio": statistics.median(ratios),
        "low": min(ratios),
        "high": max(ratios),
    } | (case.check(ours, trials[best][1]) if case.check else {})
