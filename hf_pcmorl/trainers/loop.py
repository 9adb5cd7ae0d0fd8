"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from tqdm.auto import tqdm

from ..batching import bounded_runs
from ..data.rows import Row
from ..errors import RewardError, require
from ..processes import join_processes
from ..randomness import RowRandom, stable_seed
from .arguments import TrainingArguments
from .checkpoints import TrainerState
from .hub import HubRepository
from .objective import Objective, Sums
from .optimization import build_optimizers, learning_rate
from .order import BatchOrder
from .records import Records, diverged
from .stopping import Stopped, StopSignals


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
        self.processes, self.signals = join_processes(), StopSignals(accelerator)
        self.order = BatchOrder(objective.padded_lengths, arguments.batch_size, arguments.seed)
        self.total_steps = arguments.max_steps or math.ceil(arguments.num_train_epochs * self.order.steps_per_epoch)
        has_enough = len(objective.lengths) // self.order.steps_per_epoch >= accelerator.num_processes
        require(has_enough, "batch_size", "large enough to give every process an example", arguments.batch_size)
        # The loss must go through the wrapped module, or processes would not share their gradients.
        self.wrapped = accelerator.prepare(objective)
        optimizers = build_optimizers(objective.model, arguments, accelerator.mixed_precision)
        self.optimizers = [accelerator.prepare(optimizer) for optimizer in optimizers]
        self.records = Records(
            accelerator, self.processes, self.signals, objective, self.optimizers, validation_rows, state, hub
        )

    def train(self, checkpoint: Path | None) -> None:
        """Train to the last step, from `checkpoint` if there is one. No signal or failing reward loses a step."""
        with self.signals.held_back():
            try:
                self._train(checkpoint)
            except Stopped:
                if self.state.validations:
                    self.records.save()
                    self.records.say(f"Step {self.state.step} is saved")
                raise
            except RewardError as error:
                if not self.state.validations:
                    raise
                self.records.save()
                raise RewardError(f"{error}. Step {self.state.step} is saved: the same command resumes") from error

    def close(self) -> None:
        """End the trackers and the connections. Every process must get here."""
        if self.processes.count > 1:
            # Were the wrapper the last to hold the process group, it would wait for gloo's threads with the GIL held,
            # while they wait for the GIL.
            del self.wrapped
            self.accelerator.free_memory()
        self.accelerator.end_training()

    def _train(self, checkpoint: Path | None) -> None:
        state, records = self.state, self.records
        if checkpoint is not None:
            records.resume(checkpoint)
            if state.step >= self.total_steps:
                records.say(f"{checkpoint} has already finished; a larger --max_steps extends it")
            else:
                records.say(f"Resuming from {checkpoint}, to end at step {self.total_steps}")
        self._validate_if_due()
        recent: list[Sums] = []
        quiet = None if self.processes.is_main else True
        with tqdm(total=self.total_steps, initial=state.step, unit="step", disable=quiet) as bar:
            while state.step < self.total_steps:
                recent.append(self.step())
                bar.update()
                if self._is_due(self.arguments.logging_steps):
                    self._log({name: float(total) / len(recent) for name, total in _add(recent).items()}, bar)
                    recent = []
                self._validate_if_due()
        records.report()
        records.upload(is_final=True)

    def _is_due(self, interval: int) -> bool:
        return self.state.step % interval == 0 or self.state.step >= self.total_steps

    def _validate_if_due(self) -> None:
        state = self.state
        is_done = bool(state.validations) and state.validations[-1]["step"] == state.step
        if self._is_due(self.arguments.save_steps) and not is_done:
            self.records.validate_and_save()
            if state.step < self.total_steps:
                self.records.upload(is_final=False)

    def step(self) -> Sums:
        with self.signals.interruptible():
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
            with self.processes.together():
                if self.objective.failure is not None:
                    raise self.objective.failure
            raise diverged("the loss or its gradient is", self.state.step + 1)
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
            self.records.say(f"step {self.state.step}/{self.total_steps}: {line}")
        else:
            bar.set_postfix_str(line)


def _add(parts: Iterable[Sums]) -> Sums:
    listed = defaultdict(list)
    for part in parts:
        for name, value in part.items():
            listed[name].append(value)
    return {name: torch.stack(values).sum() for name, values in listed.items()}
