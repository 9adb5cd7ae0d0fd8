"""Validation: groups at several r, scored as they would be reported, beside the objective's own figure."""

from collections.abc import Sequence

import numpy as np
import torch

from ..bulk import generate_texts
from ..data.rows import Row
from ..metrics.scores import Scorer
from .arguments import TrainingArguments
from .objective import Objective

SHOWN_SCORES = {
    "cider": "CIDEr",
    "self_cider": "Self-CIDEr",
    "copy_share": "copies %",
    "unfinished_share": "unfinished %",
}


class Validation:
    def __init__(self, objective: Objective, rows: Sequence[Row], arguments: TrainingArguments) -> None:
        self.objective, self.arguments = objective, arguments
        self.rows = rows
        sources = [row.source for row in rows]
        ids = objective.encode(sources)
        self.sources = [ids[source] for source in sources]
        self.scorer = Scorer([row.references for row in rows], sources)

    @torch.no_grad()
    def __call__(self) -> dict[str, float]:
        objective, arguments = self.objective.eval(), self.arguments
        groups = {
            r: generate_texts(
                objective.model, objective.tokenizer, self.sources, r, arguments.group_size, seed=arguments.seed
            )
            for r in arguments.validation_r
        }
        figures = objective.validate(self.rows, groups)
        for r, generated in groups.items():
            scores = self.scorer(generated.texts) | {"unfinished_share": 100 - 100 * float(np.mean(generated.finished))}
            figures |= {f"r={r}/{name}": value for name in SHOWN_SCORES if (value := scores[name]) is not None}
        return figures


def summary_line(figures: dict[str, float], validation_r: Sequence[float]) -> str:
    def at(r: float) -> str:
        shown = (
            f"{label} {figures[f'r={r}/{name}']:.1f}"
            for name, label in SHOWN_SCORES.items()
            if f"r={r}/{name}" in figures
        )
        return f"\n  r = {r}: " + ", ".join(shown)

    return f"objective {figures['objective']:.4f}" + "".join(map(at, validation_r))
