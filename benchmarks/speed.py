"""Time us beside each peer, print the ratios, and save results/speed_*.json. It needs the `benchmarks` extra.

    python benchmarks/speed.py --data FOLDER [--only generate pipeline ...]

FOLDER holds Quora's train.jsonl.gz, validation.jsonl.gz and test.jsonl.gz. The T5 rows use a T5-small that the first
run tunes briefly into --runs, so that it writes texts of a paraphrase's length.
"""

import argparse
import json
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from machine import RESULTS, save_result
from speed_generating import generate_cases, pipeline_cases
from speed_scoring import scoring_cases
from speed_starting import starting_cases
from speed_training import CONFIGS, mle_cases, rl_cases, xlan_cases
from timing import measure

from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import seeded_subset
from hf_pcmorl.metrics.display import markdown_table
from hf_pcmorl.quiet import quiet_transformers

PARTS = {
    "generate": lambda model, rows: generate_cases(model, [row.source for row in rows]),
    "pipeline": lambda model, rows: pipeline_cases([row.source for row in rows]),
    "scoring": lambda model, rows: scoring_cases(rows),
    "rl": rl_cases,
    "mle": mle_cases,
    "xlan": lambda model, rows: xlan_cases(rows),
    "starting": lambda model, rows: starting_cases(rows[0].source),
}


def tuned_model(data, folder):
    flags = ["--backbone_name_or_path=google-t5/t5-small", "--condition_on_edit=true", "--batch_size=32"]
    flags += ["--max_steps=100", "--warmup_steps=10", "--max_validation_rows=20", f"--output_dir={folder}"]
    flags += [f"--{split}_file={data / split}.jsonl.gz" for split in ("train", "validation")]
    if not (folder / "checkpoint-100").exists():
        subprocess.run([sys.executable, CONFIGS.parent / "mle.py", *flags], check=True)
    return folder


def measure_part(part, model, file):
    found = []
    with warnings.catch_warnings(action="ignore"), quiet_transformers():
        for case in PARTS[part](model, seeded_subset(read_rows(file), 5000, 0)):
            found.append({"work": case.name} | measure(case))
            print(found[-1], file=sys.stderr, flush=True)
    return found


def table(parts):
    def ratio(value):
        return f"{value:.{0 if value >= 10 else 1 if value >= 2 else 2}f}"

    rows = [
        [one["work"], one["peer"], *(f"{1000 * one[side]:,.0f}" for side in ("seconds", "peer_seconds"))]
        + [f"{ratio(one['ratio'])}× ({ratio(one['low'])} to {ratio(one['high'])})"]
        for part in PARTS
        for one in parts.get(part, [])
    ]
    return markdown_table(["Work", "Peer", "Ours, ms", "Peer, ms", "Our speed"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--runs", type=Path, default=Path("runs/speed"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--split", default="test", help="validation is for tuning, and saves nothing")
    arguments = parser.parse_args()
    needs_model, saves = {"generate", "rl", "mle"} & set(arguments.only), arguments.split == "test"
    model = tuned_model(arguments.data, arguments.runs) if needs_model else None
    parts = {
        part: json.loads(file.read_text())["rows"]
        for part in PARTS
        if saves and (file := RESULTS / f"speed_{part}.json").exists()
    }
    # A process for each part, since the trainers change how theirs allocates memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for part in arguments.only:
            parts[part] = pool.submit(
                measure_part, part, model, arguments.data / f"{arguments.split}.jsonl.gz"
            ).result()
            if saves:
                save_result(f"speed_{part}", {"rows": parts[part]})
    print(table(parts))


if __name__ == "__main__":
    main()
