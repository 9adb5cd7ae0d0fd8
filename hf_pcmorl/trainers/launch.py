"""From a command line to a finished run: data, model, hardware and the Hub, set up for the loop."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from accelerate import Accelerator
from transformers.utils import logging

from ..data.readers import Reading
from ..data.representable import representable_rows
from ..data.rows import Row
from ..errors import InputError, one_line_errors
from ..loading import load_model
from ..opening import load_saved
from ..pictures.features import share_encoding
from ..pictures.picture import Picture
from ..processes import Processes, join_processes
from ..teachers import TeacherModel
from .arguments import GeneratorArguments, TrainingArguments
from .checkpoints import OutputFolder, TrainerState, require_whole
from .hardware import start_accelerator
from .hub import HubRepository
from .loop import Trainer
from .mle import MLEArguments, MLEObjective
from .objective import Objective
from .parsing import parse_arguments
from .resuming import run_settings, state_for
from .rl import RLArguments, RLObjective
from .splits import read_splits
from .start import new_model, new_teacher, saved_start, task_of
from .stopping import Stopped
from .teacher import TeacherArguments, TeacherObjective


class Launch(NamedTuple):
    accelerator: Accelerator
    processes: Processes
    checkpoint: Path | None
    hub: HubRepository | None

    def train(self, objective: Objective, validation_rows: list[Row], state: TrainerState) -> None:
        trainer = Trainer(self.accelerator, objective, objective.arguments, validation_rows, state, self.hub)
        self.accelerator.init_trackers("logs", {name: str(value) for name, value in state.settings.items()})
        try:
            trainer.train(self.checkpoint)
        except Stopped:
            trainer.close()
            raise
        trainer.close()


def train_mle(argv: Sequence[str] | None = None) -> None:
    with _plain_endings():
        run(MLEObjective, *parse_arguments(MLEArguments, argv))


def train_rl(argv: Sequence[str] | None = None) -> None:
    with _plain_endings():
        run(RLObjective, *parse_arguments(RLArguments, argv))


def train_teacher(argv: Sequence[str] | None = None) -> None:
    with _plain_endings():
        _run_teacher(*parse_arguments(TeacherArguments, argv))


TRAINERS = {"mle": train_mle, "rl": train_rl, "teacher": train_teacher}


def _run_teacher(arguments: TeacherArguments, model_fields: dict[str, Any]) -> None:
    with _launched(arguments) as launch:
        accelerator, processes, checkpoint, _ = launch
        reading = _reading(arguments, needs_references=False)
        splits = processes.main_first(lambda: read_splits(arguments, reading))
        state = state_for(run_settings(arguments, model_fields, splits.train, splits.validation), checkpoint, processes)
        saved = saved_start(partial(load_saved, TeacherModel), checkpoint, arguments, model_fields)
        model, tokenizer = saved or new_teacher(arguments, model_fields, splits.train)
        objective = TeacherObjective(model.to(accelerator.device), tokenizer, splits.train, arguments)
        launch.train(objective, splits.validation, state)


def run(make_objective: Callable[..., Objective], arguments: GeneratorArguments, model_fields: dict[str, Any]) -> None:
    with _launched(arguments) as launch:
        accelerator, processes, checkpoint, _ = launch
        saved = saved_start(load_model, checkpoint, arguments, model_fields)
        task = task_of(arguments, model_fields, saved)
        needs_references = arguments.needs_references or task in ("caption", "recipe")
        reading = _reading(arguments, needs_references, task, arguments.image_dir, arguments.features)
        train_rows, validation_rows, numbers, are_recipes = processes.main_first(
            lambda: read_splits(arguments, reading)
        )
        if are_recipes and "paraphrase" in (arguments.task, saved and task):
            raise InputError("the data are recipes, but the model or --task is for paraphrasing")
        own_fields = model_fields | {"writes_recipes": are_recipes or task == "recipe"}
        model, tokenizer = saved or new_model(arguments, own_fields, train_rows)
        arguments = arguments.for_model(model.config)
        state = state_for(run_settings(arguments, model_fields, train_rows, validation_rows), checkpoint, processes)
        if model.config.backbone == "pretrained":
            train_rows = representable_rows(tokenizer, train_rows, numbers, "training")
        if arguments.num_beams is not None:
            model.generation_config.num_beams = arguments.num_beams
        if checkpoint is None:
            model.config.reward_scales = None  # they belong to a run

        model = model.float().to(accelerator.device)
        pictures = [row.source for row in (*train_rows, *validation_rows) if isinstance(row.source, Picture)]
        share_encoding(model, pictures, processes)
        with processes.together():
            objective = make_objective(model, tokenizer, train_rows, arguments)
        launch.train(objective, validation_rows, state)


def _reading(arguments: TrainingArguments, needs_references: bool, *more: Any) -> Reading:
    columns = arguments.source_column, arguments.references_column
    return Reading(*columns, needs_references, *more)._replace(label_column=arguments.label_column)


@contextmanager
def _launched(arguments: TrainingArguments) -> Iterator[Launch]:
    """Connect the processes, and hold the output folder for them."""
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    accelerator, processes = start_accelerator(arguments), join_processes()
    folder, hub = OutputFolder(str(arguments.output_dir)), None
    with ExitStack() as held:
        with processes.together():
            if processes.is_main:
                folder.latest()  # refuses a folder that holds something else, before anything is made for it
                if arguments.push_to_hub:
                    hub = HubRepository(
                        arguments.hub_model_id or folder.path.resolve().name, arguments.hub_private_repo
                    )
                held.enter_context(folder.claimed())
        if checkpoint := processes.on_main(folder.latest):
            with processes.together():
                require_whole(checkpoint)
        yield Launch(accelerator, processes, checkpoint, hub)


@contextmanager
def _plain_endings() -> Iterator[None]:
    try:
        with one_line_errors():
            yield
    except KeyboardInterrupt as stop:
        print("Stopped. The same command resumes.", file=sys.stderr)
        raise SystemExit(128 + (stop.number if isinstance(stop, Stopped) else signal.SIGINT)) from None
