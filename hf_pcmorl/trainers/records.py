"""What a run keeps: its validations, its checkpoints, its best model, and that model's copy on the Hub."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator
from tqdm.auto import tqdm

from ..data.rows import Row
from ..errors import InputError
from ..processes import Processes
from .checkpoints import CARD_FILE, OutputFolder, TrainerState, model_files, restore_optimizers
from .hub import HubRepository
from .objective import Objective
from .stopping import StopSignals


def diverged(what: str, step: int) -> InputError:
    return InputError(
        f"{what} not finite at step {step}; what was saved is intact: try a lower learning_rate in a new --output_dir"
    )


@dataclass
class Records:
    """Every process holds the same state, and the main one writes it."""

    accelerator: Accelerator
    processes: Processes
    signals: StopSignals
    objective: Objective
    optimizers: list[torch.optim.Optimizer]
    validation_rows: Sequence[Row]
    state: TrainerState
    hub: HubRepository | None  # in the main process

    def __post_init__(self) -> None:
        self.folder = OutputFolder(self.objective.arguments.output_dir)
        self._started = time.monotonic() - self.state.seconds

    def resume(self, checkpoint: Path) -> None:
        restore_optimizers(checkpoint, self.optimizers)
        if self.accelerator.scaler and self.state.loss_scaler:
            self.accelerator.scaler.load_state_dict(self.state.loss_scaler)
        self.processes.on_main(self._promote_if_best)  # a kill may have come between the save and this

    def validate_and_save(self) -> None:
        # Saved first, so that a kill during a long validation loses no step. At step 0 there is none to lose,
        # and a checkpoint would hold the run to validation rows that may yet be refused.
        if self.state.step:
            self.save()
        self._validate()
        self.processes.on_main(self._save_validation)

    def save(self) -> None:
        """Save the last finished step, if it is not saved yet."""
        self.processes.on_main(self._save_step)

    def upload(self, is_final: bool) -> None:
        with self.signals.interruptible(), self.processes.together():
            if self.hub:
                files = [CARD_FILE, *model_files(self.folder.checkpoint(self.state.step))]
                self.hub.upload(self.folder.path, files, self.state.step, is_final)

    def report(self) -> None:
        first, best = self.state.validations[0], self.state.best
        self.say(f"The best model, from step {self.state.best_step}, is in {self.folder.path}")
        if best is first:
            self.say("No step did better on validation, so those are the weights that the run started from")
        self.say(f"Validation before and after: objective {first['objective']:.4f} and {best['objective']:.4f}")
        self.say(self.objective.table({"before": first, "after": best}))

    def say(self, message: str) -> None:
        if self.processes.is_main:
            tqdm.write(message)

    @torch.no_grad()
    def _validate(self) -> None:
        state = self.state
        self.objective.eval()
        with self.signals.interruptible(), self.accelerator.autocast():
            figures, saved, scores, shown = self.objective.validation(self.validation_rows, self.processes)
        state.validations.append({"step": state.step} | figures | saved)
        if figures["objective"] > state.best["objective"]:
            state.best_step = state.step
        self.say(f"Validation at step {state.step}: objective {figures['objective']:.4f}\n{shown}")
        logged = {f"validation/{name}": value for name, value in (figures | scores).items() if value is not None}
        self.accelerator.log(logged, state.step)

    def _save_step(self) -> None:
        state = self.state
        if self.folder.checkpoint(state.step).exists():
            return
        if not all(weight.isfinite().all() for weight in self.objective.parameters() if weight.requires_grad):
            raise diverged("the weights are", state.step)
        state.seconds = time.monotonic() - self._started
        state.loss_scaler = self.accelerator.scaler.state_dict() if self.accelerator.scaler else {}
        self.folder.add(self._write_model, state, self.optimizers, self.objective.arguments.save_total_limit)

    def _save_validation(self) -> None:
        self._save_step()
        self.state.seconds = time.monotonic() - self._started
        self.folder.update(self.state)
        self._promote_if_best()

    def _promote_if_best(self) -> None:
        if self.state.best_step == self.state.step:
            card = self.objective.card(self.state, self.hub.repo_id if self.hub else None)
            self.folder.promote(self.folder.checkpoint(self.state.step), card)

    def _write_model(self, folder: Path) -> None:
        self.objective.model.save_pretrained(folder)
        self.objective.tokenizer.save_pretrained(folder)
