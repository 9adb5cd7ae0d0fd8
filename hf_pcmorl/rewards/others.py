"""Rewards for a text beside the paper's: BLEU, ROUGE-L, BERTScore and length."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..ngrams.counts import ORDERS, count_words, starts_of
from ..ngrams.overlap import bleu_statistics, rouge_l
from ..ngrams.words import words
from .interface import is_paid


@dataclass
class FidelityReward:
    """A score from 0 to 1 against the references. An unfinished text earns 0, as does a copy unless `reward_copies`."""

    reward_copies: bool = False

    def __call__(
        self,
        outputs: Sequence[str],
        references: Sequence[Sequence[str]],
        sources: Sequence[str] | None = None,
        finished: Sequence[bool] | None = None,
    ) -> np.ndarray:
        unpaid = [""] * len(outputs) if self.reward_copies or sources is None else sources
        return self.score(outputs, references) * is_paid(outputs, unpaid, finished)

    def score(self, outputs: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        raise NotImplementedError


def _counted(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> tuple[Any, ...]:
    """The arguments of the overlap kernels."""
    truths = count_words(text for own in references for text in own)
    return count_words(outputs), truths, starts_of(references), np.arange(len(outputs))


@dataclass
class BleuReward(FidelityReward):
    """One text's BLEU, with one added to both counts of the orders above 1, so that a miss there is not 0.

    >>> BleuReward(order=1)(["a dog runs away"], [["a dog runs"]])
    array([0.75])
    """

    order: int = ORDERS

    def score(self, outputs: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        counts, added = bleu_statistics(*_counted(outputs, references), False), np.arange(ORDERS) > 0
        precisions = (counts[:, :ORDERS] + added) / (counts[:, ORDERS:-1] + added).clip(min=1)
        brevity = np.exp(np.minimum(0, 1 - counts[:, -1] / counts[:, ORDERS].clip(min=1)))
        return brevity * precisions[:, : self.order].prod(1) ** (1 / self.order)


class RougeReward(FidelityReward):
    def score(self, outputs: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        return rouge_l(*_counted(outputs, references))


@dataclass
class BertScoreReward(FidelityReward):
    model: str = "roberta-large"

    def __post_init__(self) -> None:
        from ..bertscore import BertScore

        self._scorer = BertScore(self.model)

    def score(self, outputs: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        # Plain scores lie so close together that the 0 of an unpaid text would drown all else.
        scores = self._scorer(outputs, references)
        return scores.get("bertscore_rescaled", scores["bertscore"]).clip(min=0)


@dataclass
class LengthReward:
    """The lesser of two lengths over the greater: the text's, and `target` words, or its references', or its source's.

    >>> LengthReward(target=4)(["a dog runs"], [[]], [""])
    array([0.75])
    """

    target: float | None = None

    def __call__(
        self, outputs: Sequence[str], references: Sequence[Sequence[str]], sources: Sequence[str]
    ) -> np.ndarray:
        wanted = [
            self.target or float(np.mean([len(words(text)) for text in own or [source]]))
            for own, source in zip(references, sources, strict=True)
        ]
        lengths = [len(words(text)) for text in outputs]
        return np.minimum(lengths, wanted) / np.maximum(lengths, wanted).clip(min=1)
