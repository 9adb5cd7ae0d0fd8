# Baseline: no latent. Put it after a config of sizes and steps, or use it alone.
backbone: xlan
latent: deterministic
condition_on_preference: false
