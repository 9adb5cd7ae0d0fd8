"""What decoding, latents and trainers know of a backbone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from torch import Tensor, nn


@dataclass
class Memory:
    """Encoded inputs, one row an input, shared by the input's whole group. A backbone adds its own fields."""

    summary: Tensor  # (inputs, width)
    mask: Tensor  # (inputs, source length), true where there is an item


@dataclass
class DecoderState:
    """What the decoder carries from one token to the next, one row a text being written."""

    inputs: Tensor  # (rows,): the memory row that each text reads
    tensors: tuple[Tensor, ...]  # each (rows, ...)

    def select(self, rows: Tensor) -> "DecoderState":
        """Reorder, repeat or drop rows."""
        inputs, *tensors = (tensor.index_select(0, rows) for tensor in (self.inputs, *self.tensors))
        return replace(self, inputs=inputs, tensors=tuple(tensors))


MemoryType = TypeVar("MemoryType", bound=Memory)


class Backbone(nn.Module, ABC, Generic[MemoryType]):
    @abstractmethod
    def embed(self, tokens: Tensor) -> Tensor:
        """(rows, T) token ids to (rows, T, width)."""

    @abstractmethod
    def encode(self, inputs: Tensor, mask: Tensor) -> MemoryType:
        """Encode right-padded items: (inputs, S) token ids, or (inputs, S, feature size) features."""

    def encode_for_search(self, inputs: Tensor, mask: Tensor, precision: str) -> MemoryType:
        """The same without gradients, so perhaps on a faster copy of the weights."""
        return self.encode(inputs, mask)

    @abstractmethod
    def start(self, memory: MemoryType, inputs: Tensor) -> DecoderState:
        """The state before the first token, for texts that read the (rows,) memory rows `inputs`."""

    @abstractmethod
    def decode(
        self, tokens: Tensor, state: DecoderState, memory: MemoryType, condition: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, DecoderState]:
        """Read (rows, T) tokens under a (rows, size) condition: (rows, T, width) hidden states and the new state.

        Off `mask`, which is true on a prefix of each row, the hidden states may be anything.
        """

    @abstractmethod
    def logits(self, hidden: Tensor, state: DecoderState, memory: MemoryType, mask: Tensor | None = None) -> Tensor:
        """The vocabulary head: (positions, vocabulary), for all of (rows, T) or only where `mask` is true."""
