"""What int8 costs the pipeline, and save results/precision.json.

    python benchmarks/precision.py --data FOLDER --model DIR

FOLDER holds Quora's validation.jsonl.gz. DIR is a T5-small of it, such as the one that speed.py leaves in runs/speed.
"""

import argparse
from pathlib import Path

from machine import save_result

from hf_pcmorl import pipeline
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.metrics.bootstrap import paired_bootstrap
from hf_pcmorl.metrics.frontier import Sweep
from hf_pcmorl.ngrams.words import words

ALONE = 20  # inputs that are run again, each in a batch of its own


def rare_words_kept(pipe, rows, groups):
    """Of an input's words that take several tokens, the percentage that an output has."""
    kept = [
        word in words(text)
        for row, group in zip(rows, groups, strict=True)
        for word in words(row.source)
        if len(pipe.tokenizer.tokenize(word)) > 1
        for text in group
    ]
    return 100 * sum(kept) / len(kept)


def compare(model, rows):
    pipe = pipeline(model, "cpu")
    sweep = Sweep(pipe.model, pipe.tokenizer, rows)
    points = {precision: sweep.at(0.5, "select", seed=0, precision=precision) for precision in ("int8", "full")}
    alone = pipe(sweep.sources[:ALONE], seed=0, batch_size=1, precision="int8")
    return {
        "inputs": len(rows),
        "cider_change": paired_bootstrap(*(point.per_input["cider"] for point in points.values()))._asdict(),
        "changed_when_alone": sum(map(list.__ne__, alone, points["int8"].generated.texts)),
    } | {
        name: point.scores | {"rare_words_kept": rare_words_kept(pipe, rows, point.generated.texts)}
        for name, point in points.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag in ("--data", "--model"):
        parser.add_argument(flag, type=Path, required=True)
    arguments, result = parser.parse_args(), {}
    rows = read_rows(arguments.data / "validation.jsonl.gz")
    for name, model, size in (("t5-small", arguments.model, 500), ("bundled", "bundled", 100)):
        result[name] = compare(model, seeded_subset(rows, size, 0))
        print(name, result[name], flush=True)
    save_result("precision", result)


if __name__ == "__main__":
    main()
