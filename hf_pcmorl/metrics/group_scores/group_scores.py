"""Our scores as a module of the evaluate library: `evaluate.load(hf_pcmorl.EVALUATE_MODULE)`."""

from typing import Any

import datasets
import evaluate

import hf_pcmorl  # evaluate copies this file out of the package, so it cannot import relatively


def _listed(texts: Any) -> Any:
    """A lone text as a list of one. The library would split it into its letters."""
    return [texts] if isinstance(texts, str) else texts


class GroupScores(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        texts = datasets.Sequence(datasets.Value("string"))
        return evaluate.MetricInfo(
            description="BLEU, ROUGE-L, CIDEr, Self-CIDEr, mBLEU and distinct-n of a group of texts for each input.",
            citation="",
            inputs_description="predictions, references: a text or a list of texts for each input. "
            "Other keywords go to hf_pcmorl.score.",
            features=datasets.Features(predictions=texts, references=texts),
        )

    def add(self, *, prediction: Any, reference: Any) -> None:
        """Add one input's texts."""
        self.add_batch(predictions=[prediction], references=[reference])

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        """Add several inputs' texts."""
        super().add_batch(predictions=list(map(_listed, predictions)), references=list(map(_listed, references)))

    def _compute(self, predictions: list[Any], references: list[Any], **options: Any) -> Any:
        return hf_pcmorl.score(predictions, references, **options)
