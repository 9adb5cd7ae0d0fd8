# RL for an example_mle model.
batch_size: 16
max_steps: 100
warmup_steps: 10
save_steps: 50
