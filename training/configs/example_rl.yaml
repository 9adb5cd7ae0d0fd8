# RL for an example_mle model. The examples leave it little to learn, so the best step may be the first.
batch_size: 16
max_steps: 100
warmup_steps: 10
save_steps: 50
