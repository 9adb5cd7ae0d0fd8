"""Test a Quora model against its backbone's n-best beam search, and save results/quora_t5.json.

    python benchmarks/beam_gain.py --runs DIR --data FOLDER

DIR holds the models that quora_t5.sh trains, and FOLDER test.jsonl.gz and test_unseen.jsonl.gz.
Copies are forbidden to every system.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from machine import save_result, training_record
from rl_gain import SAMPLE_INPUTS, near_copy_share

from hf_pcmorl import pipeline
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.metrics.bootstrap import gain_at_equal_diversity
from hf_pcmorl.metrics.scores import Scorer

GROUP_SIZE = 5
DIAL = [{"r": r} for r in (0, 0.25, 0.5, 0.75, 1)]
BEAM = {"strategy": "distinct", "num_beams": 8}  # enough for five texts that are no copies
DRAWN = {"strategy": "top1", "group_size": 3 * GROUP_SIZE}  # of which the first five that are no copies are scored
# Each system: its model, its settings, and what changes from point to point.
MAIN = {
    "select": ("rl", {}, DIAL),
    "top1": ("rl", {"strategy": "top1"}, DIAL),
} | {
    f"5-best beam, {stage}, length penalty {penalty}": (model, BEAM, [{"length_penalty": penalty}])
    for stage, model in (("MLE", "baseline_mle"), ("CIDEr RL", "baseline_rl"))
    for penalty in (0, 1)
}
XLAN = {"X-LAN, select": ("xlan_rl", {}, DIAL[::2]), "X-LAN, top1": ("xlan_rl", {"strategy": "top1"}, DIAL[::2])}
RIVALS = {
    "diverse beam": ("baseline_mle", DRAWN, [{"diversity_penalty": value} for value in (0.25, 0.5, 1, 2)]),
    "temperature": ("baseline_mle", DRAWN | {"do_sample": True}, [{"temperature": value} for value in (0.3, 0.5, 0.8)]),
    "nucleus": ("baseline_mle", DRAWN | {"do_sample": True}, [{"top_p": value} for value in (0.4, 0.6, 0.8)]),
    "selection alone, MLE": ("baseline_mle", {}, DIAL),
    "selection alone, CIDEr RL": ("baseline_rl", {}, DIAL),
    "training alone": ("rl", {"strategy": "distinct"}, DIAL),
    "select before RL": ("mle", {}, DIAL),
}


@cache
def loaded(folder):
    return pipeline(folder, seed=0, group_size=GROUP_SIZE, allow_copies=False, batch_size=128)


def generate(folder, sources, options):
    pipe = loaded(folder)
    with torch.autocast("cuda", torch.bfloat16, enabled=pipe.device.type == "cuda"):
        return [group[:GROUP_SIZE] for group in pipe(sources, **options)]


def measure(folder, rows, options):
    sources, references = map(list, zip(*rows, strict=True))
    groups = generate(folder, sources, options)
    scores, per_input = Scorer(references, sources).with_inputs(groups)
    short = 100 * float(np.mean([len(group) < GROUP_SIZE for group in groups]))
    return scores | {"short_share": short, "near_copy_share": near_copy_share(groups, rows)}, per_input


def report(rows, systems, jobs):
    sources, references = map(list, zip(*rows, strict=True))
    done = {name: [job.result() for job in jobs[name]] for name in systems}
    per_input = {name: [values for _, values in points] for name, points in done.items()}
    return {
        "inputs": len(rows),
        "copy_input": Scorer(references, sources).copy_input,
        "systems": {
            name: [point | scores for point, (scores, _) in zip(systems[name][2], points, strict=True)]
            for name, points in done.items()
        },
        "gain": {
            name: gain_at_equal_diversity(per_input["select"], per_input[name][0])._asdict()
            for name in systems
            if name.startswith("5-best")
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag in ("--runs", "--data"):
        parser.add_argument(flag, type=Path, required=True)
    for flag, default in (("--pairs", 3000), ("--plot_pairs", 500), ("--workers", 1)):
        parser.add_argument(flag, type=int, default=default)
    arguments = parser.parse_args()
    test, unseen = (read_rows(arguments.data / f"{name}.jsonl.gz") for name in ("test", "test_unseen"))
    parts = {
        "test": (seeded_subset(test, arguments.pairs, 0), MAIN),
        "test_unseen": (seeded_subset(unseen, arguments.pairs, 0), MAIN | XLAN),
        "plot": (seeded_subset(unseen, arguments.plot_pairs, 0), MAIN | RIVALS),
    }
    with ProcessPoolExecutor(arguments.workers, get_context("spawn")) as pool:
        jobs = {
            part: {
                name: [pool.submit(measure, arguments.runs / model, rows, options | point) for point in points]
                for name, (model, options, points) in systems.items()
            }
            for part, (rows, systems) in parts.items()
        }
        sampled = list(pool.map(partial(generate, arguments.runs / "rl", SAMPLE_INPUTS), DIAL[::2]))
        result = {part: report(rows, systems, jobs[part]) for part, (rows, systems) in parts.items()}
    result["samples"] = {
        text: {point["r"]: groups[at] for point, groups in zip(DIAL[::2], sampled, strict=True)}
        for at, text in enumerate(SAMPLE_INPUTS)
    }
    models = sorted({model for model, _, _ in (MAIN | XLAN | RIVALS).values()})
    save_result("quora_t5", result | {"training": {name: training_record(arguments.runs / name) for name in models}})


if __name__ == "__main__":
    main()
