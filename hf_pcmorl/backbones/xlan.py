"""LSTM-XLAN: a BiLSTM and X-Linear encoder, and an LSTM decoder with X-Linear attention."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import BiLSTM, compute_dtype, masked_mean
from .copy_gate import CopyGate, CopySource
from .interface import Backbone, DecoderState, Memory
from .xlinear import CELU_ALPHA, XLinearBlock


@dataclass
class XLANMemory(Memory):
    keys: Tensor  # (inputs, heads, S, head width)
    values: Tensor
    source: CopySource | None


def _beside(sequence: Tensor, constant: Tensor) -> Tensor:
    """Append a (rows, size) vector to every position of (rows, T, width)."""
    return torch.cat([sequence, constant[:, None].expand(-1, sequence.shape[1], -1).to(sequence.dtype)], dim=-1)


class EncoderLayer(nn.Module):
    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.attention = XLinearBlock(width, config.num_attention_heads, config.attention_dropout)
        self.attention_dropout = nn.Dropout(config.dropout)
        self.update = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Dropout(config.encoder_dropout))
        self.norm = nn.LayerNorm(width)

    def forward(self, summary: Tensor, items: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        keys, values = self.attention.key(items), self.attention.value(items)
        summary = self.attention_dropout(self.attention(summary[:, None], keys, values, mask)[:, 0])
        return summary, self.norm(items + self.update(_beside(items, summary)))


class Encoder(nn.Module):
    """Refines (inputs, S, width) items, and sums them up as (inputs, width)."""

    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.num_encoder_layers))
        self.summary = nn.Sequential(nn.Linear((len(self.layers) + 1) * width, width), nn.LayerNorm(width))

    def forward(self, items: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        summaries = [masked_mean(items, mask)]
        for layer in self.layers:
            summary, items = layer(summaries[-1], items, mask)
            summaries.append(summary)
        return self.summary(torch.cat(summaries, dim=-1)), items


class XLAN(Backbone[XLANMemory]):
    def __init__(self, config: PCMORLConfig, condition_size: int) -> None:
        super().__init__()
        width = config.hidden_size
        self.input_feeding = config.input_feeding
        self.embedding = nn.Embedding(config.vocab_size, width)
        self.dropout = nn.Dropout(config.dropout)
        self.reader = BiLSTM(width, width)
        self.encoder = Encoder(config)
        self.lstm = nn.LSTM((2 if config.input_feeding else 1) * width + condition_size, width, batch_first=True)
        self.conditioned_query = nn.Linear(width + condition_size, width) if condition_size else nn.Identity()
        self.attention = XLinearBlock(width, config.num_attention_heads, config.attention_dropout)
        self.merge = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width))
        self.context = nn.Sequential(nn.Linear(2 * width + condition_size, 2 * width), nn.GLU())
        self.output_embedding = None if config.tie_word_embeddings else nn.Embedding(config.vocab_size, width)
        self.output_bias = nn.Parameter(torch.empty(config.vocab_size))
        self.copy_gate = CopyGate(width) if config.copy_gate else None

    @property
    def output_weight(self) -> Tensor:
        return (self.output_embedding or self.embedding).weight

    def embed(self, tokens: Tensor) -> Tensor:
        # The table is kept at the scale of an output layer, so inputs are brought up to unit variance.
        embedded = self.embedding(tokens) * self.embedding.embedding_dim**0.5
        return self.dropout(F.celu(embedded.to(compute_dtype(embedded)), CELU_ALPHA))

    def encode(self, inputs: Tensor, mask: Tensor) -> XLANMemory:
        summary, items = self.encoder(self.reader(self.embed(inputs), mask), mask)
        source = None
        if self.copy_gate is not None:
            source = self.copy_gate.remember(inputs, mask, items, self.output_weight, self.output_bias)
        return XLANMemory(summary, mask, self.attention.key(items), self.attention.value(items), source)

    def start(self, memory: XLANMemory, inputs: Tensor) -> DecoderState:
        zeros = memory.keys.new_zeros(len(inputs), self.lstm.hidden_size)
        return DecoderState(inputs, (zeros, zeros, zeros))

    def decode(
        self, tokens: Tensor, state: DecoderState, memory: XLANMemory, condition: Tensor
    ) -> tuple[Tensor, DecoderState]:
        summary, keys, values, mask = (
            tensor.index_select(0, state.inputs) for tensor in (memory.summary, memory.keys, memory.values, memory.mask)
        )
        hidden, cell, last_context = state.tensors
        embedded = self.embed(tokens)
        contexts = []
        # Feeding the last context back forces one position at a time. Without it, the whole target is one span.
        for span in embedded.split(1, dim=1) if self.input_feeding else [embedded]:
            # A summary that never changes is added, not appended, which saves a third of the LSTM's work.
            guided = _beside(span, summary + last_context) if self.input_feeding else span + summary[:, None].to(span)
            states, (hidden, cell) = self.lstm(_beside(guided, condition), (hidden[None], cell[None]))
            queries = self.conditioned_query(_beside(states, condition))
            attended = self.dropout(self.attention(queries, keys, values, mask))
            merged = self.merge(torch.cat([queries, attended], dim=-1))
            contexts.append(self.dropout(self.context(_beside(torch.cat([merged, queries], dim=-1), condition))))
            hidden, cell, last_context = hidden[0], cell[0], contexts[-1][:, -1]
        return torch.cat(contexts, dim=1), DecoderState(state.inputs, (hidden, cell, last_context))

    def logits(self, hidden: Tensor, state: DecoderState, memory: XLANMemory, mask: Tensor | None = None) -> Tensor:
        wanted = None if mask is None else mask.flatten().nonzero()[:, 0]

        def positions(tensor: Tensor) -> Tensor:
            return tensor.flatten(0, 1) if wanted is None else tensor.flatten(0, 1).index_select(0, wanted)

        logits = F.linear(positions(hidden), self.output_weight, self.output_bias)
        if self.copy_gate is None or memory.source is None:
            return logits
        gains = self.copy_gate(hidden, memory.source, state.inputs)
        tokens = memory.source.tokens[state.inputs, None].expand_as(gains)
        return logits.scatter_add_(1, positions(tokens), positions(gains).to(logits.dtype))
