"""The group that maximises (1 − r) × mean estimated CIDEr + r × β × Self-CIDEr."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..ngrams.cider import cider_d, diversity, self_cider, similarities
from ..ngrams.counts import count_ngrams
from ..ngrams.idf import IDF
from ..ngrams.words import words

# Chosen on validation sentences.
_SOURCE_SHARE = 0.3
_LIKELIHOOD_WEIGHT = 0.2  # CIDEr, from 0 to 10, for a nat
_BETA = 4.0
_HIGHEST_R = 0.9  # at 1, fidelity would count for nothing
_MOST_PASSES = 3


class Candidate(NamedTuple):
    text: str
    log_probability: float
    place: int  # in the pool that was decoded


class Pool:
    """One input's candidates, with how faithful each seems and how alike each two are."""

    def __init__(self, source: str, candidates: Sequence[Candidate], idf: IDF) -> None:
        size, text_words = len(candidates), [words(candidate.text) for candidate in candidates]
        texts = idf.weigh(count_ngrams(text_words))
        owners = np.zeros(size, np.int64)
        consensus = cider_d(texts, texts, np.array([0, size]), owners)
        closeness = cider_d(texts, idf.weigh(count_ngrams([words(source)])), np.array([0, 1]), owners)
        likelihood = np.array([candidate.log_probability for candidate in candidates])
        self.fidelity = (1 - _SOURCE_SHARE) * consensus + _SOURCE_SHARE * closeness + _LIKELIHOOD_WEIGHT * likelihood
        self.similarity = similarities(texts, np.arange(size)[None])[0]
        origin = words(source) or text_words[self.fidelity.argmax()]  # a picture has no words of its own
        with_source = idf.weigh(count_ngrams([*text_words, origin]))
        self.departure = self_cider(with_source, np.column_stack([np.arange(size), np.full(size, size)]))

    def best_group(self, allowed: np.ndarray, size: int, r: float) -> np.ndarray:
        r = min(r, _HIGHEST_R)
        weight = _BETA * r / (1 - r)
        # A lone text has no group to differ from, so its diversity is that of the pair it makes with its source.
        merit = self.fidelity + weight * self.departure if size == 1 else self.fidelity
        return best_group(merit, self.similarity, allowed, size, weight)


def best_group(
    fidelity: np.ndarray, similarity: np.ndarray, allowed: np.ndarray, size: int, weight: float
) -> np.ndarray:
    """Up to `size` of the indices `allowed`, most faithful first, for mean fidelity + `weight` × Self-CIDEr.

    The group is grown greedily, and then each member in turn is swapped for the best outsider.
    """

    def best_addition(group: list[int]) -> int:
        outsiders = allowed[~np.isin(allowed, group)]
        trials = np.column_stack([np.tile(group, (len(outsiders), 1)), outsiders])
        spread = diversity(similarity[trials[:, :, None], trials[:, None]])
        return int(outsiders[np.argmax(fidelity[trials].mean(1) + weight * spread)])

    by_fidelity = allowed[np.argsort(-fidelity[allowed], kind="stable")]
    if len(allowed) <= size or size == 1:
        return by_fidelity[:size]
    group = [int(by_fidelity[0])]
    while len(group) < size:
        group.append(best_addition(group))
    for _ in range(_MOST_PASSES):
        before = set(group)
        for _ in range(size):
            group = [*group[1:], best_addition(group[1:])]
        if set(group) == before:
            break
    return by_fidelity[np.isin(by_fidelity, group)]
