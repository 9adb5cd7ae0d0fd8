#!/usr/bin/env bash
# Train one model of COCO's captions on three rewards, and turn their weights: benchmarks/preference.sh FOLDER
# FOLDER holds train.jsonl.gz, validation.jsonl.gz and test.jsonl.gz.
set -euo pipefail
data=(--train_file "$1/train.jsonl.gz" --validation_file "$1/validation.jsonl.gz" --num_threads 1 --max_validation_rows 200)

python training/mle.py --config training/configs/quick_mle.yaml "${data[@]}" --output_dir runs/preference_mle \
    --max_steps 500 --dropout 0.1
python training/rl.py --config training/configs/quick_rl.yaml "${data[@]}" --output_dir runs/preference_rl \
    --model_name_or_path runs/preference_mle --rewards cider bleu:1 self_cider --both_directions false \
    --max_steps 900 --save_steps 900 --learning_rate 1e-3
python benchmarks/preference.py --model runs/preference_rl --data "$1" "${@:2}"
