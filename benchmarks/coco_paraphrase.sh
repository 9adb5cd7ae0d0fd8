#!/usr/bin/env bash
# Train the quick model on COCO's captions, test it and write its card: benchmarks/coco_paraphrase.sh FOLDER
# FOLDER holds train.jsonl.gz, validation.jsonl.gz and test.jsonl.gz.
set -euo pipefail
data=(--train_file "$1/train.jsonl.gz" --validation_file "$1/validation.jsonl.gz" --num_threads 1)

accelerate launch training/mle.py --config training/configs/quick_mle.yaml "${data[@]}" --output_dir runs/coco_mle \
    --max_steps 1200 --save_steps 600 --dropout 0.2
accelerate launch training/rl.py --config training/configs/quick_rl.yaml "${data[@]}" --output_dir runs/coco_rl \
    --model_name_or_path runs/coco_mle --max_steps 300 --save_steps 300 --alpha 1 --both_directions false
python benchmarks/rl_gain.py coco_paraphrase_quick --set coco_paraphrase --mle runs/coco_mle --rl runs/coco_rl --data "$1"
python benchmarks/model_card.py coco_paraphrase_quick
