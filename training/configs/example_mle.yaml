# A tiny model for examples/questions.jsonl, or any file of a few hundred rows.
vocab_size: 1000
hidden_size: 64
posterior_size: 64
batch_size: 64
max_steps: 500
learning_rate: 6.0e-3
warmup_steps: 30
logging_steps: 100
