"""Resident memory over 500 RL steps of a tiny model, with a validation and a checkpoint every 50."""

import json
import statistics
import tempfile
from pathlib import Path
from unittest.mock import patch

import psutil
from machine import save_result
from memory_bulk import ROOT, tiny_model

from hf_pcmorl.trainers.launch import train_rl
from hf_pcmorl.trainers.loop import Trainer

STEPS, PART = 500, 50


def resident_after_each_step(folder):
    resident, step = [], Trainer.step

    def measured_step(trainer):
        figures = step(trainer)
        resident.append(psutil.Process().memory_info().rss / 2**20)
        return figures

    fields = {"config": "example_rl", "train_file": ROOT / "examples/questions.jsonl", "output_dir": folder / "rl"}
    fields |= {"model_name_or_path": tiny_model(folder / "mle"), "max_steps": STEPS, "save_steps": PART}
    with patch.object(Trainer, "step", measured_step):
        train_rl([f"--{name}={value}" for name, value in fields.items()])
    return resident


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        resident = resident_after_each_step(Path(name))
    parts = {end: resident[end - PART : end] for end in range(PART, STEPS + 1, PART)}
    result = {
        "steps": STEPS,
        "resident_mib": [
            {"up_to_step": end, "median": round(statistics.median(own), 1), "most": round(max(own), 1)}
            for end, own in parts.items()
        ],
    }
    print(json.dumps(result, indent=1))
    save_result("memory_rl", result)
