# FLAN-T5 under LoRA on Quora's pairs, stage 1: one epoch in both directions.
backbone_name_or_path: google/flan-t5-base
lora_rank: 16
condition_on_edit: true
batch_size: 256
num_train_epochs: 1
learning_rate: 1.5e-3
warmup_steps: 40
faithful_distance: 0.25
diverse_distance: 0.6
faithful_scale: 0.15
diverse_scale: 0.55
save_steps: 1000
max_validation_rows: 200
