"""Our scores as a module of the evaluate library: `evaluate.load(hf_pcmorl.EVALUATE_MODULE)`."""

from typing import Any

import datasets
import evaluate

import hf_pcmorl  # evaluate copies this file out of the package, so it cannot import relatively


class GroupScores(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        # Each kind is tried in turn, and a list would pass for the letters of one text.
        kinds = (datasets.Value("string"), datasets.Sequence(datasets.Value("string")))
        return evaluate.MetricInfo(
            description="BLEU, ROUGE-L, CIDEr, Self-CIDEr, mBLEU and distinct-n of a group of texts for each input.",
            citation="",
            inputs_description="predictions, references: a text or a list of texts for each input. "
            "Other keywords go to hf_pcmorl.score.",
            features=[
                datasets.Features(predictions=outputs, references=truths) for outputs in kinds for truths in kinds
            ],
        )

    def _compute(self, predictions: list[Any], references: list[Any], **options: Any) -> Any:
        groups, truths = (
            [[texts] if isinstance(texts, str) else texts for texts in column] for column in (predictions, references)
        )
        return hf_pcmorl.score(groups, truths, **options)
