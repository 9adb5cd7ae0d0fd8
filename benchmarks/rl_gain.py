"""Test an RL model beside its MLE start, and save results/NAME.json. `model_card.py` turns that into a card.

    python benchmarks/rl_gain.py NAME --mle DIR --rl DIR --data FOLDER

FOLDER holds train.jsonl.gz, for the rewards' IDF, and test.jsonl.gz.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from machine import save_result, training_record

from hf_pcmorl import pipeline
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.metrics.bootstrap import paired_bootstrap
from hf_pcmorl.metrics.frontier import Sweep
from hf_pcmorl.ngrams.words import words
from hf_pcmorl.rewards.interface import Groups
from hf_pcmorl.rewards.mix import paper_rewards
from hf_pcmorl.trainers.hardware import keep_freed_memory

HEADLINE_R = (0, 0.5, 0.9)
ALPHA, BETA = 0.5, 1  # the paper's weights on Quora, whatever a model was trained with
PLOT_R = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 1)
PLOT_ROWS = 1000
GENERATION = {"group_size": 5, "strategy": "top1", "seed": 0}
# Written for the card, since no text of the data set may be passed on.
SAMPLE_INPUTS = [
    "How can I become better at public speaking?",
    "Why do cats sleep so much during the day?",
    "Is it worth learning Rust if I already know Python?",
]


def near_copy_share(groups, rows):
    """The percentage of outputs that lack at most one of their source's words: the cheapest way round the copy rule."""
    lacking = [
        (Counter(words(row.source)) - Counter(words(text))).total()
        for row, group in zip(rows, groups, strict=True)
        for text in group
    ]
    return 100 * float(np.mean(np.array(lacking) <= 1))


def measure(folder, rows):
    """A model's part of the result, and its groups at the headline values of r."""
    keep_freed_memory()
    torch.set_num_threads(max(1, torch.get_num_threads() // 2))
    pipe = pipeline(folder)
    whole, sample = (Sweep(pipe.model, pipe.tokenizer, part) for part in (rows, seeded_subset(rows, PLOT_ROWS, 0)))
    points = [whole.at(r, **GENERATION) for r in HEADLINE_R]
    return points, {
        "parameters": pipe.model.num_parameters(),
        "training": training_record(folder),
        "test": whole.report(points),
        "near_copy_share": {point.r: near_copy_share(point.generated.texts, rows) for point in points},
        "plot": sample.report([sample.at(r, **GENERATION) for r in PLOT_R]),
        "samples": {text: {r: pipe(text, r=r, **GENERATION) for r in HEADLINE_R} for text in SAMPLE_INPUTS},
    }


def gains(mix, rows, starts, tuned):
    """RL's gain in the preference-weighted reward at each r, with its paired bootstrap interval."""

    def earned(point):
        groups = Groups(*point.generated, [row.source for row in rows], [row.references for row in rows])
        return mix.value(groups, np.array([[1 - point.r, point.r]]))

    pairs = ((start.r, earned(start), earned(end)) for start, end in zip(starts, tuned, strict=True))
    return [
        {"r": r, "mle": old.mean(), "rl": new.mean()} | paired_bootstrap(new, old)._asdict() for r, old, new in pairs
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name")
    for flag in ("--mle", "--rl", "--data"):
        parser.add_argument(flag, type=Path, required=True)
    arguments = parser.parse_args()
    rows = read_rows(arguments.data / "test.jsonl.gz")
    # So small a model gains more from a process of its own than from more threads.
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        (starts, mle), (tuned, rl) = pool.map(measure, [arguments.mle, arguments.rl], [rows, rows])
    references = [row.references for row in read_rows(arguments.data / "train.jsonl.gz")]
    weights = ALPHA, BETA * GENERATION["group_size"]  # the mix divides a group's reward among its texts
    reward = {
        label: gains(paper_rewards(references, *weights, reward_copies), rows, starts, tuned)
        for label, reward_copies in (("copies unpaid", False), ("copies paid", True))
    }
    settings = {"data": arguments.data.name, "alpha": ALPHA, "beta": BETA} | GENERATION
    save_result(arguments.name, settings | {"mle": mle, "rl": rl, "reward": reward})


if __name__ == "__main__":
    main()
