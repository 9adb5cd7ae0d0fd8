"""BLEU and ROUGE-L, as pycocoevalcap computes them. Output i is scored against the references of `owners[i]`."""

import numpy as np
from numba import njit

from .counts import ORDERS, Texts

_ROUGE_BETA = 1.2


@njit(cache=True)
def bleu_statistics(
    outputs: Texts, references: Texts, reference_starts: np.ndarray, owners: np.ndarray, skip_self: bool
) -> np.ndarray:
    """A row for each output: clipped matches and n-gram totals by order, then the closest reference length.

    With `skip_self`, the references are the outputs, and none counts as its own.
    """
    statistics = np.zeros((len(owners), 2 * ORDERS + 1), np.int64)
    matches = np.zeros(len(outputs.grams), np.int32)
    for output, owner in enumerate(owners):
        length = outputs.word_starts[output + 1] - outputs.word_starts[output]
        closest = -1
        for reference in range(reference_starts[owner], reference_starts[owner + 1]):
            if skip_self and reference == output:
                continue
            other = references.word_starts[reference + 1] - references.word_starts[reference]
            if closest < 0 or (abs(other - length), other) < (abs(closest - length), closest):
                closest = other
            for n in range(ORDERS):
                i, end = outputs.span_starts[ORDERS * output + n], outputs.span_starts[ORDERS * output + n + 1]
                j = references.span_starts[ORDERS * reference + n]
                while i < end and j < references.span_starts[ORDERS * reference + n + 1]:
                    x, y = outputs.grams[i], references.grams[j]
                    if x == y:
                        gain = max(0, min(outputs.counts[i], references.counts[j]) - matches[i])
                        matches[i] += gain
                        statistics[output, n] += gain
                    i, j = i + (x <= y), j + (y <= x)
        for n in range(ORDERS):
            statistics[output, ORDERS + n] = max(0, length - n)
        statistics[output, -1] = closest
    return statistics


def corpus_bleu(statistics: np.ndarray) -> np.ndarray:
    """BLEU-1 to BLEU-4, from 0 to 1, over the rows of `bleu_statistics`."""
    tiny, small = 1e-15, 1e-9  # pycocoevalcap's guards against 0 / 0
    sums = statistics.sum(0)
    precisions = (sums[:ORDERS] + tiny) / (sums[ORDERS:-1] + small)
    ratio = (sums[ORDERS] + tiny) / (sums[-1] + small)
    return np.cumprod(precisions) ** (1 / np.arange(1, ORDERS + 1)) * np.exp(min(0, 1 - 1 / ratio))


@njit(cache=True)
def rouge_l(outputs: Texts, references: Texts, reference_starts: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each output's F-measure, from 0 to 1, of its best precision and its best recall over the references."""
    scores = np.zeros(len(owners))
    for output, owner in enumerate(owners):
        text = outputs.words[outputs.word_starts[output] : outputs.word_starts[output + 1]]
        table = np.empty(len(text) + 1, np.int64)
        precision = recall = 0.0
        for reference in range(reference_starts[owner], reference_starts[owner + 1]):
            other = references.words[references.word_starts[reference] : references.word_starts[reference + 1]]
            common = _longest_common_subsequence(text, other, table)
            if common:
                precision, recall = max(precision, common / len(text)), max(recall, common / len(other))
        if precision:
            scores[output] = (1 + _ROUGE_BETA**2) * precision * recall / (recall + _ROUGE_BETA**2 * precision)
    return scores


@njit(cache=True)
def _longest_common_subsequence(text: np.ndarray, other: np.ndarray, table: np.ndarray) -> int:
    table[:] = 0
    for word in other:
        diagonal = 0
        for at in range(len(text)):
            above = table[at + 1]
            table[at + 1] = diagonal + 1 if text[at] == word else max(above, table[at])
            diagonal = above
    return table[-1]


@njit(cache=True)
def copies(outputs: Texts, sources: Texts, owners: np.ndarray) -> np.ndarray:
    """`is_copy` of each output and the source `owners[output]`."""
    found = np.zeros(len(owners), np.bool_)
    for output, owner in enumerate(owners):
        at, end = sources.word_starts[owner], sources.word_starts[owner + 1]
        for word in outputs.words[outputs.word_starts[output] : outputs.word_starts[output + 1]]:
            at += at < end and word == sources.words[at]
        found[output] = sources.word_starts[owner] < at == end
    return found
