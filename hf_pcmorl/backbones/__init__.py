"""Encoder-decoders behind one interface."""

from collections.abc import Callable

from ..configuration_pcmorl import PCMORLConfig
from .interface import Backbone, DecoderState, Memory
from .xlan import XLAN

BACKBONES: dict[str, Callable[[PCMORLConfig, int], Backbone]] = {"xlan": XLAN}

__all__ = ["BACKBONES", "Backbone", "DecoderState", "Memory"]
