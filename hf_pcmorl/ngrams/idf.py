"""Inverse document frequencies, and texts weighted by them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from ..errors import InputError
from .counts import ORDERS, Texts, count_words, starts_of

_MOST_SAVED = 16384
_LEAST_SAVED_FREQUENCY = 5  # a rarer n-gram's hash could confirm that a text was trained on


class Vectors(NamedTuple):
    """Tf-idf vectors: one weight for each entry of `texts.grams`, and one norm for each span."""

    texts: Texts
    weights: np.ndarray
    norms: np.ndarray


class IDF:
    """ln N − ln max(1, df), where a document is all the references of one input."""

    _floor = 1

    def __init__(self, references: Texts, document_starts: np.ndarray) -> None:
        self.documents = len(document_starts) - 1
        if self.documents < 2:
            raise InputError(
                f"CIDEr needs at least 2 inputs, got {self.documents}: it weighs each n-gram by how few of the inputs' "
                "references hold it, so with one input every weight is 0"
            )
        self._keys, self._frequencies = _document_frequencies(references, document_starts)

    def weigh(self, texts: Texts) -> Vectors:
        return Vectors(texts, *_weigh(texts, self._keys, self._frequencies, self.documents, self._floor))


class SavedIDF(IDF):
    """From a `common_ngrams` table. What it lacks is a little rarer than its rarest; if empty, all weigh alike."""

    def __init__(self, table: np.ndarray, documents: int) -> None:
        self._keys, self._frequencies = _tabulate(table[:, 0].astype(np.uint64), table[:, 1].astype(np.int32))
        self._floor = int(table[:, 1].min()) - 1 if len(table) else 1
        self.documents = max(2, documents)


def common_ngrams(references: Sequence[Sequence[str]]) -> tuple[np.ndarray, int]:
    """The IDF that is saved with a model: (n-grams, 2) hashes and frequencies, and the number of documents."""
    counted = count_words(text for texts in references for text in texts)
    keys, frequencies = _document_frequencies(counted, starts_of(references))
    common = np.flatnonzero(frequencies >= _LEAST_SAVED_FREQUENCY)
    kept = common[np.argsort(-frequencies[common], kind="stable")[:_MOST_SAVED]]
    return np.stack([keys[kept].astype(np.int64), frequencies[kept]], axis=1), len(references)


@njit(cache=True, inline="always")
def _slot(keys: np.ndarray, frequencies: np.ndarray, gram: np.uint64) -> np.int64:
    """Where `gram` is, or would go, in an open-addressed table whose size is a power of two."""
    last = len(keys) - 1
    slot = np.int64(gram & np.uint64(last))
    while frequencies[slot] and keys[slot] != gram:
        slot = (slot + 1) & last
    return slot


@njit(cache=True)
def _empty_table(entries: int) -> tuple[np.ndarray, np.ndarray]:
    size = 2
    while size < 1.25 * entries + 1:
        size *= 2
    return np.zeros(size, np.uint64), np.zeros(size, np.int32)


@njit(cache=True)
def _tabulate(grams: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys, frequencies = _empty_table(len(grams))
    for at, gram in enumerate(grams):
        slot = _slot(keys, frequencies, gram)
        keys[slot], frequencies[slot] = gram, counts[at]
    return keys, frequencies


@njit(cache=True)
def _document_frequencies(texts: Texts, document_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys, frequencies = _empty_table(len(texts.grams))
    last_seen = np.full(len(keys), -1, np.int32)
    bounds = texts.span_starts[ORDERS * document_starts]
    for document in range(len(bounds) - 1):
        for gram in texts.grams[bounds[document] : bounds[document + 1]]:
            slot = _slot(keys, frequencies, gram)
            if last_seen[slot] != document:
                keys[slot], last_seen[slot] = gram, document
                frequencies[slot] += 1
    return keys, frequencies


@njit(cache=True)
def _weigh(
    texts: Texts, keys: np.ndarray, frequencies: np.ndarray, documents: int, floor: int
) -> tuple[np.ndarray, np.ndarray]:
    weights, norms = np.empty(len(texts.grams)), np.zeros(len(texts.span_starts) - 1)
    rarest = np.log(documents / floor)
    for span in range(len(norms)):
        for at in range(texts.span_starts[span], texts.span_starts[span + 1]):
            frequency = frequencies[_slot(keys, frequencies, texts.grams[at])]
            weights[at] = texts.counts[at] * (np.log(documents / frequency) if frequency > floor else rarest)
            norms[span] += weights[at] ** 2
    return weights, np.sqrt(norms)
