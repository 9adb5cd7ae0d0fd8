"""A Transformer from scratch (Vaswani et al. 2017), with each layer norm before its block."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import masked_mean
from .interface import DecoderState
from .projections import plain
from .scratch import Scratch, ScratchMemory
from .stack import Attention, CachedState, Layer, Norm, Sources, Stack, tokens_read


@dataclass
class TransformerMemory(ScratchMemory):
    sources: Sources
    decoder: Stack


def _placed(items: Tensor, past: int = 0) -> Tensor:
    """(rows, T, width) plus the sinusoids of the positions that follow `past` others."""
    _, length, width = items.shape
    rates = 10_000 ** (-torch.arange(0, width, 2, device=items.device) / width)
    angles = torch.arange(past, past + length, device=items.device)[:, None] * rates
    return items + torch.cat([angles.sin(), angles.cos()], dim=-1).to(items.dtype)


class AttentionWeights(nn.Module):
    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__()
        width, self.heads = config.hidden_size, config.num_attention_heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))

    def attention(self, *entries: nn.Linear) -> Attention:
        return Attention(plain(*entries), self.output, self.heads, (self.query.out_features // self.heads) ** -0.5)


class Block(nn.Module):
    def __init__(self, config: PCMORLConfig, reads_source: bool) -> None:
        super().__init__()
        width = config.hidden_size
        self.own = AttentionWeights(config)
        self.cross = AttentionWeights(config) if reads_source else None
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )

    def layer(self) -> Layer:
        own, cross = self.own, self.cross
        return Layer(
            own.attention(own.query, own.key, own.value),
            cross.attention(cross.query) if cross else None,
            plain(cross.key, cross.value) if cross else None,
            self.feed_forward[1:],
            [Norm(norm) for norm in (own.norm, cross and cross.norm, self.feed_forward[0]) if norm],
        )


class Transformer(Scratch[TransformerMemory]):
    def __init__(self, config: PCMORLConfig, condition_size: int) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.encoder = [Block(config, reads_source=False) for _ in range(config.num_encoder_layers)]
        self.decoder = [Block(config, reads_source=True) for _ in range(config.num_decoder_layers)]
        self.layers = nn.ModuleList([*self.encoder, *self.decoder])
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.steering = nn.Linear(condition_size, width, bias=False) if condition_size else None
        self.add_head(config)

    def encode(self, inputs: Tensor, mask: Tensor) -> TransformerMemory:
        encoder, decoder = (
            Stack([block.layer() for block in blocks], Norm(norm), self.dropout)
            for blocks, norm in ((self.encoder, self.encoder_norm), (self.decoder, self.decoder_norm))
        )
        items = self.embed_source(inputs)
        items = _placed(items) if self.projection is None else items  # regions have no order
        encoded, layout = encoder.encode(items, mask, None)
        items, sources = layout.pad(encoded), decoder.remember(encoded, layout)
        return TransformerMemory(
            masked_mean(items, mask), mask, self.copy_source(inputs, mask, items), sources, decoder
        )

    def start(self, memory: TransformerMemory, inputs: Tensor) -> DecoderState:
        return CachedState.empty(inputs)

    def decode(
        self,
        tokens: Tensor,
        state: DecoderState,
        memory: TransformerMemory,
        condition: Tensor,
        mask: Tensor | None = None,
    ) -> tuple[Tensor, DecoderState]:
        items = _placed(self.embed(tokens), tokens_read(state))
        if self.steering is not None:
            items = items + self.steering(condition)[:, None]
        return memory.decoder.decode(items, mask, None, state, memory.sources, condition)
