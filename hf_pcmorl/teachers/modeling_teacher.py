"""A sentence is the sum of its word embeddings, and f(S) the last state of a GRU over the sentences of S."""

from collections.abc import Sequence
from itertools import chain

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..saving import SavedModel
from .configuration_teacher import TeacherConfig


class TeacherModel(SavedModel):
    config_class = TeacherConfig
    base_model_prefix = "teacher"

    def __init__(self, config: TeacherConfig) -> None:
        config.check()
        super().__init__(config)
        self.embedding = nn.Embedding(config.vocab_size, config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.reader = nn.GRU(config.hidden_size, config.hidden_size, batch_first=True)
        self.post_init()

    def embed(self, sentences: Sequence[Sequence[int]]) -> Tensor:
        """Sentences of word ids, as (sentences, size)."""
        ids, offsets = (
            torch.tensor(values, dtype=torch.long, device=self.device)
            for values in (list(chain.from_iterable(sentences)), [0, *map(len, sentences)])
        )
        return self.dropout(F.embedding_bag(ids, self.embedding.weight, offsets.cumsum(0)[:-1], mode="sum"))

    def forward(self, sentences: Tensor, starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """f(S) and f(S in reverse) as unit vectors, (windows, size), for S = sentences[start : start + length]."""
        steps = torch.arange(int(lengths.max()), device=lengths.device).minimum(lengths[:, None] - 1)
        places = torch.cat([starts[:, None] + steps, (starts + lengths - 1)[:, None] - steps])
        states = self.reader(F.embedding(places, sentences))[0]
        last = states[torch.arange(len(places), device=places.device), lengths.repeat(2) - 1]
        forward, backward = F.normalize(last.float(), dim=-1).chunk(2)
        return forward, backward
