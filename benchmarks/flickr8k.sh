#!/usr/bin/env bash
# Train the quick captioner, test it and write its card: benchmarks/flickr8k.sh FOLDER
# FOLDER holds Flickr8k.token.txt, its three lists and the pictures.
set -euo pipefail
data=(--train_file "$1/Flickr8k.token.txt")

accelerate launch training/mle.py --config training/configs/quick_caption_mle.yaml "${data[@]}" --output_dir runs/caption_mle
echo "MLE, with its features and start-up, took $SECONDS seconds"
accelerate launch training/rl.py --config training/configs/quick_caption_rl.yaml "${data[@]}" --output_dir runs/caption_rl \
    --model_name_or_path runs/caption_mle --num_threads 1
python benchmarks/rl_gain.py flickr8k_quick --set flickr8k --mle runs/caption_mle --rl runs/caption_rl --data "$1"
python benchmarks/model_card.py flickr8k_quick
