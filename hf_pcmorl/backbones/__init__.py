"""Encoder-decoders behind one interface."""

from .interface import Backbone, DecoderState, Memory
from .xlan import XLAN

BACKBONES = {"xlan": XLAN}

__all__ = ["BACKBONES", "Backbone", "DecoderState", "Memory"]
