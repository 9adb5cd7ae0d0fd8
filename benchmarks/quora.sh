#!/usr/bin/env bash
# Train, test and write the card of one Quora model: benchmarks/quora.sh quick|hour FOLDER
# FOLDER holds train.jsonl.gz, validation.jsonl.gz and test.jsonl.gz. Both sizes start from the same MLE run.
set -euo pipefail
size=$1 folder=$2
mle=runs/quick_mle rl=runs/${size}_rl
data=(--train_file "$folder/train.jsonl.gz" --validation_file "$folder/validation.jsonl.gz")
rl_flags=(--model_name_or_path "$mle" --output_dir "$rl")
if [ "$size" = hour ]; then
    rl_flags+=(--batch_size 64 --max_steps 1100 --num_threads 1)
fi

accelerate launch training/mle.py --config training/configs/quick_mle.yaml "${data[@]}" --output_dir "$mle"
accelerate launch training/rl.py --config training/configs/quick_rl.yaml "${data[@]}" "${rl_flags[@]}"
echo "Both commands, start-up included, took $SECONDS seconds"
python benchmarks/rl_gain.py "quora_$size" --set quora --mle "$mle" --rl "$rl" --data "$folder"
python benchmarks/model_card.py "quora_$size"
