# The bundled paraphraser, stage 2: meaning, distance and Self-CIDEr.
reward: meaning
both_directions: false
batch_size: 96
max_steps: 50
learning_rate: 4.0e-4
warmup_steps: 5
logging_steps: 5
save_steps: 1000
max_validation_rows: 200
