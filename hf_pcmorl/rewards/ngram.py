"""The paper's two rewards. EOS counts as a word, so that a text which stops short earns less than a finished one."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from ..ngrams.cider import cider_d, self_cider
from ..ngrams.counts import Texts, count_ngrams, starts_of
from ..ngrams.idf import IDF
from ..ngrams.words import is_copy, words

_EOS = "</s>"  # `words` never gives this
Item = TypeVar("Item", bound=Hashable)


def _ended(text_words: list[str], finished: bool = True) -> list[str]:
    return [*text_words, _EOS] if finished and text_words else text_words


def _count_references(references: Iterable[Sequence[str]]) -> Texts:
    return count_ngrams(_ended(words(text)) for texts in references for text in texts)


def _unique(items: Iterable[Item]) -> tuple[list[Item], np.ndarray]:
    """The distinct items, and the index of each item among them. Groups repeat themselves, so this saves most work."""
    seen: dict[Item, int] = {}
    index = np.array([seen.setdefault(item, len(seen)) for item in items], dtype=np.int64)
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
        cases, index = _unique(
            zip(
                outputs, finished or [True] * len(outputs), owners.tolist(), sources or [""] * len(outputs), strict=True
            )
        )
        texts, flags, case_owners, case_sources = zip(*cases, strict=True)
        text_words = [words(text) for text in texts]
        scores = cider_d(
            self.idf.weigh(count_ngrams(map(_ended, text_words, flags))),
            self.idf.weigh(_count_references(reference_sets)),
            starts_of(reference_sets),
            np.array(case_owners, dtype=np.int64),
        )
        if not self.reward_copies:
            source_words = {source: words(source) for source in set(case_sources)}
            scores[list(map(is_copy, text_words, map(source_words.__getitem__, case_sources)))] = 0
        return scores[index]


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
        cases, index = _unique(case for group in zip(outputs, flags, strict=True) for case in zip(*group, strict=True))
        vectors = self.idf.weigh(count_ngrams(_ended(words(text), flag) for text, flag in cases))
        return self_cider(vectors, index.reshape(len(outputs), -1))
