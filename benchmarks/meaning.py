"""Check the meaning reward on PAWS, and save results/meaning.json: python benchmarks/meaning.py --data FOLDER

FOLDER holds test.jsonl.gz, pairs that are paraphrases, and hard_negatives.jsonl.gz, pairs that share their words but
not their meaning.
"""

import argparse
from pathlib import Path

from machine import save_result

from hf_pcmorl.configuration_pcmorl import DEFAULT_MEANING_MODEL
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.ngrams.words import is_copy, words
from hf_pcmorl.rewards import MeaningReward
from hf_pcmorl.selection.groups import LEAST_MEANING

PAIRS = 300


def rewards(path):
    # A copy earns 0 by rule, which says nothing of the entailment model.
    rows = [row for row in read_rows(path) if not is_copy(words(row.references[0]), words(row.source))]
    rows = seeded_subset(rows, PAIRS, 0)
    return MeaningReward()([row.references[0] for row in rows], [row.source for row in rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    same, changed = rewards(folder / "test.jsonl.gz"), rewards(folder / "hard_negatives.jsonl.gz")
    result = {"model": DEFAULT_MEANING_MODEL, "pairs": PAIRS, "auc": float((same[:, None] > changed).mean())}
    for name, values in (("paraphrases", same), ("hard_negatives", changed)):
        result[name] = {"mean": float(values.mean()), "passing_share": 100 * float((values >= LEAST_MEANING).mean())}
    save_result("meaning", result)
    print(result)


if __name__ == "__main__":
    main()
