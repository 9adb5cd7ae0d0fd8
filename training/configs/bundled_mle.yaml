# The bundled paraphraser, stage 1. training/bundled/build.sh runs both stages.
backbone_name_or_path: google/flan-t5-base
lora_rank: 8
condition_on_edit: true
meaning_model: cross-encoder/nli-deberta-v3-xsmall
both_directions: false
batch_size: 192
num_train_epochs: 1
learning_rate: 1.5e-3
warmup_steps: 40
