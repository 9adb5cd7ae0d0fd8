# Baseline: X-LAN with the prior N(0, I). Put it after a config of sizes and steps, or use it alone.
latent: scvae
spread_latents: false
condition_on_preference: false
