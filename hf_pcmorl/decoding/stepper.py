"""What every search is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..backbones import Backbone, DecoderState, Memory

if TYPE_CHECKING:
    from transformers import LogitsProcessor


@dataclass
class Stepper:
    """The texts to write: K slots for each input, with an input's rows adjacent."""

    backbone: Backbone
    memory: Memory
    conditions: Tensor  # (inputs, K, size)
    limits: Tensor  # (inputs,): the most tokens that a text may have, EOS included
    bos: int
    eos: int
    pad: int
    processors: Sequence["LogitsProcessor"] = ()

    def start(self) -> tuple[Tensor, DecoderState]:
        """The (rows, 1) prefixes and the state before the first token."""
        inputs, slots, _ = self.conditions.shape
        row_inputs = torch.arange(inputs, device=self.limits.device).repeat_interleave(slots)
        return torch.full_like(row_inputs, self.bos)[:, None], self.backbone.start(self.memory, row_inputs)

    def step(
        self, prefixes: Tensor, state: DecoderState, rows: Tensor, normalize: bool = False
    ) -> tuple[Tensor, DecoderState]:
        """Next-token scores (live rows, vocabulary) for prefixes that belong to the slots `rows`."""
        conditions = self.conditions.flatten(0, 1)[rows]
        hidden, state = self.backbone.decode(prefixes[:, -1:], state, self.memory, conditions)
        scores = self.backbone.logits(hidden, state, self.memory).float()
        if normalize:
            scores = scores.log_softmax(-1)
        for processor in self.processors:
            scores = processor(prefixes, scores)
        return scores, state

    def blank(self, *shape: int) -> Tensor:
        """Padding with room for the longest text: (*shape, length)."""
        return self.limits.new_full((*shape, int(self.limits.max())), self.pad)


@dataclass
class Decoded:
    """Written texts, without their start token."""

    tokens: Tensor  # (..., length), padded
    lengths: Tensor  # (...), EOS included
    scores: Tensor | None = None  # (...): what beam search ranked the texts by

    def trimmed(self) -> "Decoded":
        return Decoded(self.tokens[..., : int(self.lengths.max())], self.lengths, self.scores)

    @property
    def mask(self) -> Tensor:
        """True on every written token, EOS included."""
        return torch.arange(self.tokens.shape[-1], device=self.tokens.device) < self.lengths[..., None]
