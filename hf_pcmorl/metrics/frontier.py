"""A model's scores as r turns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from transformers import PreTrainedTokenizerBase

from ..bulk import Generated, encode_texts, generate_texts
from ..data.rows import Row
from ..modeling_pcmorl import PCMORLModel
from .scores import Scorer, Scores


class Point(NamedTuple):
    r: float
    generated: Generated
    scores: Scores


class Sweep:
    """Generates and scores groups for the same rows, which it encodes and counts once."""

    def __init__(self, model: PCMORLModel, tokenizer: PreTrainedTokenizerBase, rows: Sequence[Row]) -> None:
        self.model, self.tokenizer, self.rows = model, tokenizer, rows
        sources = [row.source for row in rows]
        self.scorer = Scorer([row.references for row in rows], sources)
        self._ids = encode_texts(tokenizer, sources, model.config.max_text_tokens, "source")

    def at(self, r: float, **generation: Any) -> Point:
        generated = generate_texts(self.model, self.tokenizer, self._ids, r, **generation)
        unfinished = 100 - 100 * float(np.mean(generated.finished))
        return Point(r, generated, self.scorer(generated.texts) | {"unfinished_share": unfinished})

    def report(self, points: Sequence[Point]) -> dict[str, Any]:
        """The points' scores as plain data, beside the score of simply copying the input."""
        return {
            "inputs": len(self.rows),
            "frontier": [{"r": point.r} | point.scores for point in points],
            "copy_input": self.scorer.copy_input,
        }
