"""Fine-tune the bundled model on 5,000 pairs of a new domain, test each stage, and save results/finetune.json.

    python benchmarks/finetune.py --data FOLDER --runs DIR

FOLDER holds train.jsonl.gz and test_unseen.jsonl.gz. The models are written into DIR.
"""

import argparse
import json
from pathlib import Path

from machine import save_result, training_record

from hf_pcmorl import pipeline
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.metrics.bootstrap import paired_bootstrap
from hf_pcmorl.metrics.frontier import Sweep
from hf_pcmorl.trainers.launch import train_mle, train_rl

CONFIGS = Path(__file__).parents[1] / "training" / "configs"
TRAINING_PAIRS, TEST_PAIRS = 5000, 80
DIAL = (0.2, 0.8)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag in ("--data", "--runs"):
        parser.add_argument(flag, type=Path, required=True)
    arguments = parser.parse_args()
    arguments.runs.mkdir(parents=True, exist_ok=True)
    train_file = arguments.runs / "train.jsonl"
    pairs = seeded_subset(read_rows(arguments.data / "train.jsonl.gz"), TRAINING_PAIRS, 0)
    train_file.write_text("".join(json.dumps(row._asdict()) + "\n" for row in pairs), encoding="utf-8")
    models = {"bundled": "bundled"} | {name: arguments.runs / name for name in ("finetune_mle", "finetune_rl")}
    for train, name, start in ((train_mle, "finetune_mle", "bundled"), (train_rl, "finetune_rl", "finetune_mle")):
        flags = {"config": CONFIGS / f"{name}.yaml", "model_name_or_path": models[start], "output_dir": models[name]}
        train([f"--train_file={train_file}", *(f"--{flag}={value}" for flag, value in flags.items())])

    rows = seeded_subset(read_rows(arguments.data / "test_unseen.jsonl.gz"), TEST_PAIRS, 0)
    result, cider = {"data": arguments.data.name}, {}
    for name, model in models.items():
        pipe = pipeline(model)
        sweep = Sweep(pipe.model, pipe.tokenizer, rows)
        points = [sweep.at(r, "select", seed=0) for r in DIAL]
        cider[name] = [sweep.scorer.with_inputs(point.generated.texts)[1]["cider"] for point in points]
        result[name] = sweep.report(points)
        if name != "bundled":
            gains = map(paired_bootstrap, cider[name], cider["bundled"])
            result[name] |= {"cider_gain": [gain._asdict() for gain in gains], "training": training_record(model)}
    save_result("finetune", result)


if __name__ == "__main__":
    main()
