# For pcmorl evaluate --config. On a model with no latent, this is n-best beam search.
strategy: distinct
r: 0
