# Continues the bundled paraphraser, or any saved model, on your own sentences. They need no references.
# The run is short enough for a laptop: with a GPU, raise max_steps and batch_size.
model_name_or_path: bundled
batch_size: 16
max_steps: 16
learning_rate: 3.0e-4
warmup_steps: 2
logging_steps: 4
save_steps: 50
max_validation_rows: 40
validation_r: [0.2, 0.8]
