"""Where each family of pretrained encoder-decoders keeps the parts that our decoder runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from .attention import AttentionWeights


class DecoderLayer(NamedTuple):
    self_attention: AttentionWeights
    cross_attention: AttentionWeights
    feed_forward: Callable[[Tensor], Tensor]
    norms: tuple[nn.Module, nn.Module, nn.Module]  # one for each of the three above


class Family(ABC):
    """A view of a transformers model. Its weights stay in that model's own modules, under their own names."""

    norm_first: ClassVar[bool]
    dropout_fields: ClassVar[tuple[str, ...]]

    def __init__(self, decoder: Any) -> None:
        self.decoder, self.config = decoder, decoder.config

    @staticmethod
    @abstractmethod
    def start_token(config: Any) -> int:
        """The token that opens every output."""

    @staticmethod  # noqa: B027
    def fuse(network: nn.Module) -> None:
        """Swap layers that are written as many small operations for torch's own, which compute the same."""

    @abstractmethod
    def layers(self) -> list[DecoderLayer]: ...

    @abstractmethod
    def enter(self, embedded: Tensor, past: int) -> tuple[Tensor, Tensor | float]:
        """The first layer's input for tokens that follow `past` others, and the self-attention's position bias."""

    def leave(self, hidden: Tensor) -> Tensor:
        """What the vocabulary head reads."""
        return hidden

    @property
    def primer(self) -> int | None:
        """A token that the pretrained decoder expects before the start token."""
        return None


class T5(Family):
    norm_first = True
    dropout_fields = ("dropout_rate",)

    @staticmethod
    def start_token(config: Any) -> int:
        return config.pad_token_id

    @staticmethod
    def fuse(network: nn.Module) -> None:
        from transformers.activations import NewGELUActivation
        from transformers.models.t5.modeling_t5 import T5LayerNorm

        for parent in list(network.modules()):
            for name, layer in parent.named_children():
                if isinstance(layer, T5LayerNorm):
                    setattr(parent, name, nn.RMSNorm(layer.weight.shape, layer.variance_epsilon))
                elif isinstance(layer, NewGELUActivation):
                    setattr(parent, name, nn.GELU(approximate="tanh"))

    def layers(self) -> list[DecoderLayer]:
        def weights(attention: Any) -> AttentionWeights:
            return AttentionWeights(attention.q, attention.k, attention.v, attention.o, attention.n_heads, 1.0)

        return [
            DecoderLayer(
                weights(own.SelfAttention),
                weights(cross.EncDecAttention),
                dense.DenseReluDense,
                (own.layer_norm, cross.layer_norm, dense.layer_norm),
            )
            for own, cross, dense in (block.layer for block in self.decoder.block)
        ]

    def enter(self, embedded: Tensor, past: int) -> tuple[Tensor, Tensor]:
        length, attention = embedded.shape[1], self.decoder.block[0].layer[0].SelfAttention
        return embedded, attention.compute_bias(length, past + length, past_seen_tokens=past)

    def leave(self, hidden: Tensor) -> Tensor:
        normed = self.decoder.final_layer_norm(hidden)
        return normed * self.config.d_model**-0.5 if self.config.scale_decoder_outputs else normed


class BART(Family):
    norm_first = False
    dropout_fields = ("dropout", "attention_dropout", "activation_dropout")

    @staticmethod
    def start_token(config: Any) -> int:
        return config.bos_token_id

    def layers(self) -> list[DecoderLayer]:
        def weights(attention: Any) -> AttentionWeights:
            projections = (attention.q_proj, attention.k_proj, attention.v_proj, attention.out_proj)
            return AttentionWeights(*projections, attention.num_heads, attention.scaling)

        def feed_forward(layer: Any) -> Callable[[Tensor], Tensor]:
            return lambda hidden: layer.fc2(layer.activation_fn(layer.fc1(hidden)))

        return [
            DecoderLayer(
                weights(layer.self_attn),
                weights(layer.encoder_attn),
                feed_forward(layer),
                (layer.self_attn_layer_norm, layer.encoder_attn_layer_norm, layer.final_layer_norm),
            )
            for layer in self.decoder.layers
        ]

    def enter(self, embedded: Tensor, past: int) -> tuple[Tensor, float]:
        positions = torch.arange(past, past + embedded.shape[1], device=embedded.device)
        placed = embedded + self.decoder.embed_positions(embedded, position_ids=positions)
        return self.decoder.layernorm_embedding(placed), 0.0

    @property
    def primer(self) -> int:
        return self.config.decoder_start_token_id


FAMILIES: dict[str, type[Family]] = {"t5": T5, "bart": BART}
