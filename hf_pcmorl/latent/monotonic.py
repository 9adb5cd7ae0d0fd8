"""The monotonic network."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

GRID_CELLS = 16
HIDDEN_SIZE = 64


class MonotonicNetwork(nn.Module):
    """F(r) = F(0) + ∫₀ʳ f(t) dt, with f a positive MLP on [t; F(0)].

    f is constant on each cell of a fixed grid and is integrated in closed form in float32, so F never falls as r
    rises, whatever the weights and the model's precision. Quadrature nodes that move with r would not ensure that.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.inner = nn.Linear(1 + size, HIDDEN_SIZE)
        self.outer = nn.Linear(HIDDEN_SIZE, size)

    def forward(self, start: Tensor, r: Tensor) -> Tensor:
        """F(r), shape (inputs, size), from F(0) of shape (inputs or 1, size) and r of shape (inputs,)."""
        with torch.autocast(r.device.type, enabled=False):
            start = start.float()
            cells = torch.arange(GRID_CELLS, device=r.device, dtype=torch.float32)
            centres = ((cells + 0.5) / GRID_CELLS).expand(len(start), -1)[..., None]
            points = torch.cat([centres, start[:, None].expand(-1, GRID_CELLS, -1)], dim=-1)
            hidden = F.linear(points, self.inner.weight.float(), self.inner.bias.float()).relu()
            slopes = F.elu(F.linear(hidden, self.outer.weight.float(), self.outer.bias.float())) + 1
            covered = (r.float()[:, None] * GRID_CELLS - cells).clamp(0, 1) / GRID_CELLS
            return start + (slopes * covered[..., None]).sum(1)
