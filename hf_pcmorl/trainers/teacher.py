"""A teacher learns to tell a run of sentences from its reverse.

    L = cos(f(S), f(S in reverse)) + direction_weight × softplus(−κ [f(S)₀ − f(S in reverse)₀])

The first term is the paper's. It falls just as well if each text gets a direction of its own, and then says nothing of
which order is right. The second makes one coordinate mean "forward" for all texts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..data.rows import Row
from ..errors import InputError
from ..metrics.display import score_table
from ..processes import Processes
from ..randomness import RowRandom
from ..rewards.teacher import TeacherReward, sentence_ids, true_order_share
from ..teachers import TeacherConfig, TeacherModel
from .arguments import TrainingArguments
from .cards import teacher_card
from .checkpoints import TrainerState
from .objective import Objective, Sums, Validation

_SHARPNESS = 4.0  # κ


@dataclass
class TeacherArguments(TrainingArguments):
    config_class: ClassVar[type] = TeacherConfig

    batch_size: int = 256
    num_train_epochs: float = 20.0
    optim: str = "adamw"
    learning_rate: float | None = 3e-3
    max_validation_rows: int = 1000
    min_word_count: int = 5
    direction_weight: float = 4.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_not_negative("min_word_count", "direction_weight")


def documents(rows: Sequence[Row]) -> list[str]:
    """The rows' references, such as a recipe's directions, or else their sources."""
    return [text for row in rows for text in row.references or [row.text]]


class TeacherObjective(Objective):
    def __init__(
        self, model: TeacherModel, tokenizer: PreTrainedTokenizerBase, rows: Sequence[Row], arguments: TeacherArguments
    ) -> None:
        super().__init__(model, tokenizer, arguments)
        self.direction_weight = arguments.direction_weight
        least = model.config.min_window
        self.texts = [own for _, own in sentence_ids(tokenizer, documents(rows)) if len(own) >= least]
        if not self.texts:
            raise InputError(
                f"no training text has {least} sentences: give whole texts, one a row, or lower min_window"
            )
        self.lengths = np.ones((len(self.texts), 2), dtype=int)

    def prepare(self, examples: Sequence[int], random: RowRandom, step: int) -> tuple[Any, Sums]:
        config, windows = self.model.config, []
        for example, (for_length, for_start) in zip(examples, random.uniform(2).tolist(), strict=True):
            text = self.texts[example]
            length = len(text)
            if config.order == "relative":
                length = config.min_window + int(for_length * (min(length, config.max_window) - config.min_window + 1))
            start = int(for_start * (len(text) - length + 1))
            windows.append(text[start : start + length])
        return windows, {"windows": torch.tensor(float(len(windows)), device=self.model.device)}

    def forward(self, batch: list[list[list[int]]], totals: Sums) -> tuple[Tensor, Sums]:
        lengths = torch.tensor(list(map(len, batch)), device=self.model.device)
        sentences = self.model.embed([sentence for window in batch for sentence in window])
        forward, backward = self.model(sentences, lengths.cumsum(0) - lengths, lengths)
        cosine = (forward * backward).sum() / totals["windows"]
        direction = F.softplus(_SHARPNESS * (backward - forward)[:, 0]).sum() / totals["windows"]
        return cosine + self.direction_weight * direction, {"cosine": cosine, "direction": direction}

    def validation(self, rows: Sequence[Row], processes: Processes) -> Validation:
        # One pass of a small model, in which each text is the reference of its neighbour: not worth splitting.
        share = processes.on_main(lambda: true_order_share(TeacherReward(self.model, self.tokenizer), documents(rows)))
        return Validation({"objective": share}, {}, {}, f"The true order beats its reverse in {share:.1f}% of texts")

    def table(self, validations: Mapping[str, dict[str, Any]]) -> str:
        return score_table(validations, {"objective": "true order wins %"})

    def card(self, state: TrainerState, repo_id: str | None) -> str:
        return teacher_card(self.model, state, repo_id)
