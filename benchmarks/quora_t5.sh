#!/usr/bin/env bash
# Train FLAN-T5 on Quora with its baselines, test them and write the card: benchmarks/quora_t5.sh FOLDER
# FOLDER holds train, validation, validation_unseen, test and test_unseen, each as .jsonl.gz. It wants a GPU.
set -euo pipefail
folder=$1 runs=runs/quora_t5

# train STAGE CONFIG NAME [FLAG ...]
train() {
    python "training/$1.py" --config "training/configs/$2_$1.yaml" --train_file "$folder/train.jsonl.gz" \
        --output_dir "$runs/$3$1" "${@:4}"
}
unseen=(--validation_file "$folder/validation_unseen.jsonl.gz")
seen=(--validation_file "$folder/validation.jsonl.gz")

train mle quora_t5 "" "${unseen[@]}"
train rl quora_t5 "" "${unseen[@]}" --model_name_or_path "$runs/mle"
# The baseline has the same data, backbone, adapter and steps, but no latent and no reward for diversity.
train mle quora_t5 baseline_ "${unseen[@]}" --latent deterministic --condition_on_edit false --condition_on_preference false
train rl quora_t5 baseline_ "${unseen[@]}" --model_name_or_path "$runs/baseline_mle" --beta 0
train mle quick xlan_ "${seen[@]}"
train rl quick xlan_ "${seen[@]}" --model_name_or_path "$runs/xlan_mle"

python benchmarks/beam_gain.py --runs "$runs" --data "$folder"
python benchmarks/beam_card.py
