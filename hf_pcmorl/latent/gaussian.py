"""Diagonal Gaussians, and the noise that a group's latents are made from."""

from typing import NamedTuple

import torch
from torch import Tensor


class Gaussian(NamedTuple):
    mean: Tensor  # (inputs, size), float32
    log_variance: Tensor

    @property
    def sigma(self) -> Tensor:
        return (0.5 * self.log_variance).exp()

    def draw(self, noise: Tensor) -> Tensor:
        """Reparameterised draws, from (inputs, draws, size) standard noise."""
        return self.mean[:, None] + self.sigma[:, None] * noise


def kl_divergence(q: Gaussian, p: Gaussian) -> Tensor:
    """KL(q ‖ p) in nats, shape (inputs,)."""
    log_ratio = q.log_variance - p.log_variance
    return 0.5 * (log_ratio.exp() + (q.mean - p.mean) ** 2 / p.log_variance.exp() - 1 - log_ratio).sum(-1)


def spread_apart(noise: Tensor) -> Tensor:
    """Push the K draws of each input in (inputs, K, size) apart, keeping their orientation and unit variance.

    Centring and whitening gives the corners of a regular simplex when K ≤ size + 1, so no two slots waste
    themselves on the same text.
    """
    _, draws, size = noise.shape
    rank = min(draws - 1, size)
    if rank == 0:
        return noise
    exact = noise.cpu().double()
    left, _, right = torch.linalg.svd(exact - exact.mean(1, keepdim=True), full_matrices=False)
    return (left[..., :rank] @ right[:, :rank] * (draws * size / rank) ** 0.5).to(noise)
