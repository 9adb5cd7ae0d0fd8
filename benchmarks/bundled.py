"""Test the bundled paraphraser with its default settings, and save results/bundled.json.

    python benchmarks/bundled.py --data FOLDER

FOLDER holds wmt_multiref/test.jsonl.gz and tatoeba/test.jsonl.gz, of which only the sources are read.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import torch
from machine import save_result

from hf_pcmorl import pipeline, score
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.ngrams.words import edit_share, words
from hf_pcmorl.rewards.meaning import Entailment

JUDGE = "facebook/bart-large-mnli"  # used here and nowhere else
SETS = {"wmt_multiref": 150, "tatoeba": 80}
HEADLINE_R = (0.2, 0.8)
LENGTHS = {"up to 9 words": (0, 9), "10 to 19 words": (10, 19), "20 to 29 words": (20, 29), "30 or more": (30, np.inf)}
# Digits, and capitalised words inside a sentence. This is not the pipeline's own rule, which could not fail.
FACT = re.compile(r"\d+(?:[.,:]\d+)*|(?<=[a-z,] )(?!I\b)[A-Z]\w*(?: [A-Z]\w*)*")


def outputs_of(sources, groups, judge):
    """A record for each output."""
    pairs = [(source, text) for source, group in zip(sources, groups, strict=True) for text in group]
    records = []
    for (source, text), meaning in zip(pairs, judge.both_ways(pairs), strict=True):
        facts = [part for found in FACT.findall(source) for part in found.split()]
        records.append(
            {
                "length": len(source.split()),
                "is_bold": edit_share(words(text), words(source)) >= 0.25,
                "is_entailed": meaning >= 0.5,
                "facts": len(facts),
                "kept": sum(bool(re.search(rf"(?<!\d){re.escape(fact)}(?!\d)", text, re.I)) for fact in facts),
            }
        )
    return records


def summary(records):
    total = {name: sum(record[name] for record in records) for name in records[0]}
    return {
        "outputs": len(records),
        "bold_share": 100 * total["is_bold"] / len(records),
        "entailed_share": 100 * float(total["is_entailed"]) / len(records),
        "facts": total["facts"],
        "kept_share": 100 * total["kept"] / total["facts"] if total["facts"] else None,
    }


def spread(sources, groups, group_size):
    changed = [
        edit_share(words(text), words(source)) for source, group in zip(sources, groups, strict=True) for text in group
    ]
    return {
        "self_cider": score(groups, [[source] for source in sources])["self_cider"],
        "distance": 100 * float(np.mean(changed)),
        "short_share": 100 * float(np.mean([len(group) < group_size for group in groups])),
        "none_share": 100 * float(np.mean([not group for group in groups])),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    pipe = pipeline(seed=0, progress=True)
    judge = Entailment(JUDGE, torch.device(pipe.device))
    result, records = {"judge": JUDGE, "sets": {}}, {r: [] for r in HEADLINE_R}
    for name, size in SETS.items():
        sources = [row.source for row in seeded_subset(read_rows(folder / name / "test.jsonl.gz"), size, 0)]
        result["sets"][name] = {"inputs": len(sources), "points": []}
        for r in HEADLINE_R:
            groups = pipe(sources, r=r)
            records[r] += (own := outputs_of(sources, groups, judge))
            result["sets"][name]["points"].append(point := {"r": r} | summary(own) | spread(sources, groups, 5))
            print(name, point, flush=True)
    result["by_length"] = {
        label: [{"r": r} | summary([one for one in records[r] if low <= one["length"] <= high]) for r in HEADLINE_R]
        for label, (low, high) in LENGTHS.items()
    }
    save_result("bundled", result)


if __name__ == "__main__":
    main()
