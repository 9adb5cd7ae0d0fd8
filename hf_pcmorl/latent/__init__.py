"""The latent z: its priors, its posterior and the loss that trains them."""

from .variants import CVAE, PACVAE, SCVAE, Latent

LATENTS = {"deterministic": Latent, "cvae": CVAE, "scvae": SCVAE, "pacvae": PACVAE}

__all__ = ["LATENTS", "Latent"]
