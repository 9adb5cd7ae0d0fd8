"""Inverse document frequencies, and texts weighted by them."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ..errors import InputError
from .counts import ORDERS, Texts


class Vectors(NamedTuple):
    """Tf-idf vectors: one weight for each entry of `texts.grams`, and one norm for each span."""

    texts: Texts
    weights: np.ndarray
    norms: np.ndarray


class IDF:
    """ln N − ln max(1, df), where a document is all the references of one input."""

    def __init__(self, references: Texts, document_starts: np.ndarray) -> None:
        self.documents = len(document_starts) - 1
        if self.documents < 2:
            raise InputError(
                f"CIDEr needs at least 2 inputs, got {self.documents}: it weighs each n-gram by how few of the inputs' "
                "references hold it, so with one input every weight is 0"
            )
        self._keys, self._frequencies = _document_frequencies(references, document_starts)

    def weigh(self, texts: Texts) -> Vectors:
        return Vectors(texts, *_weigh(texts, self._keys, self._frequencies, self.documents))


@njit(cache=True, inline="always")
def _slot(keys: np.ndarray, frequencies: np.ndarray, gram: np.uint64) -> np.int64:
    """Where `gram` is, or would go, in an open-addressed table whose size is a power of two."""
    last = len(keys) - 1
    slot = np.int64(gram & np.uint64(last))
    while frequencies[slot] and keys[slot] != gram:
        slot = (slot + 1) & last
    return slot


@njit(cache=True)
def _document_frequencies(texts: Texts, document_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = 2
    while size < 1.25 * len(texts.grams) + 1:
        size *= 2
    keys, frequencies, last_seen = np.zeros(size, np.uint64), np.zeros(size, np.int32), np.full(size, -1, np.int32)
    bounds = texts.span_starts[ORDERS * document_starts]
    for document in range(len(bounds) - 1):
        for gram in texts.grams[bounds[document] : bounds[document + 1]]:
            slot = _slot(keys, frequencies, gram)
            if last_seen[slot] != document:
                keys[slot], last_seen[slot] = gram, document
                frequencies[slot] += 1
    return keys, frequencies


@njit(cache=True)
def _weigh(texts: Texts, keys: np.ndarray, frequencies: np.ndarray, documents: int) -> tuple[np.ndarray, np.ndarray]:
    weights, norms = np.empty(len(texts.grams)), np.zeros(len(texts.span_starts) - 1)
    for span in range(len(norms)):
        for at in range(texts.span_starts[span], texts.span_starts[span + 1]):
            frequency = frequencies[_slot(keys, frequencies, texts.grams[at])]
            weights[at] = texts.counts[at] * np.log(documents / max(1, frequency))
            norms[span] += weights[at] ** 2
    return weights, np.sqrt(norms)
