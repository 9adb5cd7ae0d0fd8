"""LSTM-Att: an LSTM encoder-decoder with additive attention (Bahdanau et al. 2015)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import BiLSTM, masked_mean
from .interface import DecoderState
from .scratch import Scratch, ScratchMemory, beside


@dataclass
class LSTMMemory(ScratchMemory):
    keys: Tensor  # (inputs, S, attention width)
    values: Tensor  # (inputs, S, width)


class LSTMAttention(Scratch[LSTMMemory]):
    def __init__(self, config: PCMORLConfig, condition_size: int) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.reader = None if config.feature_size else BiLSTM(width, width)
        self.lstm = nn.LSTM(2 * width + condition_size, width, batch_first=True)
        self.key, self.query = nn.Linear(width, width // 2), nn.Linear(width, width // 2, bias=False)
        self.match = nn.Linear(width // 2, 1, bias=False)
        self.context = nn.Sequential(nn.Linear(2 * width + condition_size, width), nn.Tanh())
        self.add_head(config)

    def encode(self, inputs: Tensor, mask: Tensor) -> LSTMMemory:
        items = self.embed_source(inputs)
        items = items if self.reader is None else self.reader(items, mask)
        return LSTMMemory(masked_mean(items, mask), mask, self.copy_source(inputs, mask, items), self.key(items), items)

    def start(self, memory: LSTMMemory, inputs: Tensor) -> DecoderState:
        zeros = memory.keys.new_zeros(len(inputs), self.lstm.hidden_size)
        return DecoderState(inputs, (zeros, zeros))

    def decode(
        self, tokens: Tensor, state: DecoderState, memory: LSTMMemory, condition: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, DecoderState]:
        summary, keys, values, mask = (
            tensor.index_select(0, state.inputs) for tensor in (memory.summary, memory.keys, memory.values, memory.mask)
        )
        guided = beside(beside(self.embed(tokens), summary), condition)
        states, (hidden, cell) = self.lstm(guided, tuple(tensor[None] for tensor in state.tensors))
        matches = self.match(torch.tanh(self.query(states)[:, :, None] + keys[:, None]))[..., 0]  # (rows, T, S)
        attended = matches.masked_fill(~mask[:, None], -torch.inf).softmax(-1) @ values
        context = self.context(beside(torch.cat([states, attended], dim=-1), condition))
        return self.dropout(context), DecoderState(state.inputs, (hidden[0], cell[0]))
