"""The paper's four latents. Each gives z for generation and for training, with its own terms of the MLE loss.

Shapes: `summary` (inputs, width), `r` (inputs,), `target` (inputs, T, width), noise and z (inputs, K, size).
"""

import torch
from torch import Tensor, nn

from ..configuration_pcmorl import PCMORLConfig
from .gaussian import Gaussian, kl_divergence, spread_apart
from .monotonic import MonotonicNetwork
from .posterior import Posterior

LossTerms = dict[str, Tensor]  # each (inputs,)


class Latent(nn.Module):
    """The deterministic variant, whose z has no dimensions, and the interface of the others."""

    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__()
        self.config = config
        self.size = 0
        self.posterior: Posterior | None = None

    def draw_group(self, summary: Tensor, r: Tensor, noise: Tensor) -> Tensor:
        """K latents for each input, from the prior."""
        return noise

    def infer(
        self, summary: Tensor, r: Tensor, noise: Tensor, target: Tensor, target_mask: Tensor
    ) -> tuple[Tensor, LossTerms]:
        """One latent for each target, from the posterior, and the loss terms that come with it."""
        return noise, {}

    def penalty(self, terms: LossTerms, kl_weight: float) -> Tensor | float:
        """What this variant adds to L_rec, for each input."""
        return 0.0


class SCVAE(Latent):
    """Prior N(0, I)."""

    posterior: Posterior

    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__(config)
        self.size = config.latent_size
        self.posterior = Posterior(config)

    def prior(self, summary: Tensor, r: Tensor) -> Gaussian:
        zeros = r.new_zeros(len(r), self.size)
        return Gaussian(zeros, zeros)

    def widen(self, posterior: Gaussian, r: Tensor) -> Gaussian:
        return posterior

    def draw_group(self, summary: Tensor, r: Tensor, noise: Tensor) -> Tensor:
        return self.prior(summary, r).draw(spread_apart(noise) if self.config.spread_latents else noise)

    def infer(
        self, summary: Tensor, r: Tensor, noise: Tensor, target: Tensor, target_mask: Tensor
    ) -> tuple[Tensor, LossTerms]:
        posterior = self.widen(self.posterior(summary, target, target_mask), r)
        return posterior.draw(noise), {"kl": kl_divergence(posterior, self.prior(summary, r))}

    def penalty(self, terms: LossTerms, kl_weight: float) -> Tensor | float:
        return kl_weight * (terms["kl"] - self.config.free_nats).clamp(min=0)


class CVAE(SCVAE):
    """A learned prior p(z | x)."""

    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__(config)
        self.prior_heads = nn.Linear(config.hidden_size, 2 * self.size)

    def prior(self, summary: Tensor, r: Tensor) -> Gaussian:
        return Gaussian(*self.prior_heads(summary).float().chunk(2, dim=-1))


class PACVAE(SCVAE):
    """Prior N(0, σ(r)²), with σ(0) = 1 and σ never falling as r rises."""

    def __init__(self, config: PCMORLConfig) -> None:
        super().__init__(config)
        self.monotonic = MonotonicNetwork(self.size)

    def prior(self, summary: Tensor, r: Tensor) -> Gaussian:
        log_variance = self.monotonic(r.new_zeros(1, self.size), r)
        return Gaussian(torch.zeros_like(log_variance), log_variance)

    def widen(self, posterior: Gaussian, r: Tensor) -> Gaussian:
        return Gaussian(posterior.mean, self.monotonic(posterior.log_variance, r))

    def draw_group(self, summary: Tensor, r: Tensor, noise: Tensor) -> Tensor:
        # Groups drawn at σ = 1 are already diverse, so the faithful end of the dial needs a narrower draw.
        low, high = self.config.faithful_scale, self.config.diverse_scale
        return super().draw_group(summary, r, noise) * (low + (high - low) * r)[:, None, None]

    def infer(
        self, summary: Tensor, r: Tensor, noise: Tensor, target: Tensor, target_mask: Tensor
    ) -> tuple[Tensor, LossTerms]:
        z, terms = super().infer(summary, r, noise, target, target_mask)
        return z, terms | {"regularization": sigma_shortfall(self.prior(summary, r).sigma, r, self.config.sigma_slope)}

    def penalty(self, terms: LossTerms, kl_weight: float) -> Tensor | float:
        return super().penalty(terms, kl_weight) + terms["regularization"]


def sigma_shortfall(sigma: Tensor, r: Tensor, slope: float) -> Tensor:
    """L_reg = mean_i max(0, 1 + λ_σ r − σ_i(r) / σ_i(0)), where σ(0) = 1."""
    return (1 + slope * r[:, None] - sigma).clamp(min=0).mean(-1)
