# The second paper's generator, which has no latent. Its poster gives no schedule, so this one is ours. It needs a GPU.
backbone: recipe
latent: deterministic
condition_on_preference: false
copy_gate: false
hidden_size: 256
dropout: 0.3
vocab_size: 10000
max_text_tokens: 4096
max_output_tokens: 300

batch_size: 32
num_train_epochs: 30
optim: adamw
learning_rate: 3.0e-4
save_steps: 3000
validation_r: [0.0]
