"""Time each interface on a small and a large input, beside a peer where one does the same work.

    python benchmarks/speed.py --model DIR --data FILE

FILE needs at least 5,000 rows. Each figure is the median of its runs, after one run to warm up.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from machine import save_result
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

import hf_pcmorl
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.metrics.display import markdown_table
from hf_pcmorl.ngrams.words import words
from hf_pcmorl.rewards import CiderReward, training_idf


def seconds(work, runs):
    work()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def coco_form(groups, references):
    """pycocoevalcap's arguments: one entry for each output."""
    flat = [(text, wanted) for group, wanted in zip(groups, references, strict=True) for text in group]
    return (
        {at: [" ".join(words(text)) for text in wanted] for at, (_, wanted) in enumerate(flat)},
        {at: [" ".join(words(text))] for at, (text, _) in enumerate(flat)},
    )


def coco_score(tokenised):
    return (
        Bleu().compute_score(*tokenised, verbose=0),
        Rouge().compute_score(*tokenised),
        Cider().compute_score(*tokenised),
    )


def cases(model, rows, scratch):
    """Each case's name, our work, the peer's work or None, and the number of runs."""
    pipe = hf_pcmorl.pipeline(model, strategy="top1")
    sources, references = map(list, zip(*rows, strict=True))
    for count, runs in ((1, 20), (32, 5)):
        batch = pipe.tokenizer(sources[:count], padding=True, return_tensors="pt").to(pipe.device)
        yield f"generate, greedy, {count} in", partial(pipe.model.generate, **batch, seed=0), None, runs
        yield f"generate, 3 beams, {count} in", partial(pipe.model.generate, **batch, seed=0, num_beams=3), None, runs
    for count, runs in ((1, 20), (1000, 3)):
        yield f"pipeline, {count} in", partial(pipe, sources[:count], seed=0), None, runs

    groups = pipe(sources, seed=0)
    for count, runs in ((100, 5), (5000, 1)):
        part = groups[:count], references[:count]
        yield f"score, {count} groups", partial(hf_pcmorl.score, *part), partial(coco_score, coco_form(*part)), runs
    outputs = [text for group in pipe(sources[:40], group_size=10, do_sample=True, seed=0) for text in group]
    wanted = [texts for texts in references[:40] for _ in range(10)]
    peer = partial(Cider().compute_score, *coco_form([[text] for text in outputs], wanted))
    yield "CIDEr reward, 400 samples", partial(CiderReward(training_idf(references)), outputs, wanted), peer, 10

    data = scratch / "data.jsonl"
    data.write_text(
        "".join(json.dumps(row._asdict() | {"outputs": group}) + "\n" for row, group in zip(rows, groups, strict=True))
    )
    chosen = ["--model", model, "--strategy=top1"]
    commands = {
        "pcmorl generate, 1 in": ["generate", sources[0], *chosen],
        "pcmorl generate, 5000 in": ["generate", "--input", data, *chosen],
        "pcmorl score, 5000 groups": ["score", "--predictions", data, "--data", data],
        "pcmorl evaluate, 500 in, 11 r": [
            "evaluate",
            *chosen,
            "--data",
            data,
            "--limit=500",
            "--output-dir",
            scratch,
        ],
    }
    for name, command in commands.items():
        line = [Path(sys.executable).with_name("pcmorl"), *command]
        yield name, partial(subprocess.run, line, check=True, capture_output=True), None, 1


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        timings = {
            name: {"ours": seconds(ours, runs)} | ({"pycocoevalcap": seconds(peer, runs)} if peer else {})
            for name, ours, peer, runs in cases(arguments.model, read_rows(arguments.data)[:5000], Path(scratch))
        }
    save_result("speed", {"data": f"{arguments.data.parent.name}/{arguments.data.name}", "seconds": timings})
    rows = []
    for name, times in timings.items():
        ours, peer = times["ours"], times.get("pycocoevalcap")
        rows.append(
            [name, f"{1000 * ours:,.1f}", *([f"{1000 * peer:,.1f}", f"{peer / ours:.0f}×"] if peer else ["", ""])]
        )
    print(markdown_table(["", "ms", "pycocoevalcap, ms", "ratio"], rows))


if __name__ == "__main__":
    main()
