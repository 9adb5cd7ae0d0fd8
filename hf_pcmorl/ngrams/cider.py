"""CIDEr-D (Vedantam et al. 2015) and Self-CIDEr (Wang and Chan 2019)."""

import numpy as np
from numba import njit

from .counts import ORDERS
from .idf import Vectors

_LENGTH_SIGMA = 6.0
_ROUNDING_NOISE = 1e-12  # a square root would lift such an eigenvalue to 1e-6


@njit(cache=True, inline="always")
def _cosine(left: Vectors, a: int, right: Vectors, b: int, clip: bool) -> float:
    """Mean cosine over the n-gram orders of texts a and b. `clip` caps a's weights at b's."""
    left_grams, right_grams = left.texts.grams, right.texts.grams
    total = 0.0
    for n in range(ORDERS):
        left_span, right_span = ORDERS * a + n, ORDERS * b + n
        i, left_end = left.texts.span_starts[left_span], left.texts.span_starts[left_span + 1]
        j, right_end = right.texts.span_starts[right_span], right.texts.span_starts[right_span + 1]
        product = 0.0
        while i < left_end and j < right_end:
            x, y = left_grams[i], right_grams[j]
            if x == y:
                product += (min(left.weights[i], right.weights[j]) if clip else left.weights[i]) * right.weights[j]
            i, j = i + (x <= y), j + (y <= x)
        if product > 0:
            total += product / (left.norms[left_span] * right.norms[right_span])
    return total / ORDERS


@njit(cache=True)
def cider_d(outputs: Vectors, references: Vectors, reference_starts: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each output's score, from 0 to 10, against the references of the input `owners[output]`."""
    # pycocoevalcap takes a text's length to be its number of bigrams.
    output_lengths = np.maximum(np.diff(outputs.texts.word_starts) - 1, 0)
    reference_lengths = np.maximum(np.diff(references.texts.word_starts) - 1, 0)
    scores = np.zeros(len(owners))
    for output, owner in enumerate(owners):
        first, end = reference_starts[owner], reference_starts[owner + 1]
        for reference in range(first, end):
            gap = output_lengths[output] - reference_lengths[reference]
            penalty = np.exp(-(gap**2) / (2 * _LENGTH_SIGMA**2))
            scores[output] += 10 * penalty * _cosine(outputs, output, references, reference, True) / (end - first)
    return scores


@njit(cache=True)
def similarities(vectors: Vectors, groups: np.ndarray) -> np.ndarray:
    words, starts = vectors.texts.words, vectors.texts.word_starts
    count, size = groups.shape
    matrices = np.zeros((count, size, size))
    for group in range(count):
        for row in range(size):
            for column in range(row + 1):
                a, b = groups[group, row], groups[group, column]
                length = starts[a + 1] - starts[a]
                same = length == starts[b + 1] - starts[b]
                for at in range(length if same else 0):
                    same = same and words[starts[a] + at] == words[starts[b] + at]
                # An empty text is similar to nothing, itself included, so it adds no diversity.
                value = min(length, 1) if same else _cosine(vectors, a, vectors, b, False)
                matrices[group, row, column] = matrices[group, column, row] = value
    return matrices


def self_cider(vectors: Vectors, groups: np.ndarray) -> np.ndarray:
    """−ln(√λ_max / Σ √λ_i) / ln K, from 0 to 1, for each row of the (groups, K) text indices. K is at least 2."""
    return diversity(similarities(vectors, groups))


def diversity(matrices: np.ndarray) -> np.ndarray:
    """Self-CIDEr from (groups, K, K) similarities."""
    eigenvalues = np.linalg.eigvalsh(matrices)
    roots = np.sqrt(np.where(eigenvalues > _ROUNDING_NOISE, eigenvalues, 0))
    ratio = np.divide(roots.sum(1), roots[:, -1], out=np.ones(len(roots)), where=roots[:, -1] > 0)
    return np.log(ratio) / np.log(matrices.shape[1])
