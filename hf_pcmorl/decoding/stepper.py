"""What every search is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..backbones import Backbone, DecoderState, Memory
from ..choosing import best_tokens

if TYPE_CHECKING:
    from transformers import LogitsProcessor

Read = Callable[[Tensor, Tensor], Sequence[Tensor]]  # takes (rows, vocabulary) scores, and the rows' slots

_ROWS_AT_ONCE = 128  # the scores of more would outgrow a processor's cache
_GPU_PATIENCE = 8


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

    @property
    def patience(self) -> int:
        """The steps between looks at which texts have ended. Each look makes the host wait for a GPU."""
        return 1 if self.limits.is_cpu else _GPU_PATIENCE

    def step(
        self,
        prefixes: Tensor,
        state: DecoderState,
        rows: Tensor,
        read: Read,
        normalize: bool = False,
        in_parts: bool = True,
    ) -> tuple[Sequence[Tensor], DecoderState]:
        """What `read` makes of the next token's scores, for prefixes that belong to the slots `rows`."""
        conditions = self.conditions.flatten(0, 1)[rows]
        hidden, state = self.backbone.decode(prefixes[:, -1:], state, self.memory, conditions)
        found, at_once = [], _ROWS_AT_ONCE if in_parts and rows.is_cpu else len(rows)
        for part in (slice(first, first + at_once) for first in range(0, len(rows), at_once)):
            scores = self.backbone.logits(hidden[part], DecoderState(state.inputs[part], ()), self.memory).float()
            if normalize:
                torch.log_softmax(scores, -1, out=scores)
            for processor in self.processors:
                scores = processor(prefixes[part], scores)
            found.append(read(scores, rows[part]))
        return found[0] if len(found) == 1 else list(map(torch.cat, zip(*found, strict=True))), state

    def best_next(
        self, prefixes: Tensor, state: DecoderState, rows: Tensor, count: int
    ) -> tuple[Sequence[Tensor], DecoderState]:
        """The log-probabilities of each prefix's likeliest next tokens, and those tokens."""
        return self.step(prefixes, state, rows, lambda scores, _: best_tokens(scores, count), normalize=True)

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
