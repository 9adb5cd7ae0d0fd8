"""Where a result is kept, and what it records of its training."""

import json
import re
from pathlib import Path

from hf_pcmorl.machine import machine
from hf_pcmorl.trainers.checkpoints import OutputFolder, read_state

RESULTS = Path(__file__).parent / "results"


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
