# T5 under LoRA on Quora's pairs, stage 1: an eighth of an epoch in both directions, for one core.
backbone_name_or_path: google-t5/t5-small
lora_rank: 16
condition_on_edit: true
batch_size: 32
max_steps: 900
learning_rate: 1.5e-3
warmup_steps: 40
faithful_distance: 0.25
diverse_distance: 0.6
faithful_scale: 0.15
diverse_scale: 0.55
save_steps: 1000
max_validation_rows: 60
