"""What the training loop asks of an objective."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from ..batching import TRAINING_CELLS, cells, pad_right
from ..bulk import Generated, encode_texts
from ..data.rows import Row
from ..inputs import batch_of
from ..modeling_pcmorl import PCMORLModel
from ..pictures.features import features_of
from ..pictures.picture import Picture
from ..randomness import RowRandom

Sums = dict[str, Tensor]  # totals over rows, which add up across micro-batches and processes


class Objective(nn.Module, ABC):
    """A step has two passes over its micro-batches, so that the loss can use totals over the global batch."""

    title: ClassVar[str]  # this and the description are for the model card
    description: ClassVar[str]
    lengths: np.ndarray  # (examples, 2): items in each example's source and, as far as known, its target
    texts_per_example = 1

    def __init__(self, model: PCMORLModel, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__()
        self.model = model
        self.tokenizer = tokenizer

    @abstractmethod
    def prepare(self, examples: Sequence[int], random: RowRandom, step: int) -> tuple[Any, Sums]:
        """The first pass, without gradients: a micro-batch for `forward`, and its share of the totals."""

    @abstractmethod
    def forward(self, batch: Any, totals: Sums) -> tuple[Tensor, Sums]:
        """The micro-batch's share of the global loss, and of the figures to log."""

    @abstractmethod
    def validate(self, rows: Sequence[Row], groups: dict[float, Generated]) -> dict[str, float]:
        """Figures on validation rows and their groups by r. The best model has the highest "objective"."""

    @property
    def training_cells(self) -> int:
        """The size of one backward pass. A pretrained backbone keeps many more activations for each token."""
        return cells(TRAINING_CELLS // (16 if self.model.config.backbone == "pretrained" else 1), self.model.device)

    def encode(self, rows: Sequence[Row]) -> dict[Any, Any]:
        """The ids of each text in the rows, and the features of each picture."""
        texts = list(dict.fromkeys(text for row in rows for text in row.texts))
        pictures = [row.source for row in rows if isinstance(row.source, Picture)]
        encoded = encode_texts(self.tokenizer, texts, self.model.config.max_text_tokens, "text")
        return dict(zip([*texts, *pictures], encoded + features_of(self.model, pictures, cached=True), strict=True))

    def batch_of(self, sources: Sequence[Any]) -> dict[str, Tensor]:
        return batch_of(sources, self.model.config, self.model.device)

    def pad(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        return pad_right(sequences, self.model.config.pad_token_id, self.model.device)

    def count_targets(self, sequences: Sequence[Sequence[int]]) -> int:
        """The tokens that are scored. BART's tokenizer opens a text with the start token, which is not."""
        return sum(len(ids) - (ids[0] == self.model.config.bos_token_id) for ids in sequences)
