"""Time each other feature at a usual size and at ten times it, with its memory, and save results/scaling.json.

    python benchmarks/scaling.py --data FOLDER

FOLDER holds quora/, recipes/ and flickr8k/images.zip. The small models are trained for a few steps on the spot.
"""

import argparse
import contextlib
import io
import json
import tempfile
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from zipfile import ZipFile

import psutil
from machine import save_result
from timing import timed

import hf_pcmorl
from hf_pcmorl.cli import main as pcmorl
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.loading import load_model
from hf_pcmorl.metrics.display import markdown_table
from hf_pcmorl.rewards import TeacherReward
from hf_pcmorl.trainers.launch import train_mle, train_teacher


class Jobs:
    """Each public method prepares a job of one size, and returns it."""

    def __init__(self, data, scratch):
        self.data, self.scratch = data, scratch

    def prepare(self):
        with ZipFile(self.data / "flickr8k/images.zip") as pictures:
            pictures.extractall(self.scratch, [name for name in pictures.namelist() if name.endswith(".jpg")][:200])
        captions = [
            {"image": path, "references": [f"a picture of {at} things"]} for at, path in enumerate(self.pictures(20))
        ]
        files = {
            "captioner": self.file(captions, "captions.jsonl"),
            "paraphraser": self.file(self.pairs(5000), "pairs.jsonl"),
        }
        for name, file in files.items():
            train_mle([f"--train_file={file}", *self.flags(name, 60)])
        train_teacher([f"--train_file={self.data / 'recipes/validation.jsonl.gz'}", *self.flags("teacher", 2)])

    def flags(self, name, steps):
        return [
            f"--output_dir={self.scratch / name}",
            f"--max_steps={steps}",
            "--max_validation_rows=4",
            "--warmup_steps=5",
        ]

    def pictures(self, size):
        return sorted(map(str, (self.scratch / "images").iterdir()))[:size]

    def pairs(self, size):
        return [row._asdict() for row in islice(cycle(read_rows(self.data / "quora/test.jsonl.gz")), size)]

    def file(self, rows, name):
        (self.scratch / name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return self.scratch / name

    def command(self, *line, model="paraphraser"):
        return partial(pcmorl, [*map(str, line), *[f"--model={self.scratch / model}"] * (line[0] != "score")])

    def caption(self, size):
        return partial(hf_pcmorl.pipeline(self.scratch / "captioner"), self.pictures(size))

    def caption_command(self, size):
        return self.command("generate", *self.pictures(size), model="captioner")

    def features(self, size):
        model, _ = load_model(self.scratch / "captioner")
        pixels = model.image_processor(list(map(hf_pcmorl.open_picture, self.pictures(size))), return_tensors="pt")
        return lambda: [model.see(part) for part in pixels["pixel_values"].split(8)]

    def paraphrase(self, size):
        return partial(hf_pcmorl.pipeline(self.scratch / "paraphraser"), [row["source"] for row in self.pairs(size)])

    def bundled(self, size):
        return partial(hf_pcmorl.pipeline(seed=0), [row["source"] for row in self.pairs(size)])

    def teacher(self, size):
        references = [row.references for row in read_rows(self.data / "recipes/train.jsonl.gz")[: size + 1]]
        reward = TeacherReward.from_pretrained(self.scratch / "teacher")
        return partial(reward, [own[0] for own in references[1:]], references[:-1])

    def bertscore(self, size):
        rows = self.pairs(size)
        given = [[row["source"]] for row in rows], [row["references"] for row in rows]
        return partial(hf_pcmorl.score, *given, bertscore="roberta-base")

    def evaluate(self, size):
        data = self.file(self.pairs(size), "data.jsonl")
        return self.command("evaluate", "--data", data, "--r=0,0.9", "--strategy=top1", "--output-dir", self.scratch)

    def score(self, size):
        data = self.file([row | {"outputs": [row["source"]] * 5} for row in self.pairs(size)], "data.jsonl")
        return self.command("score", "--data", data, "--predictions", data)

    def read(self, size):
        return partial(read_rows, self.file(self.pairs(size), "data.jsonl"))

    def save_and_load(self, millions):
        model, tokenizer = load_model(self.scratch / "paraphraser")
        model.config.vocab_size = millions * 10**6 // model.config.hidden_size
        model, folder = hf_pcmorl.PCMORLModel(model.config), self.scratch / "saved"
        tokenizer.save_pretrained(folder)
        return lambda: (model.save_pretrained(folder), load_model(folder)[0].backbone.output_weight.sum())


SIZES = {
    "bundled": ("The bundled pipeline", 4, "questions"),
    "paraphrase": ("An X-LAN pipeline", 50, "questions"),
    "caption": ("A captioning pipeline", 16, "pictures"),
    "caption_command": ("pcmorl generate", 16, "pictures"),
    "features": ("Feature extraction", 16, "pictures"),
    "teacher": ("TeacherReward", 500, "recipes"),
    "bertscore": ("BERTScore, roberta-base", 50, "pairs"),
    "evaluate": ("pcmorl evaluate, two r", 200, "questions"),
    "score": ("pcmorl score", 2500, "groups"),
    "read": ("Reading JSON Lines", 30_000, "rows"),
    "save_and_load": ("Saving and loading", 20, "M weights"),
}


def measure(jobs, name, size):
    """Seconds, and the most that resident memory rose by, after a small job has paid for the imports."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        getattr(jobs, name)(2)()
        work, process, done = getattr(jobs, name)(size), psutil.Process(), threading.Event()
        seen = [process.memory_info().rss]

        def watch():
            while not done.wait(0.02):
                seen.append(process.memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        seconds, _ = timed(work)
        done.set()
    return {"size": size, "seconds": seconds, "megabytes": (max(seen) - seen[0]) / 1e6}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    data, result, rows = parser.parse_args().data, {}, []
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        jobs = Jobs(data, Path(scratch))
        pool.submit(jobs.prepare).result()
        for name, (label, size, unit) in SIZES.items():
            result[name] = both = [pool.submit(measure, jobs, name, size * times).result() for times in (1, 10)]
            rows.append([f"{label}, {size:,} {unit}", *(f"{one['seconds']:.2f}" for one in both)])
            rows[-1] += [f"{one['megabytes']:,.0f}" for one in both]
            print(rows[-1], flush=True)
    save_result("scaling", result)
    print(markdown_table(["", "Seconds", "At 10×", "MB added", "At 10×"], rows))


if __name__ == "__main__":
    main()
