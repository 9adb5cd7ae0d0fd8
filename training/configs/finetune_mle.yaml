# Continues the bundled paraphraser, or any saved model, on some thousands of your own pairs.
model_name_or_path: bundled
both_directions: false
batch_size: 32
num_train_epochs: 1
warmup_steps: 20
save_steps: 200
max_validation_rows: 40
validation_r: [0.2, 0.8]
