#!/usr/bin/env bash
# Train, test and write the card of one Quora model: benchmarks/quora.sh quick|hour FOLDER
# FOLDER holds train.jsonl.gz, validation.jsonl.gz and test.jsonl.gz. Run quick first: hour extends its MLE run.
set -euo pipefail
size=$1 folder=$2
mle=runs/${size}_mle rl=runs/${size}_rl
data=(--train_file "$folder/train.jsonl.gz" --validation_file "$folder/validation.jsonl.gz")
mle_flags=() rl_flags=()
if [ "$size" = hour ]; then
    [ -d "$mle" ] || cp -r runs/quick_mle "$mle"
    mle_flags=(--max_steps 8100) rl_flags=(--max_steps 1040)
fi

accelerate launch training/mle.py --config training/configs/quick_mle.yaml "${data[@]}" --output_dir "$mle" "${mle_flags[@]}"
accelerate launch training/rl.py --config training/configs/quick_rl.yaml "${data[@]}" --output_dir "$rl" "${rl_flags[@]}" \
    --model_name_or_path "$mle"
echo "Both commands, start-up included, took $SECONDS seconds"
python benchmarks/rl_gain.py "quora_$size" --mle "$mle" --rl "$rl" --data "$folder"
python benchmarks/model_card.py "quora_$size"
