"""Train teachers on recipes, test them, and save results/teachers.json.

    python benchmarks/teachers.py --data FOLDER --runs DIR

FOLDER holds train.jsonl.gz, validation.jsonl.gz and test.jsonl.gz. The teachers are written into DIR.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from machine import save_result, training_record

from hf_pcmorl import TeacherModel
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.rewards.teacher import TeacherReward, true_order_share
from hf_pcmorl.text.sentences import sentence_ends
from hf_pcmorl.trainers.launch import train_teacher
from hf_pcmorl.trainers.teacher import documents

CONFIG = Path(__file__).parents[1] / "training" / "configs" / "quick_teacher.yaml"
TEACHERS = {
    "relative": [],
    "paper": ["--direction_weight=0", "--antisymmetric=false"],
    "absolute": ["--order=absolute"],
}


def measure(reward, texts):
    """The order test, and what a text's first or last step earns when it is said over and over."""
    references, best_repeat = [[text] for text in texts], np.full(len(texts), -np.inf)
    for step in (0, -1):
        repeats = []
        for text in texts:
            ends = [0, *sentence_ends(text)]
            repeats.append("\n".join([text[ends[:-1][step] : ends[1:][step]]] * (len(ends) - 1)))
        best_repeat = np.maximum(best_repeat, reward(repeats, references))
    unrelated = reward([*texts[1:], texts[0]], references)
    return {
        "true_order_share": true_order_share(reward, texts),
        "own_text": float(np.mean(reward(texts, references))),
        "unrelated_text": float(np.mean(unrelated)),
        "repeated_step": float(best_repeat.mean()),
        "repeat_beats_own_share": 100 * float(np.mean(best_repeat > np.add(reward(texts, references), 1e-6))),
        "repeat_beats_unrelated_share": 100 * float(np.mean(best_repeat > np.add(unrelated, 1e-6))),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag in ("--data", "--runs"):
        parser.add_argument(flag, type=Path, required=True)
    arguments = parser.parse_args()
    texts, result = documents(read_rows(arguments.data / "test.jsonl.gz")), {}
    data = [f"--{split}_file={arguments.data / split}.jsonl.gz" for split in ("train", "validation")]
    for name, flags in TEACHERS.items():
        folder, started = arguments.runs / name, time.monotonic()
        train_teacher([f"--config={CONFIG}", f"--output_dir={folder}", "--num_threads=1", *data, *flags])
        training = training_record(folder) | {"seconds_with_reading": round(time.monotonic() - started)}
        result[name] = measure(TeacherReward.from_pretrained(folder), texts) | {"training": training}
    ours = TeacherReward.from_pretrained(arguments.runs / "relative")
    torch.manual_seed(0)
    result["untrained"] = measure(TeacherReward(TeacherModel(ours.model.config).eval(), ours.tokenizer), texts)
    save_result("teachers", result | {"texts": len(texts)})


if __name__ == "__main__":
    main()
