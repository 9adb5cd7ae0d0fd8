"""X-LAN: an X-Linear encoder, after a BiLSTM if it reads text, and an LSTM decoder with X-Linear attention."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import BiLSTM, masked_mean
from .interface import DecoderState
from .scratch import Scratch, ScratchMemory, beside
from .xlinear import XLinearBlock


@dataclass
class XLANMemory(ScratchMemory):
    keys: Tensor  # (inputs, heads, S, head width)
    values: Tensor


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
        return summary, self.norm(items + self.update(beside(items, summary)))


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


class XLAN(Scratch[XLANMemory]):
    def __init__(self, config: PCMORLConfig, condition_size: int) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.input_feeding = config.input_feeding
        self.reader = None if config.feature_size else BiLSTM(width, width)
        self.encoder = Encoder(config)
        self.lstm = nn.LSTM((2 if config.input_feeding else 1) * width + condition_size, width, batch_first=True)
        self.conditioned_query = nn.Linear(width + condition_size, width) if condition_size else nn.Identity()
        self.attention = XLinearBlock(width, config.num_attention_heads, config.attention_dropout)
        self.merge = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width))
        self.context = nn.Sequential(nn.Linear(2 * width + condition_size, 2 * width), nn.GLU())
        self.add_head(config)

    def encode(self, inputs: Tensor, mask: Tensor) -> XLANMemory:
        items = self.embed_source(inputs)
        summary, items = self.encoder(items if self.reader is None else self.reader(items, mask), mask)
        source = self.copy_source(inputs, mask, items)
        return XLANMemory(summary, mask, source, self.attention.key(items), self.attention.value(items))

    def start(self, memory: XLANMemory, inputs: Tensor) -> DecoderState:
        zeros = memory.keys.new_zeros(len(inputs), self.lstm.hidden_size)
        return DecoderState(inputs, (zeros, zeros, zeros))

    def decode(
        self, tokens: Tensor, state: DecoderState, memory: XLANMemory, condition: Tensor, mask: Tensor | None = None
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
            guided = beside(span, summary + last_context) if self.input_feeding else span + summary[:, None].to(span)
            states, (hidden, cell) = self.lstm(beside(guided, condition), (hidden[None], cell[None]))
            queries = self.conditioned_query(beside(states, condition))
            attended = self.dropout(self.attention(queries, keys, values, mask))
            merged = self.merge(torch.cat([queries, attended], dim=-1))
            contexts.append(self.dropout(self.context(beside(torch.cat([merged, queries], dim=-1), condition))))
            hidden, cell, last_context = hidden[0], cell[0], contexts[-1][:, -1]
        return torch.cat(contexts, dim=1), DecoderState(state.inputs, (hidden, cell, last_context))
