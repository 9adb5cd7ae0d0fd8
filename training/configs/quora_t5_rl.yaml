# T5 under LoRA on Quora's pairs, stage 2.
batch_size: 16
max_steps: 70
learning_rate: 3.0e-4
warmup_steps: 5
logging_steps: 10
save_steps: 1000
max_validation_rows: 150
validation_r: [0.3]
