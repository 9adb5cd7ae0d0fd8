"""X-Linear attention (Pan et al. 2020)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

CELU_ALPHA = 1.3


class HeadProjection(nn.Module):
    """P(x): a linear layer, CELU, then GroupNorm for each head at each position alone."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, width)
        # Holds GroupNorm's parameters only: layer_norm computes the same thing several times faster.
        self.norm = nn.GroupNorm(heads, width)

    def forward(self, items: Tensor) -> Tensor:
        """(batch, length, width) to (batch, heads, length, head width)."""
        heads = self.norm.num_groups
        split = F.celu(self.linear(items), CELU_ALPHA).unflatten(-1, (heads, -1))
        gain, shift = (value.view(heads, -1).to(split.dtype) for value in (self.norm.weight, self.norm.bias))
        normed = F.layer_norm(split, split.shape[-1:]).to(split.dtype)
        return torch.addcmul(shift, normed, gain).transpose(1, 2).contiguous()


class XLinearBlock(nn.Module):
    """Bilinear attention over positions and over channels."""

    def __init__(self, width: int, heads: int, attention_dropout: float) -> None:
        super().__init__()
        self.query, self.query_value, self.key, self.value = (HeadProjection(width, heads) for _ in range(4))
        head_width = width // heads
        self.joint = nn.Linear(head_width, head_width // 2)
        self.spatial = nn.Linear(head_width // 2, 1, bias=False)  # softmax would cancel a bias
        self.channel = nn.Linear(head_width // 2, head_width)
        self.dropout = nn.Dropout(attention_dropout)

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """Queries (rows, T, width) over projected keys and values (rows, heads, S, head width): (rows, T, width)."""
        products = self.query(queries)[:, :, :, None] * keys[:, :, None]
        joint = self.dropout(self.joint(products).relu_())  # (rows, heads, T, S, head width / 2)
        present = mask[:, None, None]
        spatial = self.spatial(joint).squeeze(-1).masked_fill(~present, -torch.inf).softmax(-1)
        evenly = (present / present.sum(-1, keepdim=True)).to(joint.dtype)
        pooled = (evenly[..., None, :] @ joint).squeeze(-2)
        attended = self.channel(pooled).sigmoid() * self.query_value(queries) * (spatial @ values)
        return attended.transpose(1, 2).flatten(2)
