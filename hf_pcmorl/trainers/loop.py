"""The one training loop."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from filelock import FileLock
from tqdm.auto import tqdm

from ..batching import bounded_runs
from ..data.rows import Row
from ..errors import InputError, RewardError, require
from ..randomness import RowRandom, stable_seed
from .arguments import TrainingArguments
from .checkpoints import OutputFolder, TrainerState, model_files, read_state, restore_optimizers
from .hub import HubRepository
from .objective import Objective, Sums
from .optimization import build_optimizers, learning_rate
from .order import BatchOrder


class Trainer:
    def __init__(
        self,
        accelerator: Accelerator,
        objective: Objective,
        arguments: TrainingArguments,
        validation_rows: Sequence[Row],
        state: TrainerState,
        hub: HubRepository | None = None,
    ) -> None:
        self.accelerator, self.objective, self.arguments, self.state = accelerator, objective, arguments, state
        self.hub = hub
        self.folder = OutputFolder(str(arguments.output_dir))
        self.validation_rows = validation_rows
        self.order = BatchOrder(objective.padded_lengths, arguments.batch_size, arguments.seed)
        self.total_steps = arguments.max_steps or math.ceil(arguments.num_train_epochs * self.order.steps_per_epoch)
        has_enough = len(objective.lengths) // self.order.steps_per_epoch >= accelerator.num_processes
        require(has_enough, "batch_size", "large enough to give every process an example", arguments.batch_size)
        # The loss must go through the wrapped module, or processes would not share their gradients.
        self.wrapped = accelerator.prepare(objective)
        optimizers = build_optimizers(objective.model, arguments, accelerator.mixed_precision)
        self.optimizers = [accelerator.prepare(optimizer) for optimizer in optimizers]

    def train(self, checkpoint: Path | None) -> None:
        """Train to the last step, from `checkpoint` if there is one. A reward that fails loses no finished step."""
        try:
            self._train(checkpoint)
        except RewardError as error:
            if not self.state.validations:
                raise
            with FileLock(self.folder.path / ".lock"):  # any process's reward may fail, and all hold the same weights
                if read_state(self.folder.checkpoints()[-1]).step < self.state.step:
                    self._save()
            raise RewardError(f"{error}. Step {self.state.step} is saved: the same command resumes") from error

    def _train(self, checkpoint: Path | None) -> None:
        state, arguments = self.state, self.arguments
        self._started = time.monotonic() - state.seconds
        if checkpoint is None:
            self._validate_and_save()
        else:
            self._resume(checkpoint)
        recent: list[Sums] = []
        quiet = None if self.accelerator.is_main_process else True
        with tqdm(total=self.total_steps, initial=state.step, unit="step", disable=quiet) as bar:
            while state.step < self.total_steps:
                recent.append(self.step())
                bar.update()
                is_last = state.step == self.total_steps
                if state.step % arguments.logging_steps == 0 or is_last:
                    self._log({name: float(total) / len(recent) for name, total in _add(recent).items()}, bar)
                    recent = []
                if state.step % arguments.save_steps == 0 or is_last:
                    self._validate_and_save()
        self._say(f"The best model, from step {state.best_step}, is in {self.folder.path}")
        if state.best_step == 0:
            self._say("No step did better on validation, so those are the weights that the run started from")
        if self.hub:
            self.hub.upload(self.folder.path, self._model_files(), state.step, is_final=True)

    def step(self) -> Sums:
        figures = self.accumulate_gradients()
        self._update(figures["loss"])
        return figures

    def accumulate_gradients(self) -> Sums:
        """The gradient of the next step's global batch, however it is split. Returns the figures to log."""
        accelerator, seed, step = self.accelerator, self.arguments.seed, self.state.step
        examples = self.order[step]
        self.wrapped.train()
        torch.manual_seed(stable_seed(seed, step, accelerator.process_index))  # for dropout alone
        with torch.no_grad(), accelerator.autocast():
            prepared = [
                self.objective.prepare(
                    examples[rows].tolist(), RowRandom(((seed, step, row) for row in rows), accelerator.device), step
                )
                for rows in self._micro_batches(examples)
            ]
        totals = self._across_processes(sums for _, sums in prepared)
        figures = []
        for number, (batch, _) in enumerate(prepared, 1):
            with nullcontext() if number == len(prepared) else accelerator.no_sync(self.wrapped):
                loss, sums = self.wrapped(batch, totals)
                accelerator.backward(loss * accelerator.num_processes)  # processes average; shares must add
            figures.append({name: value.detach() for name, value in ({"loss": loss} | sums).items()})
        return self._across_processes(figures)

    def _micro_batches(self, examples: np.ndarray) -> list[list[int]]:
        """This process's rows of the global batch, split as asked, and further where long texts need it."""
        own = np.arange(len(examples))[self.accelerator.process_index :: self.accelerator.num_processes]
        costs = self.objective.lengths[examples].prod(1) * self.objective.texts_per_example
        return [
            part[run].tolist()
            for part in np.array_split(own, self.arguments.gradient_accumulation_steps)
            for run in bounded_runs(costs[part].tolist(), self.objective.training_cells)
        ]

    def _across_processes(self, parts: Iterable[Sums]) -> Sums:
        sums = _add(parts)
        return dict(zip(sums, self.accelerator.reduce(torch.stack(list(sums.values())), "sum"), strict=True))

    def _update(self, loss: torch.Tensor) -> None:
        norm = self.accelerator.clip_grad_norm_(self.objective.parameters(), self.arguments.max_grad_norm)
        # float16's loss scaler overflows on purpose now and then, and skips those steps itself.
        if not loss.isfinite() or not (self.accelerator.scaler or norm.isfinite()):
            raise InputError(
                f"the loss or its gradient is not finite at step {self.state.step + 1}; what was saved is intact: "
                "try a lower learning_rate"
            )
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["gain"] * learning_rate(self.arguments, self.state.step, self.total_steps)
            optimizer.step()
            optimizer.zero_grad()
        self.state.step += 1

    def _log(self, figures: dict[str, float], bar: tqdm) -> None:
        self.state.logs.append({"step": self.state.step} | figures)
        self.accelerator.log({f"train/{name}": value for name, value in figures.items()}, self.state.step)
        line = ", ".join(f"{name} {value:.3g}" for name, value in figures.items())
        if bar.disable:
            self._say(f"step {self.state.step}/{self.total_steps}: {line}")
        else:
            bar.set_postfix_str(line)

    def _validate_and_save(self) -> None:
        if self.accelerator.is_main_process:
            self._validate()
            self._save()
        self.accelerator.wait_for_everyone()

    @torch.no_grad()
    def _validate(self) -> None:
        state = self.state
        self.objective.eval()
        with self.accelerator.autocast():
            figures, saved, scores, shown = self.objective.validation(self.validation_rows)
        state.validations.append({"step": state.step} | figures | saved)
        if figures["objective"] > state.best["objective"]:
            state.best_step = state.step
        self._say(f"Validation at step {state.step}: objective {figures['objective']:.4f}\n{shown}")
        logged = {f"validation/{name}": value for name, value in (figures | scores).items() if value is not None}
        self.accelerator.log(logged, state.step)

    def _save(self) -> None:
        state = self.state
        state.seconds = time.monotonic() - self._started
        state.loss_scaler = self.accelerator.scaler.state_dict() if self.accelerator.scaler else {}
        staging = self.folder.stage()
        self.objective.model.save_pretrained(staging)
        self.objective.tokenizer.save_pretrained(staging)
        card = self.objective.card(state, self.hub.repo_id if self.hub else None)
        (staging / "README.md").write_text(card, encoding="utf-8")
        self.folder.commit(staging, state, self.optimizers, self.arguments.save_total_limit)
        if self.hub and state.step < self.total_steps:
            self.hub.upload(self.folder.path, self._model_files(), state.step, is_final=False)

    def _resume(self, checkpoint: Path) -> None:
        restore_optimizers(checkpoint, self.optimizers)
        if self.accelerator.scaler and self.state.loss_scaler:
            self.accelerator.scaler.load_state_dict(self.state.loss_scaler)
        if self.accelerator.is_main_process and self.state.best_step == self.state.step:
            self.folder.promote(checkpoint)  # a kill may have come between the save and this
        if self.state.step >= self.total_steps:
            self._say(f"{checkpoint} has already finished; a larger --max_steps extends it")
        else:
            self._say(f"Resuming from {checkpoint}")

    def _model_files(self) -> list[str]:
        return model_files(self.folder.checkpoints()[-1])

    def _say(self, message: str) -> None:
        if self.accelerator.is_main_process:
            tqdm.write(message)


def _add(parts: Iterable[Sums]) -> Sums:
    listed = defaultdict(list)
    for part in parts:
        for name, value in part.items():
            listed[name].append(value)
    return {name: torch.stack(values).sum() for name, values in listed.items()}
