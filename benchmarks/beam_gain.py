"""Test `select` on a Quora model against its backbone's n-best beam search, and save results/NAME.json.

    python benchmarks/beam_gain.py NAME --runs DIR --data FOLDER

DIR holds the models that quora_t5.sh trains, and FOLDER validation_unseen, test and test_unseen, each as .jsonl.gz.
Copies are forbidden to every system. Outputs are kept in DIR/outputs, so a stopped run goes on where it was.
"""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from data_sets import DATA_SETS
from machine import RESULTS, save_result, training_record
from rl_gain import near_copy_share

from hf_pcmorl import pipeline
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.metrics.bootstrap import gain_at_equal_diversity
from hf_pcmorl.metrics.scores import Scorer
from hf_pcmorl.randomness import stable_seed
from hf_pcmorl.trainers.hardware import keep_freed_memory

GROUP_SIZE = 5
SAMPLE_INPUTS = DATA_SETS["quora"].sample_inputs
TEST_PAIRS, FEW_PAIRS = 3000, 500
BEAM = {"strategy": "distinct", "num_beams": 8}  # enough for five texts that are no copies
DRAWN = {"strategy": "top1", "group_size": 2 * GROUP_SIZE}  # of which the first five that are no copies are scored


def dial(*values):
    return [{"r": r} for r in values]


def beams(stage, model, penalties=(0, 1)):
    stopping = {0: {}, 1: {"early_stopping": False}}  # transformers' rule scores higher than the exact search
    return {
        f"5-best beam, {stage}, length penalty {penalty}": (
            model,
            BEAM,
            [stopping[penalty] | {"length_penalty": penalty}],
        )
        for penalty in penalties
    }


# Each system: its model, its settings, and what changes from point to point.
PCMORL = {"select": ("rl", {}, dial(0.1, 0.4))}
LATENT_FREE = {"select": ("baseline_mle", {}, dial(0.3, 0.5))}
MLE_BEAMS, PAPERS_BEAM = beams("MLE", "baseline_mle"), beams("MLE", "baseline_mle", [0])
BEST_BEAM = beams("MLE", "baseline_mle", [1])
XLAN = {"X-LAN, select": ("xlan_mle", {}, dial(0.1))}
RIVALS = {
    "diverse beam": ("baseline_mle", DRAWN, [{"diversity_penalty": value} for value in (0.3, 1)]),
    "temperature": ("baseline_mle", DRAWN | {"do_sample": True}, [{"temperature": value} for value in (0.4, 0.7)]),
    "nucleus": ("baseline_mle", DRAWN | {"do_sample": True}, [{"top_p": value} for value in (0.5, 0.8)]),
    "selection alone": ("baseline_mle", {}, dial(0.5)),
    "training alone": ("rl", {"strategy": "distinct", "num_beams": 3}, dial(0.25)),
    "select before RL": ("mle", {}, dial(0.35)),
}
# Each part of a comparison: its split, its number of pairs and its systems.
COMPARISONS = {
    "quora_t5": {
        "validation": ("validation_unseen", FEW_PAIRS, PCMORL | MLE_BEAMS | beams("CIDEr RL", "baseline_rl") | RIVALS),
        "test": ("test", TEST_PAIRS, PCMORL | PAPERS_BEAM),
        "test_unseen": ("test_unseen", TEST_PAIRS, PCMORL | PAPERS_BEAM | XLAN),
        "ends": (
            "test",
            FEW_PAIRS,
            {"select": ("rl", {}, dial(0.8)), "top1": ("rl", {"strategy": "top1"}, dial(0, 1))},
        ),
    },
    # On validation, the best system above is selection alone, and the best beam search is BEST_BEAM.
    "quora_t5_selection": {
        "validation": ("validation_unseen", FEW_PAIRS, LATENT_FREE | MLE_BEAMS),
        "test": ("test", TEST_PAIRS, LATENT_FREE | BEST_BEAM),
        "test_unseen": ("test_unseen", TEST_PAIRS, LATENT_FREE | BEST_BEAM),
        "ends": ("test", FEW_PAIRS, {"select": ("baseline_mle", {}, dial(0.7))}),
    },
}


def start_worker(threads):
    torch.set_num_threads(threads)
    keep_freed_memory()


@cache
def loaded(folder):
    return pipeline(folder, seed=0, group_size=GROUP_SIZE, allow_copies=False)


def generate(runs, model, sources, options):
    kept = runs / "outputs" / f"{model}-{stable_seed(sources, options):x}.json"
    if not kept.exists():
        groups = [group[:GROUP_SIZE] for group in loaded(runs / model)(sources, **options)]
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(groups), encoding="utf-8")
    return json.loads(kept.read_bytes())


def submit(pool, runs, rows, systems):
    """Starts the systems' points, and gives a function that waits for them and scores them."""
    sources, references = map(list, zip(*rows, strict=True))
    jobs = {
        name: [(point, pool.submit(generate, runs, model, sources, options | point)) for point in points]
        for name, (model, options, points) in systems.items()
    }
    return lambda: report(rows, Scorer(references, sources), jobs)


def gain(sweep, baseline):
    """None stands where the baseline is more diverse than every point of the sweep."""
    found = gain_at_equal_diversity(sweep, baseline)._asdict()
    return {name: None if np.isnan(value) else value for name, value in found.items()}


def report(rows, scorer, jobs):
    systems, per_input = {name: [] for name in jobs}, {name: [] for name in jobs}
    for name, points in jobs.items():
        for point, job in points:
            scores, values = scorer.with_inputs(groups := job.result())
            short = 100 * float(np.mean([len(group) < GROUP_SIZE for group in groups]))
            near_copies = near_copy_share(groups, rows)
            systems[name].append(point | scores | {"short_share": short, "near_copy_share": near_copies})
            per_input[name].append(values)
    gains = {
        name: gain(per_input["select"], per_input[name][0]) for name in jobs if name.startswith(("5-best", "X-LAN"))
    }
    return {"inputs": len(rows), "copy_input": scorer.copy_input, "systems": systems, "gain": gains}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=COMPARISONS)
    for flag in ("--runs", "--data"):
        parser.add_argument(flag, type=Path, required=True)
    parser.add_argument("--parts", nargs="+", help="run only these, and keep the others' saved results")
    parser.add_argument("--workers", type=int, default=2, help="processes, which share the cores")
    arguments = parser.parse_args()
    runs, threads = arguments.runs, max(1, os.cpu_count() // arguments.workers)

    parts = COMPARISONS[arguments.name]
    models = sorted({model for _, _, systems in parts.values() for model, _, _ in systems.values()})
    result = json.loads((RESULTS / f"{arguments.name}.json").read_bytes()) if arguments.parts else {}
    result |= {"training": {name: training_record(runs / name) for name in models}}
    with ProcessPoolExecutor(arguments.workers, get_context("spawn"), start_worker, (threads,)) as pool:
        started = {
            name: submit(pool, runs, seeded_subset(read_rows(arguments.data / f"{split}.jsonl.gz"), size, 0), systems)
            for name, (split, size, systems) in parts.items()
            if name in (arguments.parts or parts)
        }
        ours = parts["test"][2]["select"][0]
        sampled = {r: pool.submit(generate, runs, ours, list(SAMPLE_INPUTS), {"r": r}) for r in (0.1, 0.8)}
        for name, finish in started.items():
            result[name] = finish()
            save_result(arguments.name, result)
    samples = {text: {r: job.result()[at] for r, job in sampled.items()} for at, text in enumerate(SAMPLE_INPUTS)}
    save_result(arguments.name, result | {"samples": samples})


if __name__ == "__main__":
    main()
