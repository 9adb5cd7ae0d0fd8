"""What the training loop asks of an objective."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from ..batching import TRAINING_CELLS, cells
from ..data.rows import Row
from ..errors import InputError
from ..processes import Processes
from ..randomness import RowRandom
from .checkpoints import TrainerState

Sums = dict[str, Tensor]  # totals over rows, which add up across micro-batches and processes


class Validation(NamedTuple):
    figures: dict[str, float]  # saved and logged. The best model has the highest "objective".
    saved: dict[str, Any]
    logged: dict[str, float | None]
    shown: str


class Objective(nn.Module, ABC):
    """A step has two passes over its micro-batches, so that the loss can use totals over the global batch."""

    lengths: np.ndarray  # (examples, 2): items in each example's source and, as far as known, its target
    texts_per_example = 1
    # Why `forward` gave NaN. To raise it there would leave the other processes waiting for this one's gradient.
    failure: InputError | None = None

    def __init__(self, model: Any, tokenizer: PreTrainedTokenizerBase, arguments: Any) -> None:
        super().__init__()
        self.model, self.tokenizer, self.arguments = model, tokenizer, arguments

    @abstractmethod
    def prepare(self, examples: Sequence[int], random: RowRandom, step: int) -> tuple[Any, Sums]:
        """The first pass, without gradients: a micro-batch for `forward`, and its share of the totals."""

    @abstractmethod
    def forward(self, batch: Any, totals: Sums) -> tuple[Tensor, Sums]:
        """The micro-batch's share of the global loss, and of the figures to log."""

    @abstractmethod
    def validation(self, rows: Sequence[Row], processes: Processes) -> Validation:
        """Over all the rows, each counted once. Every process calls it, and gets the same."""

    @abstractmethod
    def table(self, validations: Mapping[str, dict[str, Any]]) -> str:
        """Entries of `TrainerState.validations` side by side, under their labels."""

    @abstractmethod
    def card(self, state: TrainerState, repo_id: str | None) -> str:
        """The text of the model's README."""

    @property
    def padded_lengths(self) -> np.ndarray:
        """The columns of `lengths` that batches are sorted by."""
        return self.lengths

    @property
    def training_cells(self) -> int:
        """The size of one backward pass."""
        return cells(TRAINING_CELLS, self.model.device)
