"""The posterior q(z | x, y), which only maximum-likelihood training uses."""

import torch
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from ..layers import BiLSTM, masked_mean
from .gaussian import Gaussian


class Posterior(nn.Module):
    """Two linear heads on [p; c; p ⊙ c]: p is the projected source vector, c the mean of a BiLSTM over the target."""

    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__()
        self.source = nn.Linear(config.hidden_size, config.posterior_size)
        self.target = BiLSTM(config.hidden_size, config.posterior_size)
        self.heads = nn.Linear(3 * config.posterior_size, 2 * config.latent_size)

    def forward(self, summary: Tensor, target: Tensor, target_mask: Tensor) -> Gaussian:
        p, c = self.source(summary), masked_mean(self.target(target, target_mask), target_mask)
        return Gaussian(*self.heads(torch.cat([p, c, p * c], dim=-1)).float().chunk(2, dim=-1))
