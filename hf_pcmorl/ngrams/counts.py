"""Texts as hashed words and sorted n-gram counts: the form that every kernel reads."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from .words import word_lines

ORDERS = 4
_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_SPACE, _NEWLINE = ord(" "), ord("\n")


class Texts(NamedTuple):
    """Text t has words[word_starts[t]:word_starts[t + 1]]; its n-grams of order n + 1 lie in span ORDERS × t + n."""

    words: np.ndarray  # 64-bit hashes, the same in every process
    word_starts: np.ndarray
    grams: np.ndarray  # hashes, sorted within a span
    counts: np.ndarray
    span_starts: np.ndarray


def count_ngrams(texts: Iterable[Sequence[str]]) -> Texts:
    """Count the n-grams of texts that are already split into words."""
    return _counted("".join([" ".join(text) + "\n" for text in texts]).encode(errors="surrogatepass"), ())


def count_words(texts: Iterable[str], ended: Sequence[bool] = ()) -> Texts:
    """Count the n-grams of texts' `words`. Where `ended` is true of a text that has words, its end is one more."""
    return _counted(word_lines(texts), ended)


def _counted(lines: bytes, ended: Sequence[bool]) -> Texts:
    words, word_starts = _hash_words(np.frombuffer(lines, dtype=np.uint8), np.array(ended, dtype=bool))
    return Texts(words, word_starts, *_count(words, word_starts))


def starts_of(groups: Iterable[Sequence[object]]) -> np.ndarray:
    """Where each group begins once all are laid end to end, and where the last one ends."""
    return np.cumsum([0, *map(len, groups)], dtype=np.int64)


@njit(cache=True)
def _hash_words(data: np.ndarray, ended: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    words = np.empty(len(data) // 2 + 1 + len(ended), np.uint64)
    starts = np.zeros((data == _NEWLINE).sum() + 1, np.int64)
    word_count, text_count, value = 0, 0, _FNV_OFFSET
    for byte in data:
        if byte != _SPACE and byte != _NEWLINE:
            value = (value ^ np.uint64(byte)) * _FNV_PRIME
        elif value != _FNV_OFFSET:
            words[word_count] = value
            word_count, value = word_count + 1, _FNV_OFFSET
        if byte == _NEWLINE:
            if len(ended) and ended[text_count] and word_count > starts[text_count]:
                words[word_count] = _FNV_OFFSET  # the hash of no word
                word_count += 1
            text_count += 1
            starts[text_count] = word_count
    return words[:word_count], starts


@njit(cache=True)
def _count(words: np.ndarray, word_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    texts = len(word_starts) - 1
    grams = np.empty(ORDERS * len(words), np.uint64)
    counts = np.empty(ORDERS * len(words), np.int32)
    span_starts = np.zeros(ORDERS * texts + 1, np.int64)
    rolling = np.zeros(len(words), np.uint64)  # the hash of the n-gram that starts at each word
    used = 0
    for text in range(texts):
        first = word_starts[text]
        for n in range(ORDERS):
            begin = used
            for at in range(first, word_starts[text + 1] - n):
                mixed = (rolling[at] + words[at + n]) * _MIX
                gram = rolling[at] = mixed ^ (mixed >> np.uint64(32))
                used = _insert(grams, counts, begin, used, gram)
            span_starts[ORDERS * text + n + 1] = used
    return grams[:used], counts[:used], span_starts


@njit(cache=True, inline="always")
def _insert(grams: np.ndarray, counts: np.ndarray, begin: int, end: int, gram: np.uint64) -> int:
    """Count `gram` in the sorted span [begin, end), and return the new end. Insertion suits spans of a sentence."""
    at = end
    while at > begin and grams[at - 1] > gram:
        at -= 1
    if at > begin and grams[at - 1] == gram:
        counts[at - 1] += 1
        return end
    for later in range(end, at, -1):
        grams[later], counts[later] = grams[later - 1], counts[later - 1]
    grams[at], counts[at] = gram, 1
    return end + 1


def distinct_shares(texts: Texts, owners: np.ndarray, order: int) -> np.ndarray:
    """For each owner, its texts' distinct n-grams of one order as a share of all of them; 0 where there are none."""
    spans = np.repeat(np.arange(len(texts.span_starts) - 1), np.diff(texts.span_starts))
    wanted, size = spans % ORDERS == order - 1, owners[-1] + 1
    own = owners[spans[wanted] // ORDERS]
    firsts = np.unique(texts.grams[wanted] + own.astype(np.uint64), return_index=True)[1]
    return np.bincount(own[firsts], minlength=size) / np.bincount(own, texts.counts[wanted], size).clip(min=1)
