#!/usr/bin/env bash
# Train a teacher and the recipe generator, tune one by the other, and test the result: benchmarks/recipes.sh FOLDER
# FOLDER holds train.jsonl.gz, validation.jsonl.gz, test.jsonl.gz and action_lexicon.json.
set -euo pipefail
data=(--train_file "$1/train.jsonl.gz" --validation_file "$1/validation.jsonl.gz" --num_threads 1)

python training/teacher.py --config training/configs/quick_teacher.yaml "${data[@]}" --output_dir runs/teacher
python training/mle.py --config training/configs/quick_recipe_mle.yaml "${data[@]}" --output_dir runs/recipe_mle
python training/rl.py --config training/configs/quick_recipe_rl.yaml "${data[@]}" --output_dir runs/recipe_rl \
    --model_name_or_path runs/recipe_mle --rewards teacher:runs/teacher
python benchmarks/recipe_gain.py --mle runs/recipe_mle --rl runs/recipe_rl --data "$1"
