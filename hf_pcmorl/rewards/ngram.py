"""The paper's two rewards. EOS counts as a word, so that a text which stops short earns less than a finished one."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import ClassVar, TypeVar

import numpy as np

from ..ngrams.cider import cider_d, self_cider
from ..ngrams.counts import Texts, count_words, starts_of
from ..ngrams.idf import IDF
from ..ngrams.overlap import copies

Item = TypeVar("Item", bound=Hashable)


def _count_references(references: Iterable[Sequence[str]]) -> Texts:
    texts = list(chain.from_iterable(references))
    return count_words(texts, [True] * len(texts))


def _unique(items: Iterable[Item]) -> tuple[list[Item], np.ndarray]:
    """The distinct items, and the index of each item among them. Groups repeat themselves, so this saves most work."""
    seen: dict[Item, int] = defaultdict(count().__next__)
    index = np.fromiter(map(seen.__getitem__, items), np.int64)
    return list(seen), index


def training_idf(references: Sequence[Sequence[str]]) -> IDF:
    """IDF from the training references. It is fixed, so a text's reward never depends on its batch."""
    return IDF(_count_references(references), starts_of(references))


@dataclass
class CiderReward:
    """CIDEr-D against the references, from 0 to 10. With `reward_copies` off, a copy of the source earns 0.

    >>> reward = CiderReward(training_idf([["a dog runs"], ["a cat sleeps"]]))
    >>> reward(outputs=["a dog runs"], references=[["a dog runs"]], sources=["the dog is running"]).round(1)
    array([10.])
    """

    idf: IDF
    reward_copies: bool = False

    def __call__(
        self,
        outputs: Sequence[str],
        references: Sequence[Sequence[str]],
        sources: Sequence[str] | None = None,
        finished: Sequence[bool] | None = None,
    ) -> np.ndarray:
        reference_sets, owners = _unique(map(tuple, references))
        counted = count_words(outputs, finished or [True] * len(outputs))
        truths = self.idf.weigh(_count_references(reference_sets))
        scores = cider_d(self.idf.weigh(counted), truths, starts_of(reference_sets), owners)
        if sources and not self.reward_copies:
            distinct, index = _unique(sources)
            scores[copies(counted, count_words(distinct), index)] = 0
        return scores


@dataclass
class SelfCiderReward:
    """Self-CIDEr of each group of K texts, from 0 to 1. A group of one has no diversity.

    >>> reward = SelfCiderReward(training_idf([["a dog runs"], ["a cat sleeps"]]))
    >>> reward(outputs=[["a dog runs", "a dog runs"], ["a dog runs", "cats sleep"]]).round(1)
    array([0., 1.])
    """

    level: ClassVar[str] = "group"
    idf: IDF

    def __call__(
        self, outputs: Sequence[Sequence[str]], finished: Sequence[Sequence[bool]] | None = None
    ) -> np.ndarray:
        if len(outputs[0]) < 2:
            return np.zeros(len(outputs))
        flags = finished or [[True] * len(group) for group in outputs]
        cases, index = _unique(zip(chain(*outputs), chain(*flags), strict=True))
        vectors = self.idf.weigh(count_words(*zip(*cases, strict=True)))
        return self_cider(vectors, index.reshape(len(outputs), -1))
