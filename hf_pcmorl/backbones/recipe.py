"""The recipe generator of Bosselut et al. (2018). Its source is a title, and then an ingredient a line."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import BiLSTM, masked_mean
from .interface import DecoderState
from .scratch import Scratch, ScratchMemory, beside


@dataclass
class RecipeMemory(ScratchMemory):
    context: Tensor  # (inputs, 2 × width): [g; e]


class Recipe(Scratch[RecipeMemory]):
    """The title g is a bag of words, and e a recurrent reading of the ingredients' bags.

    The decoder is a GRU over [x_t; sigmoid(W1 h + W2 x_t + b) ⊙ [g; e]].
    """

    def __init__(self, config: PCMORLConfig, condition_size: int) -> None:
        super().__init__(config)
        width, self.line_break = config.hidden_size, config.line_break_token_id or 0
        self.reader = BiLSTM(width, width)
        self.first_state = nn.Linear(2 * width, width)
        self.gate_state, self.gate_word = nn.Linear(width, 2 * width, bias=False), nn.Linear(width, 2 * width)
        self.cell = nn.GRUCell(3 * width + condition_size, width)
        self.output = nn.Sequential(nn.Linear(width + condition_size, width), nn.LayerNorm(width))
        self.add_head(config)

    def encode(self, inputs: Tensor, mask: Tensor) -> RecipeMemory:
        items, lines = self.embed(inputs), inputs.eq(self.line_break).cumsum(1)
        members = F.one_hot(lines, max(2, int(lines.max()) + 1)).mT * mask[:, None]  # (inputs, lines, S)
        sizes = members.sum(2, keepdim=True)
        bags = members.to(items.dtype) @ items / sizes.clamp(min=1).sqrt().to(items.dtype)
        listed = sizes[:, 1:, 0] > 0
        listed[:, 0] = True  # a title alone has one empty ingredient
        context = torch.cat([bags[:, 0], masked_mean(self.reader(bags[:, 1:], listed), listed)], dim=-1)
        return RecipeMemory(self.first_state(context).tanh(), mask, self.copy_source(inputs, mask, items), context)

    def start(self, memory: RecipeMemory, inputs: Tensor) -> DecoderState:
        return DecoderState(inputs, (memory.summary.index_select(0, inputs),))

    def decode(
        self, tokens: Tensor, state: DecoderState, memory: RecipeMemory, condition: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, DecoderState]:
        [hidden], context, embedded = state.tensors, memory.context.index_select(0, state.inputs), self.embed(tokens)
        states = []
        for word, opening in zip(
            beside(embedded, condition).unbind(1), self.gate_word(embedded).unbind(1), strict=True
        ):
            hidden = self.cell(torch.cat([word, (opening + self.gate_state(hidden)).sigmoid() * context], -1), hidden)
            states.append(hidden)
        written = self.output(beside(torch.stack(states, dim=1), condition))
        return self.dropout(written), DecoderState(state.inputs, (hidden,))
