"""Resident memory of `pcmorl generate --output` as a long job goes on: python benchmarks/memory_bulk.py --only tiny"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import psutil
from machine import save_result

from hf_pcmorl.data.readers import read_sources

ROOT = Path(__file__).parents[1]
ROWS = {"tiny": 100_000, "bundled": 2_000}
OPTIONS = {"tiny": ["--strategy=top1"], "bundled": []}  # under select, the tiny job would take hours
PARTS = 10
COMMAND = "import hf_pcmorl_command; hf_pcmorl_command.main()"


def tiny_model(folder):
    fields = {"max_steps": 200, "hidden_size": 32, "posterior_size": 8, "batch_size": 32, "learning_rate": 0.01}
    flags = [f"--{name}={value}" for name, value in fields.items()]
    files = ["--config", ROOT / "training/configs/example_mle.yaml", "--train_file", ROOT / "examples/questions.jsonl"]
    subprocess.run([sys.executable, ROOT / "training/mle.py", *files, "--output_dir", folder, *flags], check=True)
    return folder


def write_input(path, name, rows):
    """No two rows are the same, or a cache that grows with each new text would look flat."""
    file = "examples/questions.jsonl" if name == "tiny" else "training/bundled/paraphrases/everyday.jsonl"
    with path.open("w", encoding="utf-8") as lines:
        for number, text in enumerate(islice(cycle(read_sources(ROOT / file)), rows)):
            print(json.dumps({"id": number, "text": f"{text[:-1]} in {number}{text[-1]}"}), file=lines)


def samples(flags, progress):
    """(rows done, resident MiB), five times a second from the first saved row on."""
    with subprocess.Popen([sys.executable, "-c", COMMAND, "generate", *flags]) as job:
        process = psutil.Process(job.pid)
        while job.poll() is None:
            if progress.exists():
                yield json.loads(progress.read_bytes())["rows"], process.memory_info().rss / 2**20
            time.sleep(0.2)
    if job.returncode:
        sys.exit(job.returncode)


def measure(name, rows, options, folder):
    model = tiny_model(folder / "model") if name == "tiny" else name
    write_input(folder / "in.jsonl", name, rows)
    flags = ["--model", model, "--input", folder / "in.jsonl", "--output", folder / "out.jsonl", *options]
    start, parts = time.perf_counter(), {}
    for done, resident in samples(flags, progress := folder / "out.jsonl.progress"):
        if done < rows:  # after that the process is on its way out
            parts.setdefault((done * PARTS // rows + 1) * rows // PARTS, []).append(resident)
    return {
        "rows": rows,
        "options": options,
        "seconds": round(time.perf_counter() - start),
        "statuses": {status: found["rows"] for status, found in json.loads(progress.read_bytes())["causes"].items()},
        "resident_mib": [
            {"up_to_row": end, "median": round(statistics.median(own), 1), "most": round(max(own), 1)}
            for end, own in parts.items()
        ],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to pcmorl generate.")
    parser.add_argument("--only", choices=ROWS)
    parser.add_argument("--rows", type=int, help="a trial of this many rows, which is not saved")
    arguments, others = parser.parse_known_args()
    for name in [arguments.only] if arguments.only else ROWS:
        with tempfile.TemporaryDirectory() as folder:
            result = measure(name, arguments.rows or ROWS[name], ["--seed=0", *OPTIONS[name], *others], Path(folder))
        print(json.dumps(result, indent=1))
        if not arguments.rows:
            save_result(f"memory_bulk_{name}", result)
