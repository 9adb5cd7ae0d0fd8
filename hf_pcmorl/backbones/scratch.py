"""What the backbones that train from scratch share: their embeddings, their way in for features, and their head."""

from dataclasses import dataclass
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import compute_dtype
from .copy_gate import CopyGate, CopySource
from .interface import Backbone, DecoderState, Memory
from .xlinear import CELU_ALPHA


@dataclass
class ScratchMemory(Memory):
    source: CopySource | None


MemoryType = TypeVar("MemoryType", bound=ScratchMemory)


def beside(sequence: Tensor, constant: Tensor) -> Tensor:
    """Append a (rows, size) vector to every position of (rows, T, width)."""
    return torch.cat([sequence, constant[:, None].expand(-1, sequence.shape[1], -1).to(sequence.dtype)], dim=-1)


class Scratch(Backbone[MemoryType]):
    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(config.vocab_size, config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)
        self.projection = nn.Linear(config.feature_size, config.hidden_size) if config.feature_size else None

    def add_head(self, config: PCMORLConfig) -> None:
        width = config.hidden_size
        self.output_embedding = None if config.tie_word_embeddings else nn.Embedding(config.vocab_size, width)
        self.output_bias = nn.Parameter(torch.empty(config.vocab_size))
        self.copy_gate = CopyGate(width) if config.copy_gate and not config.feature_size else None

    @property
    def output_weight(self) -> Tensor:
        return (self.output_embedding or self.embedding).weight

    def embed(self, tokens: Tensor) -> Tensor:
        # The table is kept at the scale of an output layer, so inputs are brought up to unit variance.
        embedded = self.embedding(tokens) * self.embedding.embedding_dim**0.5
        return self.dropout(F.celu(embedded.to(compute_dtype(embedded)), CELU_ALPHA))

    def embed_source(self, inputs: Tensor) -> Tensor:
        """(inputs, S) token ids or (inputs, S, feature size) features, to (inputs, S, width)."""
        if self.projection is None:
            return self.embed(inputs)
        return self.dropout(F.celu(self.projection(inputs), CELU_ALPHA))

    def copy_source(self, inputs: Tensor, mask: Tensor, items: Tensor) -> CopySource | None:
        if self.copy_gate is None:
            return None
        return self.copy_gate.remember(inputs, mask, items, self.output_weight, self.output_bias)

    def logits(self, hidden: Tensor, state: DecoderState, memory: MemoryType, mask: Tensor | None = None) -> Tensor:
        wanted = None if mask is None else mask.flatten().nonzero()[:, 0]

        def positions(tensor: Tensor) -> Tensor:
            return tensor.flatten(0, 1) if wanted is None else tensor.flatten(0, 1).index_select(0, wanted)

        logits = F.linear(positions(hidden), self.output_weight, self.output_bias)
        if self.copy_gate is None or memory.source is None:
            return logits
        gains = self.copy_gate(hidden, memory.source, state.inputs)
        tokens = memory.source.tokens[state.inputs, None].expand_as(gains)
        return logits.scatter_add_(1, positions(tokens), positions(gains).to(logits.dtype))
