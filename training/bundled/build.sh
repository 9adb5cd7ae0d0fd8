#!/usr/bin/env bash
# Rebuilds the bundled paraphraser: training/bundled/build.sh TATOEBA_FILE PAWS_FILE
set -euo pipefail
data=runs/bundled_data
python training/bundled/prepare.py --tatoeba "$1" --paws "$2" --output_dir "$data"
accelerate launch training/mle.py --config training/configs/bundled_mle.yaml \
    --train_file "$data/train.jsonl" --validation_file "$data/validation.jsonl" --output_dir runs/bundled
python training/bundled/export.py runs/bundled
