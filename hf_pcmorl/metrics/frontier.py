"""A model's scores as r turns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from transformers import PreTrainedTokenizerBase

from ..bulk import Generated
from ..data.rows import Row
from ..defaults import DEFAULT_GROUP_SIZE
from ..errors import InputError
from ..modeling_pcmorl import PCMORLModel
from ..ngrams.words import edit_share, words
from ..paraphrasing import generate_groups
from ..processes import ALONE, Processes
from .scores import PerInput, Scorer, Scores

_NEED_NO_REFERENCES = ("self_cider", "mbleu4", "distinct1", "distinct2", "copy_share")


class Point(NamedTuple):
    r: float
    generated: Generated
    scores: Scores
    per_input: PerInput


class Sweep:
    """Generates and scores groups for the same rows. Rows without references are scored on meaning and distance.

    Several `processes` each generate for a share of the rows, and all get the scores of the whole.
    """

    def __init__(
        self,
        model: PCMORLModel,
        tokenizer: PreTrainedTokenizerBase,
        rows: Sequence[Row],
        processes: Processes = ALONE,
        **scoring: Any,
    ) -> None:
        self.model, self.tokenizer, self.rows, self.processes = model, tokenizer, rows, processes
        self.sources = [row.source for row in rows]
        self.has_references = bool(rows[0].references)
        if not self.has_references and any(scoring.values()):
            raise InputError("--ptb, --bertscore and --lexicon need references, and the data has none")
        self.scorer = Scorer.of_rows(rows, model.config.task == "paraphrase", **scoring)

    def at(self, r: float, strategy: str, group_size: int = DEFAULT_GROUP_SIZE, **generation: Any) -> Point:
        options: dict[str, Any] = generation | {"cached": True, "r": r, "group_size": group_size}

        def groups_of(share: Sequence[Any]) -> list[tuple[list[str], list[bool]]]:
            return list(zip(*generate_groups(self.model, self.tokenizer, share, strategy, **options), strict=True))

        generated = Generated(*map(list, zip(*self.processes.split(groups_of, self.sources), strict=True)))
        scores, per_input = self.processes.on_main(lambda: self.scorer.with_inputs(generated.texts))
        if not self.has_references:
            scores = self._against_sources(generated.texts) | {name: scores[name] for name in _NEED_NO_REFERENCES}
            per_input = {name: values for name, values in per_input.items() if name in scores}
        if strategy == "select":
            scores["short_share"] = 100 * float(np.mean([len(group) < group_size for group in generated.texts]))
        else:
            scores["unfinished_share"] = 100 - 100 * float(np.mean(generated.finished))
        return Point(r, generated, scores, per_input)

    def report(self, points: Sequence[Point]) -> dict[str, Any]:
        """The points' scores as plain data and, given references, the score of simply copying the input."""
        report = {"inputs": len(self.rows), "frontier": [{"r": point.r} | point.scores for point in points]}
        return report | (
            {"copy_input": self.scorer.copy_input} if self.has_references and self.scorer.copy_input else {}
        )

    def _against_sources(self, groups: list[list[str]]) -> Scores:
        pairs = [(row.text, text) for row, group in zip(self.rows, groups, strict=True) for text in group]
        if not pairs:
            return {"meaning": 0.0, "distance": 0.0}
        meaning = np.array(self.processes.split(lambda share: list(self.model.entailment().both_ways(share)), pairs))
        distances = [edit_share(words(text), words(source)) for source, text in pairs]
        return {"meaning": 100 * float(meaning.mean()), "distance": 100 * float(np.mean(distances))}
