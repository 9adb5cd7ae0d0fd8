#!/usr/bin/env bash
# Installs into .venv, trains a tiny model on the example questions (MLE, then RL) and samples it at both ends of r.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
data=(--train_file examples/questions.jsonl)
echo "Stage 1: maximum likelihood"
python training/mle.py --config training/configs/example_mle.yaml "${data[@]}" --output_dir runs/example_mle
echo "Stage 2: RL"
python training/rl.py --config training/configs/example_rl.yaml "${data[@]}" --output_dir runs/example \
    --model_name_or_path runs/example_mle
for r in 0 1; do
    printf '\nr = %s\n' "$r"
    pcmorl generate "How can I learn to cook?" "When should I go to Lisbon?" --model runs/example --r "$r" --seed 0
done
