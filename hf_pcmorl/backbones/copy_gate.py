"""A pointer into the source, so that a small model can repeat names, numbers and other rare words."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass
class CopySource:
    tokens: Tensor  # (inputs, S)
    keys: Tensor  # (inputs, S, width)
    embeddings: Tensor  # (inputs, S, width): the output layer's rows for the source tokens
    biases: Tensor  # (inputs, S)
    shares: Tensor  # (inputs, S, S): 1 where position i holds a token that first occurs at j


class CopyGate(nn.Module):
    """One softmax over the vocabulary and the source positions, folded back into vocabulary logits."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.key = nn.Linear(width, width)
        self.query = nn.Linear(width, width)

    def remember(self, tokens: Tensor, mask: Tensor, items: Tensor, weight: Tensor, bias: Tensor) -> CopySource:
        same = (tokens[:, :, None] == tokens[:, None]) & mask[:, :, None] & mask[:, None]
        shares = same & (same.cumsum(2) == 1)
        keys = self.key(items)
        embeddings = nn.functional.embedding(tokens, weight).to(keys.dtype)
        return CopySource(tokens, keys, embeddings, bias[tokens], shares.float())

    def forward(self, hidden: Tensor, source: CopySource, inputs: Tensor) -> Tensor:
        """What pointing adds to the logit of each source position's token: (rows, T, S), 0 on repeats and padding."""
        pointing = self.query(hidden) @ source.keys.index_select(0, inputs).mT * hidden.shape[-1] ** -0.5
        writing = hidden @ source.embeddings.index_select(0, inputs).mT + source.biases[inputs, None]
        # log(e^write + Σ e^point) − write, summed over the positions that hold one token. The clamp keeps exp finite.
        odds = (pointing.float() - writing.float()).clamp(max=80).exp()
        with torch.autocast(hidden.device.type, enabled=False):
            return (odds @ source.shares[inputs]).log1p()
