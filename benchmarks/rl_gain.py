"""Test an RL model beside its MLE start, and save results/NAME.json. `model_card.py` turns that into a card.

    python benchmarks/rl_gain.py NAME --set SET --mle DIR --rl DIR --data FOLDER

FOLDER holds the set's test rows and, for the rewards' IDF, its training rows: see `data_sets.py`.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from data_sets import DATA_SETS
from machine import save_result, training_record

from hf_pcmorl import pipeline
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.metrics.bootstrap import paired_bootstrap
from hf_pcmorl.metrics.frontier import Sweep
from hf_pcmorl.ngrams.words import words
from hf_pcmorl.rewards.interface import Groups
from hf_pcmorl.rewards.mix import paper_rewards
from hf_pcmorl.trainers.hardware import keep_freed_memory

HEADLINE_R = (0, 0.5, 0.9)
BETA = 1  # the paper's, whatever a model was trained with
PLOT_R = (0, 0.2, 0.4, 0.6, 0.8, 0.9, 1)
PLOT_ROWS = 1000
GENERATION = {"group_size": 5, "strategy": "top1", "seed": 0}
SAMPLE_PICTURES = 4
DANGLING = {"a", "an", "the", "and", "of", "in", "on", "at", "to", "with"}


def near_copy_share(groups, rows):
    """The percentage of outputs that lack at most one of their source's words: the cheapest way round the copy rule."""
    lacking = [
        (Counter(words(row.source)) - Counter(words(text))).total()
        for row, group in zip(rows, groups, strict=True)
        for text in group
    ]
    return 100 * float(np.mean(np.array(lacking) <= 1))


def dangling_share(groups):
    """The percentage of outputs that end in an article, a preposition or "and": the known fault of RL on CIDEr."""
    return 100 * float(np.mean([not DANGLING.isdisjoint(words(text)[-1:]) for group in groups for text in group]))


def measure(folder, rows, sample_inputs):
    """A model's part of the result, and its groups at the headline values of r."""
    keep_freed_memory()
    torch.set_num_threads(max(1, torch.get_num_threads() // 2))
    pipe = pipeline(folder)
    whole, sample = (Sweep(pipe.model, pipe.tokenizer, part) for part in (rows, seeded_subset(rows, PLOT_ROWS, 0)))
    points = [whole.at(r, **GENERATION) for r in HEADLINE_R]
    for point in points:
        point.scores["dangling_share"] = dangling_share(point.generated.texts)
    near_copies = {point.r: near_copy_share(point.generated.texts, rows) for point in points if rows[0].text}
    return points, {
        "parameters": pipe.model.num_parameters(),
        "training": training_record(folder),
        "test": whole.report(points),
        "near_copy_share": near_copies,
        "plot": sample.report([sample.at(r, **GENERATION) for r in PLOT_R]),
        "samples": {str(one): {r: pipe([one], r=r, **GENERATION)[0] for r in HEADLINE_R} for one in sample_inputs},
    }


def gains(mix, rows, starts, tuned):
    """RL's gain in the preference-weighted reward at each r, with its paired bootstrap interval."""

    def earned(point):
        groups = Groups(*point.generated, [row.text for row in rows], [row.references for row in rows])
        return mix.value(groups, np.array([[1 - point.r, point.r]]))

    pairs = ((start.r, earned(start), earned(end)) for start, end in zip(starts, tuned, strict=True))
    return [
        {"r": r, "mle": old.mean(), "rl": new.mean()} | paired_bootstrap(new, old)._asdict() for r, old, new in pairs
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name")
    parser.add_argument("--set", choices=DATA_SETS, required=True)
    for flag in ("--mle", "--rl", "--data"):
        parser.add_argument(flag, type=Path, required=True)
    arguments = parser.parse_args()
    data_set = DATA_SETS[arguments.set]
    rows = data_set.rows(arguments.data, "test")
    samples = data_set.sample_inputs or [row.source for row in rows[:SAMPLE_PICTURES]]
    # So small a model gains more from a process of its own than from more threads.
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        (starts, mle), (tuned, rl) = pool.map(measure, [arguments.mle, arguments.rl], [rows] * 2, [samples] * 2)
    references = [row.references for row in data_set.rows(arguments.data, "train")]
    weights = data_set.alpha, BETA * GENERATION["group_size"]  # the mix divides a group's reward among its texts
    reward = {
        label: gains(paper_rewards(references, *weights, reward_copies), rows, starts, tuned)
        for label, reward_copies in (
            (("copies unpaid", False), ("copies paid", True)) if rows[0].text else (("reward", False),)
        )
    }
    settings = {"data": arguments.set, "alpha": data_set.alpha, "beta": BETA} | GENERATION
    save_result(arguments.name, settings | {"mle": mle, "rl": rl, "reward": reward})


if __name__ == "__main__":
    main()
