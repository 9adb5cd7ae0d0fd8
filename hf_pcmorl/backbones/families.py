"""Where each family of pretrained encoder-decoders keeps the parts that our layers run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .projections import Projection, Projector
from .stack import Attention, Layer, Norm

Steer = Callable[[nn.Module], Norm]


class Family(ABC):
    """A view of a transformers encoder or decoder. Its weights stay in its own modules, under their own names."""

    def __init__(self, half: Any) -> None:
        self.half, self.config = half, half.config

    @staticmethod
    @abstractmethod
    def start_token(config: Any) -> int:
        """The token that opens every output."""

    @staticmethod  # noqa: B027
    def fuse(network: nn.Module) -> None:
        """Swap layers that are written as many small operations for torch's own, which compute the same."""

    @property
    @abstractmethod
    def blocks(self) -> Sequence[nn.Module]: ...

    @abstractmethod
    def norms(self, block: Any) -> list[nn.Module]:
        """One of the blocks' layer norms, in order."""

    @abstractmethod
    def layer(self, block: Any, project: Projector, steer: Steer) -> Layer:
        """One of the blocks, with its linear layers and its norms as these two make them."""

    @abstractmethod
    def enter(self, embedded: Tensor, past: Tensor) -> tuple[Tensor, Tensor | None]:
        """The first layer's input for tokens that follow the (rows, L) places `past`, and their position bias."""

    @property
    def last_norm(self) -> Norm | None:
        return None

    @property
    def output_scale(self) -> float:
        """The factor on what the vocabulary head reads."""
        return 1.0

    @property
    def primer(self) -> int | None:
        """A token that the pretrained decoder expects before the start token."""
        return None


class T5(Family):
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

    @property
    def blocks(self) -> Sequence[nn.Module]:
        return self.half.block

    def norms(self, block: Any) -> list[nn.Module]:
        return [part.layer_norm for part in block.layer]

    def layer(self, block: Any, project: Projector, steer: Steer) -> Layer:
        parts = block.layer
        own, dense = parts[0].SelfAttention, parts[-1].DenseReluDense
        cross = getattr(parts[1], "EncDecAttention", None)
        widen, gate = (dense.wi_0, project(dense.wi_1)) if self.config.is_gated_act else (dense.wi, None)
        return Layer(
            Attention(project(own.q, own.k, own.v), project(own.o), own.n_heads, 1.0),
            cross and Attention(project(cross.q), project(cross.o), cross.n_heads, 1.0),
            cross and project(cross.k, cross.v),
            _feed_forward(project(widen), dense.act, project(dense.wo), gate),
            list(map(steer, self.norms(block))),
        )

    def enter(self, embedded: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        length, attention = embedded.shape[1], self.half.block[0].layer[0].SelfAttention
        return embedded, attention.compute_bias(length, past.shape[1] + length, past_seen_tokens=past.shape[1])[0]

    @property
    def last_norm(self) -> Norm:
        return Norm(self.half.final_layer_norm)

    @property
    def output_scale(self) -> float:
        return self.config.d_model**-0.5 if self.config.scale_decoder_outputs else 1.0


class BART(Family):
    @staticmethod
    def start_token(config: Any) -> int:
        return config.bos_token_id

    @property
    def blocks(self) -> Sequence[nn.Module]:
        return self.half.layers

    def norms(self, block: Any) -> list[nn.Module]:
        names = "self_attn_layer_norm", "encoder_attn_layer_norm", "final_layer_norm"
        return [getattr(block, name) for name in names if hasattr(block, name)]

    def layer(self, block: Any, project: Projector, steer: Steer) -> Layer:
        own, cross = block.self_attn, getattr(block, "encoder_attn", None)
        return Layer(
            Attention(project(own.q_proj, own.k_proj, own.v_proj), project(own.out_proj), own.num_heads, own.scaling),
            cross and Attention(project(cross.q_proj), project(cross.out_proj), cross.num_heads, cross.scaling),
            cross and project(cross.k_proj, cross.v_proj),
            _feed_forward(project(block.fc1), block.activation_fn, project(block.fc2)),
            list(map(steer, self.norms(block))),
        )

    def enter(self, embedded: Tensor, past: Tensor) -> tuple[Tensor, None]:
        positions = (past >= 0).sum(1, keepdim=True) + torch.arange(embedded.shape[1], device=embedded.device)
        placed = embedded + self.half.embed_positions(embedded, position_ids=positions)[0]
        return self.half.layernorm_embedding(placed), None

    @property
    def primer(self) -> int:
        return self.config.decoder_start_token_id


def _feed_forward(widen: Projection, act: Projection, narrow: Projection, gate: Projection | None = None) -> Projection:
    return lambda items: narrow(act(widen(items)) * gate(items) if gate else act(widen(items)))


FAMILIES: dict[str, type[Family]] = {"t5": T5, "bart": BART}
