"""Test a recipe model tuned by a teacher against its MLE start, and save results/recipe_gain.json.

    python benchmarks/recipe_gain.py --mle DIR --rl DIR --data FOLDER

FOLDER holds the splits and action_lexicon.json. BLEU pays for length, so one baseline has a bias on its end
token, chosen, without the references, to make its texts for these inputs as long as the tuned model's.
"""

import argparse
import warnings
from pathlib import Path

from machine import save_result, training_record

from hf_pcmorl import pipeline
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.errors import UnfinishedTextWarning
from hf_pcmorl.metrics.bootstrap import paired_bootstrap, resampled
from hf_pcmorl.metrics.scores import Scorer
from hf_pcmorl.ngrams.overlap import corpus_bleu
from hf_pcmorl.ngrams.words import words
from hf_pcmorl.reproducing.splits import split_files

WIDEST_BIAS, HALVINGS = 4.0, 7
SAMPLE_INPUTS = [  # model-written
    {"title": "Lemon Rice", "ingredients": ["1 cup rice", "2 cups water", "1 lemon, juiced", "1 tablespoon butter"]},
    {"title": "Oat Cookies", "ingredients": ["1 cup oats", "1 cup flour", "1/2 cup butter", "1/2 cup sugar", "1 egg"]},
]


def generate(pipe, sources, end_bias=0.0):
    bias = pipe.model.backbone.output_bias.data
    kept = bias.clone()
    bias[pipe.model.config.eos_token_id] += end_bias
    with warnings.catch_warnings(action="ignore", category=UnfinishedTextWarning):
        texts = [" ".join(group) for group in pipe(sources, r=0, group_size=1, strategy="top1", seed=0)]
    bias.copy_(kept)
    return texts


def length(texts):
    return sum(len(words(text)) for text in texts)


def matching_bias(mle, sources, wanted):
    low, high = -WIDEST_BIAS, WIDEST_BIAS
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if length(generate(mle, sources, middle)) > wanted else (low, middle)
    return (low + high) / 2


def gains(scorer, ours, theirs):
    """Paired differences, with their intervals. BLEU is a corpus's, so its counts are what is resampled."""
    own, other = map(scorer.bleu_counts, (ours, theirs))
    found = {
        f"{name}{order}": resampled(
            lambda rows, a=own[name], b=other[name], n=order - 1: (
                100 * (corpus_bleu(a[rows]) - corpus_bleu(b[rows]))[n]
            ),
            len(ours),
        )
        for name in ("action_bleu", "state_bleu")
        for order in (1, 4)
    }
    repeats = (scorer.with_inputs([[text] for text in texts])[1]["repeat_share"] for texts in (ours, theirs))
    return {name: gain._asdict() for name, gain in (found | {"repeat_share": paired_bootstrap(*repeats)}).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag in ("--mle", "--rl", "--data"):
        parser.add_argument(flag, type=Path, required=True)
    parser.add_argument("--split", default="test", choices=["validation", "test"], help="only test is saved")
    parser.add_argument("--name", default="recipe_gain", help="of the file in results/")
    arguments = parser.parse_args()
    mle, rl = pipeline(arguments.mle), pipeline(arguments.rl)
    rows = read_rows(split_files(arguments.data)[arguments.split])
    sources = [row.source for row in rows]
    tuned = generate(rl, sources)
    bias = matching_bias(mle, sources, length(tuned))
    scorer = Scorer([row.references for row in rows], lexicon=arguments.data / "action_lexicon.json")
    systems = {"mle": (mle, 0.0), "matched": (mle, bias), "rl": (rl, 0.0)}
    texts = {"mle": generate(mle, sources), "matched": generate(mle, sources, bias), "rl": tuned}
    result = {
        "inputs": len(rows),
        "end_bias": bias,
        "scores": {name: scorer([[text] for text in own]) for name, own in texts.items()},
        "gain": gains(scorer, texts["rl"], texts["matched"]),
        "samples": {name: generate(pipe, SAMPLE_INPUTS, own) for name, (pipe, own) in systems.items()},
    }
    print(result)
    if arguments.split == "test":
        training = {name: training_record(getattr(arguments, name)) for name in ("mle", "rl")}
        save_result(arguments.name, result | {"training": training})


if __name__ == "__main__":
    main()
