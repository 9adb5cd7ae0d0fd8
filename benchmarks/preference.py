"""Turn the weights of a model of three rewards, and save results/preference.json and docs/preference.png.

    python benchmarks/preference.py --model DIR --data FOLDER

FOLDER holds the model's train.jsonl.gz, for the rewards' IDF, and test.jsonl.gz.
"""

import argparse
from pathlib import Path

import numpy as np
from machine import RESULTS, last_state, save_result, training_record
from matplotlib.figure import Figure

from hf_pcmorl import pipeline
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.metrics.bootstrap import paired_bootstrap
from hf_pcmorl.paraphrasing import generate_groups
from hf_pcmorl.rewards.interface import Groups
from hf_pcmorl.rewards.mix import RewardMix
from hf_pcmorl.rewards.named import named_rewards

INPUTS, WEIGHTS, FIXED_R = 1000, (0, 0.25, 0.5, 0.75, 1), 0.25


def plot(sweeps, path):
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for axes, name in zip(figure.subplots(1, 3), sweeps["all"], strict=True):
        for kind, label in (("all", "the other two share the rest"), ("fixed_r", f"r stays {FIXED_R}")):
            if points := sweeps[kind].get(name):
                mean, low, high = np.array([[point[end] for end in ("mean", "low", "high")] for point in points]).T
                axes.errorbar(WEIGHTS, mean, [mean - low, high - mean], fmt="o-", capsize=3, label=label)
        axes.set(title=name, xlabel="Its weight, or its share of 1 − r", ylabel="Gain over a weight of 0")
    figure.axes[0].legend(fontsize=8)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag in ("--model", "--data"):
        parser.add_argument(flag, type=Path, required=True)
    parser.add_argument("--split", default="test", help="validation prints the figures, and saves nothing")
    arguments = parser.parse_args()
    pipe, training = pipeline(arguments.model), training_record(arguments.model)
    listed = last_state(arguments.model).settings["rewards"]
    rewards = named_rewards(listed, read_rows(arguments.data / "train.jsonl.gz"), False, pipe.device)
    names = list(rewards)
    rows = seeded_subset(read_rows(arguments.data / f"{arguments.split}.jsonl.gz"), INPUTS, 0)
    sources, references = map(list, zip(*rows, strict=True))

    def sweep(name, others, **options):
        """What the reward gains over its weight of 0, as it takes weight from the others."""
        earned = []
        for weight in WEIGHTS:
            preference = dict.fromkeys(others, (1 - weight) / len(others)) | {name: weight}
            made = generate_groups(
                pipe.model, pipe.tokenizer, sources, "top1", preference=preference, seed=0, **options
            )
            earned.append(RewardMix({name: rewards[name]}, np.eye(1)).raw(Groups(*made, sources, references))[:, 0])
        points = [{"reward": values.mean()} | paired_bootstrap(values, earned[0])._asdict() for values in earned]
        print(name, options, [round(point["mean"], 4) for point in points], points[-1], flush=True)
        return points

    first, second = (name for name in names if name != "self_cider")
    # r also widens the latents, which costs any fidelity. With r fixed, only what the decoder has learnt can act.
    sweeps = {
        "fixed_r": {name: sweep(name, [other], r=FIXED_R) for name, other in ((first, second), (second, first))},
        "all": {name: sweep(name, [other for other in names if other != name]) for name in names},
    }
    if arguments.split == "test":
        save_result("preference", sweeps | {"inputs": len(rows), "weights": WEIGHTS, "training": training})
        plot(sweeps, RESULTS.parents[1] / "docs" / "preference.png")


if __name__ == "__main__":
    main()
