# Baseline: no latent. Put it after a config of sizes and steps, or use it alone.
backbone: transformer
latent: deterministic
condition_on_preference: false
input_feeding: false
