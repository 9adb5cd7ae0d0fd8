"""Time real steps of the full-size paper_* configs, and save results/paper_steps.json.

    python benchmarks/paper_steps.py --data FOLDER

FOLDER holds quora/train.jsonl.gz, coco_paraphrase/train.jsonl.gz and, for captioning, some pictures' bottom-up
features in formats/karpathy_bottom_up/bu/cocobu_att. Those stand in turn for every picture of coco_paraphrase.
"""

import argparse
import json
import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from machine import save_result

from hf_pcmorl import PCMORLModel
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.pictures.storage import read_features
from hf_pcmorl.trainers.launch import train_mle, train_rl
from hf_pcmorl.trainers.loop import Trainer

CONFIGS = Path(__file__).parents[1] / "training" / "configs"
MLE_STEPS, RL_STEPS = 6, 2  # the first of each is not timed


def caption_file(data, scratch):
    arrays = []
    for path in sorted((data / "formats" / "karpathy_bottom_up" / "bu" / "cocobu_att").iterdir()):
        arrays.append(scratch / f"{path.stem}.npy")
        np.save(arrays[-1], read_features(path))
    with (scratch / "captions.jsonl").open("w", encoding="utf-8") as file:
        for number, (row, array) in enumerate(
            zip(read_rows(data / "coco_paraphrase" / "train.jsonl.gz"), cycle(arrays))
        ):
            (scratch / f"row{number}.npy").symlink_to(array)
            print(json.dumps({"features": f"row{number}.npy", "references": row.texts}), file=file)
    return scratch / "captions.jsonl"


def seconds_a_step(train, config, **fields):
    ends, update = [], Trainer._update

    def timed_update(trainer, loss):
        update(trainer, loss)
        ends.append(time.perf_counter())

    fields |= {"config": CONFIGS / f"{config}.yaml", "max_validation_rows": 2, "validation_r": 0.5}
    with patch.object(Trainer, "_update", timed_update):
        train([f"--{name}={value}" for name, value in fields.items()])
    return float(np.diff(ends).mean())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    data, result = parser.parse_args().data.resolve(), {}
    for task in ("quora", "coco_paraphrase", "coco_caption"):
        with TemporaryDirectory() as name:
            scratch, is_caption = Path(name), task == "coco_caption"
            file, start = caption_file(data, scratch) if is_caption else data / task / "train.jsonl.gz", scratch / "mle"
            config = "paper_coco_caption_mle" if is_caption else "paper_mle"
            result[task] = {
                "mle_seconds": seconds_a_step(
                    train_mle, config, train_file=file, output_dir=start, max_steps=MLE_STEPS
                ),
                "rl_seconds": seconds_a_step(
                    train_rl,
                    f"paper_{task}_rl",
                    train_file=file,
                    model_name_or_path=start,
                    output_dir=scratch / "rl",
                    max_steps=RL_STEPS,
                ),
                "parameters": PCMORLModel.from_pretrained(start).num_parameters(),
            }
        print(task, result[task], flush=True)
    save_result("paper_steps", result)


if __name__ == "__main__":
    main()
