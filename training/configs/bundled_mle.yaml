# The bundled paraphraser, stage 1. training/bundled/build.sh runs both stages.
backbone_name_or_path: google/flan-t5-base
lora_rank: 8
condition_on_edit: true
meaning_model: cross-encoder/nli-deberta-v3-xsmall
both_directions: false
batch_size: 256
num_train_epochs: 1
learning_rate: 1.5e-3
warmup_steps: 40
faithful_distance: 0.3
diverse_distance: 0.68
faithful_scale: 0.15
diverse_scale: 0.5
save_steps: 1000
max_validation_rows: 200
