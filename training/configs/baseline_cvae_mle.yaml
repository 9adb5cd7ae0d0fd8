# Baseline: X-LAN with a learned prior. Put it after a config of sizes and steps, or use it alone.
latent: cvae
spread_latents: false
condition_on_preference: false
