"""Encoder-decoders behind one interface."""

from collections.abc import Callable

from ..configuration_pcmorl import PCMORLConfig
from .interface import Backbone, DecoderState, Memory
from .pretrained import Pretrained
from .xlan import XLAN

BACKBONES: dict[str, Callable[[PCMORLConfig, int], Backbone]] = {"xlan": XLAN, "pretrained": Pretrained}

__all__ = ["BACKBONES", "Backbone", "DecoderState", "Memory"]
