#!/usr/bin/env bash
# Train T5 on Quora with its baselines, test them and write the card: benchmarks/quora_t5.sh FOLDER
# FOLDER holds train, validation, validation_unseen, test and test_unseen, each as .jsonl.gz.
# It takes about four hours on two cores, and the same command goes on where it was stopped.
set -euo pipefail
folder=$1 runs=runs/quora_t5

# train STAGE CONFIG NAME VALIDATION [FLAG ...]
train() {
    python "training/$1.py" --config "training/configs/$2_$1.yaml" --output_dir "$runs/$3$1" --num_threads 1 \
        --train_file "$folder/train.jsonl.gz" --validation_file "$folder/$4.jsonl.gz" "${@:5}"
}

{
    train mle quora_t5 "" validation_unseen
    train rl quora_t5 "" validation_unseen --model_name_or_path "$runs/mle"
} &
# The baseline has the same data, backbone, adapter and steps, but no latent and no reward for diversity.
train mle quora_t5 baseline_ validation_unseen --latent deterministic --condition_on_edit false --condition_on_preference false
train rl quora_t5 baseline_ validation_unseen --model_name_or_path "$runs/baseline_mle" --beta 0
train mle quick xlan_ validation
wait $!

for name in quora_t5 quora_t5_selection; do
    python benchmarks/beam_gain.py "$name" --runs "$runs" --data "$folder"
done
python benchmarks/beam_card.py
