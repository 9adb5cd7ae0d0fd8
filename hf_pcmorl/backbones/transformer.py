"""A Transformer from scratch (Vaswani et al. 2017), with each layer norm before its block."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import masked_mean
from .attention import AttentionWeights, Seating, attend_to_past, attend_to_source, causal_bias
from .interface import DecoderState
from .scratch import Scratch, ScratchMemory


@dataclass
class TransformerMemory(ScratchMemory):
    sources: list[tuple[Tensor, Tensor]]  # each decoder layer's keys and values


def _placed(items: Tensor, past: int = 0) -> Tensor:
    """(rows, T, width) plus the sinusoids of the positions that follow `past` others."""
    _, length, width = items.shape
    rates = 10_000 ** (-torch.arange(0, width, 2, device=items.device) / width)
    angles = torch.arange(past, past + length, device=items.device)[:, None] * rates
    return items + torch.cat([angles.sin(), angles.cos()], dim=-1).to(items.dtype)


class Attention(nn.Module):
    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__()
        width, self.heads = config.hidden_size, config.num_attention_heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))

    @property
    def weights(self) -> AttentionWeights:
        scale = (self.query.out_features // self.heads) ** -0.5
        return AttentionWeights(self.query, self.key, self.value, self.output, self.heads, scale)


class Layer(nn.Module):
    def __init__(self, config: PCMORLConfig, reads_source: bool) -> None:
        super().__init__()
        width = config.hidden_size
        self.own = Attention(config)
        self.cross = Attention(config) if reads_source else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )


class Transformer(Scratch[TransformerMemory]):
    def __init__(self, config: PCMORLConfig, condition_size: int) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.encoder = [Layer(config, reads_source=False) for _ in range(config.num_encoder_layers)]
        self.decoder = [Layer(config, reads_source=True) for _ in range(config.num_decoder_layers)]
        self.layers = nn.ModuleList([*self.encoder, *self.decoder])
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.steering = nn.Linear(condition_size, width, bias=False) if condition_size else None
        self.add_head(config)

    def encode(self, inputs: Tensor, mask: Tensor) -> TransformerMemory:
        items = self.embed_source(inputs)
        items = _placed(items) if self.projection is None else items  # regions have no order
        bias = items.new_zeros(mask.shape).masked_fill(~mask, -torch.inf)[:, None, None]
        for layer in self.encoder:
            items = items + self.dropout(attend_to_past(layer.own.weights, layer.own.norm(items), (), bias)[0])
            items = items + self.dropout(layer.feed_forward(items))
        items = self.encoder_norm(items)
        sources = [layer.cross.weights.keys_and_values(items) for layer in self.decoder if layer.cross]
        return TransformerMemory(masked_mean(items, mask), mask, self.copy_source(inputs, mask, items), sources)

    def start(self, memory: TransformerMemory, inputs: Tensor) -> DecoderState:
        return DecoderState(inputs, ())

    def decode(
        self, tokens: Tensor, state: DecoderState, memory: TransformerMemory, condition: Tensor
    ) -> tuple[Tensor, DecoderState]:
        past = state.tensors[0].shape[2] if state.tensors else 0
        hidden = _placed(self.embed(tokens), past)
        if self.steering is not None:
            hidden = hidden + self.steering(condition)[:, None]
        bias, seating = causal_bias(hidden, past), Seating.of(state.inputs, len(memory.mask))
        cache: list[Tensor] = []
        for number, (layer, source) in enumerate(zip(self.decoder, memory.sources, strict=True)):
            assert layer.cross is not None
            own = state.tensors[2 * number : 2 * number + 2]
            update, seen = attend_to_past(layer.own.weights, layer.own.norm(hidden), own, bias)
            cache += seen
            hidden = hidden + self.dropout(update)
            update = attend_to_source(layer.cross.weights, layer.cross.norm(hidden), *source, memory.mask, seating)
            hidden = hidden + self.dropout(update)
            hidden = hidden + self.dropout(layer.feed_forward(hidden))
        return self.decoder_norm(hidden), DecoderState(state.inputs, tuple(cache))
