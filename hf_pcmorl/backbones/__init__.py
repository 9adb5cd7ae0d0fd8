"""Encoder-decoders behind one interface."""

from collections.abc import Callable

from ..configuration_pcmorl import PCMORLConfig
from .interface import Backbone, DecoderState, Memory
from .lstm_attention import LSTMAttention
from .pretrained import Pretrained
from .recipe import Recipe
from .transformer import Transformer
from .xlan import XLAN

BACKBONES: dict[str, Callable[[PCMORLConfig, int], Backbone]] = {
    "xlan": XLAN,
    "lstm_attention": LSTMAttention,
    "transformer": Transformer,
    "recipe": Recipe,
    "pretrained": Pretrained,
}

__all__ = ["BACKBONES", "Backbone", "DecoderState", "Memory"]
