"""From pools of candidates to groups: screen, choose, and confirm that what was chosen keeps the meaning."""

from collections.abc import Callable, Sequence

import numpy as np

from ..ngrams.idf import IDF
from ..ngrams.words import words
from .choice import Candidate, Pool
from .screening import OWN_FAULTS, Screen

Meaning = Callable[[Sequence[tuple[str, str]], float], np.ndarray]  # whether (source, text) pairs keep so much of it

LEAST_MEANING = 0.9  # the default model gives nearly every good paraphrase more, and many bad ones over 0.5


def select_groups(
    sources: Sequence[str],
    pools: Sequence[Sequence[Candidate]],
    r: Sequence[float],
    group_size: int,
    keep: Sequence[Sequence[str]],
    idf: IDF,
    meaning: Meaning | None,
    task: str = "paraphrase",
) -> list[list[Candidate]]:
    """Up to `group_size` candidates for each source, no two with the same words. Only a paraphrase has a source."""
    candidates = [_distinct(pool) for pool in pools]
    faults = [OWN_FAULTS.get(task) or Screen(source, kept).fault for source, kept in zip(sources, keep, strict=True)]
    allowed = [
        np.array([fault(candidate.text) is None for candidate in pool], dtype=bool)
        for fault, pool in zip(faults, candidates, strict=True)
    ]
    scored = {at: Pool(sources[at], pool, idf) for at, pool in enumerate(candidates) if allowed[at].any()}
    groups: list[Sequence[int]] = [[] for _ in sources]
    # The meaning model is slow, so it sees only what gets chosen. A refusal makes its input choose again.
    confirmed: set[tuple[int, int]] = set()
    undecided = list(scored)
    while undecided:
        for at in undecided:
            groups[at] = scored[at].best_group(allowed[at].nonzero()[0], group_size, r[at]).tolist()
        if meaning is None:
            break
        new = [(at, index) for at in undecided for index in groups[at] if (at, index) not in confirmed]
        passed = meaning([(sources[at], candidates[at][index].text) for at, index in new], LEAST_MEANING)
        for (at, index), passes in zip(new, passed, strict=True):
            allowed[at][index] = passes
        confirmed.update(new)
        undecided = [at for at in undecided if not allowed[at][groups[at]].all()]
    return [[pool[index] for index in group] for pool, group in zip(candidates, groups, strict=True)]


def _distinct(pool: Sequence[Candidate]) -> list[Candidate]:
    """The likeliest spelling of each sequence of words."""
    best: dict[tuple[str, ...], Candidate] = {}
    for candidate in sorted(pool, key=lambda candidate: -candidate.log_probability):
        best.setdefault(tuple(words(candidate.text)), candidate)
    return list(best.values())
