"""Telling whether a command is the run that a checkpoint belongs to."""

import json
import os
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..data.rows import Row
from ..errors import InputError, differing
from ..processes import Processes
from .arguments import TrainingArguments
from .checkpoints import TrainerState, read_state

Settings = dict[str, Any]

# These may differ when a run resumes: they say where things are and how they run, not what is learned.
_FREE_ON_RESUME = {
    "dataset_config_name",
    "dataset_name",
    "ddp_timeout",
    "features",
    "gradient_accumulation_steps",
    "hub_model_id",
    "hub_private_repo",
    "image_dir",
    "label_column",
    "logging_steps",
    "max_steps",
    "mixed_precision",
    "num_threads",
    "num_train_epochs",
    "output_dir",
    "push_to_hub",
    "references_column",
    "report_to",
    "save_steps",
    "save_total_limit",
    "source_column",
    "train_file",
    "validation_file",
}


def run_settings(
    arguments: TrainingArguments, model_fields: dict[str, Any], train_rows: list[Row], validation_rows: list[Row]
) -> Settings:
    """All that decides what a run learns."""
    settings = {name: value for name, value in asdict(arguments).items() if name not in _FREE_ON_RESUME} | model_fields
    if arguments.model_name_or_path is not None:
        settings["model_name_or_path"] = os.path.normpath(arguments.model_name_or_path)
    for name, rows in (("training data", train_rows), ("validation data", validation_rows)):
        settings[name] = f"{len(rows)} rows, SHA-256 {sha256(json.dumps(rows, default=str).encode()).hexdigest()[:12]}"
    return settings


def state_for(settings: Settings, checkpoint: Path | None, processes: Processes) -> TrainerState:
    """A new state, or the checkpoint's if this is the same run."""
    for rank, theirs in enumerate(all_settings := processes.gather(settings)):
        if change := _first_change(theirs, all_settings[0]):
            raise InputError(f"process {rank} has a run whose {change}: give every machine the same command and data")
    if checkpoint is None:
        return TrainerState(settings)
    state = read_state(checkpoint)
    if change := _first_change(state.settings, settings):
        raise InputError(
            f"{checkpoint.parent} holds a run whose {change}: restore it to resume, or choose another --output_dir"
        )
    return state


def _first_change(found: Settings, wanted: Settings) -> str | None:
    changes = (f"{name} is {found.get(name)}, not {wanted.get(name)}" for name in differing(wanted, found))
    return next(changes, None)
