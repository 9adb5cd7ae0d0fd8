"""What a result was measured on, and where it is kept."""

import json
import os
import re
from importlib.metadata import version
from pathlib import Path

import torch

from hf_pcmorl.trainers.checkpoints import OutputFolder, read_state

RESULTS = Path(__file__).parent / "results"


def machine():
    cpu = torch.cpu.get_capabilities()
    return {
        "processor": cpu["cpu_name"],
        "cores": os.cpu_count(),
        "bfloat16_instructions": bool(cpu.get("avx512_bf16")),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
    } | {name: version(name) for name in ("torch", "transformers", "numba")}


def last_state(folder):
    return read_state(OutputFolder(folder).latest())


def training_record(folder):
    state = last_state(folder)
    settings = {name: value for name, value in state.settings.items() if name != "model_name_or_path"}
    if "rewards" in settings:  # a teacher's folder says nothing to a reader
        settings["rewards"] = [re.sub(r":.*/", ":", entry) for entry in settings["rewards"]]
    return {"steps": state.step, "best_step": state.best_step, "seconds": round(state.seconds)} | settings


def save_result(name, result):
    (RESULTS / f"{name}.json").write_text(
        json.dumps(result | {"machine": machine()}, indent=1) + "\n", encoding="utf-8"
    )
