"""BERTScore (Zhang et al. 2020), through the bert-score package."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from transformers import AutoTokenizer

from .backbones.projections import through_onednn
from .errors import InputError, unknown_name
from .quiet import quiet_transformers

_OUTPUTS_AT_ONCE = 1000  # bert-score holds the embeddings of all that it is given


class BertScore:
    """F1 against an output's best reference, at the layer that bert-score has chosen for the model, without IDF."""

    def __init__(self, model: str) -> None:
        from bert_score import BERTScorer
        from bert_score.utils import model2layers

        name = self.name = model.removeprefix("FacebookAI/")
        if name not in model2layers:
            raise unknown_name("BERTScore model", model, model2layers)
        try:
            with quiet_transformers():
                self._scorer = BERTScorer(name, lang="en")
                through_onednn(self._scorer._model)
                # bert-score asks for this space in each call, which transformers 5 ignores.
                if self._scorer._model.config.model_type in ("roberta", "gpt2"):
                    self._scorer._tokenizer = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        except OSError as error:
            raise InputError(f"cannot open the BERTScore model {model}: {error}") from error

    def __call__(self, outputs: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
        """Each output's score and, where bert-score has an English baseline for the model, its rescaled score."""
        cases = [
            (text, [other for other in own if other.strip()]) for text, own in zip(outputs, references, strict=True)
        ]
        scored = [at for at, (text, own) in enumerate(cases) if text.strip() and own]  # an empty text would raise
        values = np.zeros(len(cases))
        for start in range(0, len(scored), _OUTPUTS_AT_ONCE):
            part = scored[start : start + _OUTPUTS_AT_ONCE]
            values[part] = self._scorer.score(*map(list, zip(*(cases[at] for at in part), strict=True)))[2].numpy()
        if not Path(self._scorer.baseline_path).is_file():
            return {"bertscore": values}
        with warnings.catch_warnings(action="ignore"):  # bert-score hands torch a read-only array
            baseline = float(self._scorer.baseline_vals[2])
        rescaled = np.zeros(len(cases))
        rescaled[scored] = (values[scored] - baseline) / (1 - baseline)
        return {"bertscore": values, "bertscore_rescaled": rescaled}
