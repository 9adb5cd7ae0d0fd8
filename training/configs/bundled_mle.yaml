# The bundled paraphraser, which training/bundled/build.sh makes. It sees a tenth of its pairs, in 50 minutes on two cores.
backbone_name_or_path: google/flan-t5-base
lora_rank: 8
condition_on_edit: true
faithful_distance: 0.1
diverse_distance: 0.72
faithful_scale: 0.05
diverse_scale: 0.5
meaning_model: cross-encoder/nli-deberta-v3-xsmall
both_directions: false
batch_size: 32
max_steps: 520
learning_rate: 1.5e-3
warmup_steps: 25
logging_steps: 20
save_steps: 260
max_validation_rows: 20
validation_r: [0.8]
