"""From a command line to a finished run: data, model, hardware and the Hub, set up for the loop."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from transformers.utils import logging

from ..data.readers import Reading
from ..data.representable import representable_rows
from ..data.rows import Row
from ..errors import InputError, one_line_errors
from ..loading import load_model, load_saved
from ..teachers import TeacherModel
from .arguments import GeneratorArguments, TrainingArguments
from .checkpoints import OutputFolder, TrainerState, read_state
from .hardware import start_accelerator
from .hub import HubRepository
from .loop import Trainer
from .mle import MLEArguments, MLEObjective
from .objective import Objective
from .parsing import parse_arguments
from .rl import RLArguments, RLObjective
from .splits import read_splits
from .start import new_model, new_teacher, task_of
from .teacher import TeacherArguments, TeacherObjective

# These may differ when a run resumes: they say where things are and how they run, not what is learned.
_FREE_ON_RESUME = {
    "dataset_config_name",
    "dataset_name",
    "features",
    "gradient_accumulation_steps",
    "hub_model_id",
    "hub_private_repo",
    "image_dir",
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


def train_mle(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        run(MLEObjective, *parse_arguments(MLEArguments, argv))


def train_rl(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        run(RLObjective, *parse_arguments(RLArguments, argv))


def train_teacher(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        arguments, model_fields = parse_arguments(TeacherArguments, argv)
        checkpoint, accelerator, hub = _begin(arguments)
        reading = Reading(arguments.source_column, arguments.references_column, needs_references=False)
        splits = read_splits(arguments, reading)
        if start := checkpoint or arguments.model_name_or_path:
            model, tokenizer = load_saved(TeacherModel, start, None if checkpoint else model_fields)
        else:
            model, tokenizer = new_teacher(arguments, model_fields, splits.train)
        state = _state(checkpoint, arguments, model_fields, splits.train, splits.validation)
        objective = TeacherObjective(model.to(accelerator.device), tokenizer, splits.train, arguments)
        _finish(Trainer(accelerator, objective, arguments, splits.validation, state, hub), checkpoint)


def run(make_objective: Callable[..., Objective], arguments: GeneratorArguments, model_fields: dict[str, Any]) -> None:
    checkpoint, accelerator, hub = _begin(arguments)
    start = checkpoint or arguments.model_name_or_path
    saved = None if start is None else load_model(start, None if checkpoint else model_fields)
    task, columns = task_of(arguments, model_fields, saved), (arguments.source_column, arguments.references_column)
    needs_references = arguments.needs_references or task in ("caption", "recipe")
    with accelerator.main_process_first():  # which fills the cache of features for the others
        reading = Reading(*columns, needs_references, task, arguments.image_dir, arguments.features)
        train_rows, validation_rows, numbers, are_recipes = read_splits(arguments, reading)
    if are_recipes and "paraphrase" in (arguments.task, saved and task):
        raise InputError("the data are recipes, but the model or --task is for paraphrasing")
    own_fields = model_fields | {"writes_recipes": are_recipes or task == "recipe"}
    model, tokenizer = saved or new_model(arguments, own_fields, train_rows)
    arguments = arguments.for_model(model.config)
    state = _state(checkpoint, arguments, model_fields, train_rows, validation_rows)
    if model.config.backbone == "pretrained":
        train_rows = representable_rows(tokenizer, train_rows, numbers, "training")
    if arguments.num_beams is not None:
        model.generation_config.num_beams = arguments.num_beams
    if checkpoint is None:
        model.config.reward_scales = None  # they belong to a run

    with accelerator.main_process_first():
        objective = make_objective(model.float().to(accelerator.device), tokenizer, train_rows, arguments)
    _finish(Trainer(accelerator, objective, arguments, validation_rows, state, hub), checkpoint)


def _begin(arguments: TrainingArguments) -> tuple[Path | None, Accelerator, HubRepository | None]:
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    checkpoint, accelerator = OutputFolder(str(arguments.output_dir)).latest(), start_accelerator(arguments)
    return checkpoint, accelerator, _hub(accelerator, arguments)


def _finish(trainer: Trainer, checkpoint: Path | None) -> None:
    trainer.accelerator.init_trackers("logs", {name: str(value) for name, value in trainer.state.settings.items()})
    try:
        trainer.train(checkpoint)
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command resumes from the last checkpoint.")
    trainer.accelerator.end_training()


def _state(
    checkpoint: Path | None,
    arguments: TrainingArguments,
    model_fields: dict[str, Any],
    train_rows: list[Row],
    validation_rows: list[Row],
) -> TrainerState:
    """A new state, or the checkpoint's if this is the same run."""
    settings = {name: value for name, value in asdict(arguments).items() if name not in _FREE_ON_RESUME} | model_fields
    if arguments.model_name_or_path is not None:
        settings["model_name_or_path"] = os.path.normpath(arguments.model_name_or_path)
    for name, rows in (("training data", train_rows), ("validation data", validation_rows)):
        settings[name] = f"{len(rows)} rows, SHA-256 {sha256(json.dumps(rows, default=str).encode()).hexdigest()[:12]}"
    if checkpoint is None:
        return TrainerState(settings)
    state = read_state(checkpoint)
    for name in settings | state.settings:
        if settings.get(name) != state.settings.get(name):
            raise InputError(
                f"{arguments.output_dir} holds a run whose {name} is {state.settings.get(name)}, not "
                f"{settings.get(name)}: restore it to resume, or choose another --output_dir"
            )
    return state


def _hub(accelerator: Accelerator, arguments: TrainingArguments) -> HubRepository | None:
    if not (arguments.push_to_hub and accelerator.is_main_process):
        return None
    repo_id = arguments.hub_model_id or Path(str(arguments.output_dir)).resolve().name
    return HubRepository(repo_id, arguments.hub_private_repo)
