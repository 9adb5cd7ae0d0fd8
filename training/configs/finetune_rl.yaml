# Continues the bundled paraphraser, or any saved model, on your own sentences. They need no references.
model_name_or_path: bundled
batch_size: 16
max_steps: 60
learning_rate: 2.0e-4
warmup_steps: 5
logging_steps: 10
save_steps: 30
max_validation_rows: 100
validation_r: [0.2, 0.8]
