"""The output folder: the best model at its top, and `checkpoint-N` folders to resume from. Nothing is pickled."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from ..errors import InputError
from ..saving import FORMAT_VERSION

STATE_FILE = "trainer_state.json"
_OPTIMIZER_FILE = "optimizer.safetensors"
_STAGING = ".incomplete"


@dataclass
class TrainerState:
    settings: dict[str, Any]  # all that decides the result, to notice a resume that would change the run
    format_version: int = FORMAT_VERSION
    step: int = 0
    seconds: float = 0.0
    best_step: int = 0
    validations: list[dict[str, Any]] = field(default_factory=list)
    logs: list[dict[str, float]] = field(default_factory=list)
    loss_scaler: dict[str, Any] = field(default_factory=dict)

    @property
    def best(self) -> dict[str, Any]:
        return next(figures for figures in self.validations if figures["step"] == self.best_step)


class OutputFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def checkpoints(self) -> list[Path]:
        """Complete checkpoints, oldest first."""
        numbered = (path for path in self.path.glob("checkpoint-*") if path.name.split("-", 1)[1].isdecimal())
        return sorted(numbered, key=lambda path: int(path.name.split("-", 1)[1]))

    def latest(self) -> Path | None:
        """The checkpoint to resume from. A folder that holds something else's model or card is refused."""
        if checkpoints := self.checkpoints():
            return checkpoints[-1]
        for name in ("config.json", "model.safetensors", "README.md"):
            if (self.path / name).exists():
                raise InputError(f"{self.path} holds a {name} but no checkpoint to resume: choose another --output_dir")
        return None

    def stage(self) -> Path:
        """An empty folder to write into. Renaming out of it is atomic, so a kill leaves no half-written file."""
        staging = self.path / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        return staging

    def commit(self, staging: Path, state: TrainerState, optimizers: list[torch.optim.Optimizer], keep: int) -> Path:
        """Add the training state to a staged model, and make it the latest checkpoint."""
        tensors = {
            f"{number}.{index}.{name}": value.contiguous()
            for number, optimizer in enumerate(optimizers)
            for index, values in optimizer.state_dict()["state"].items()
            for name, value in values.items()
        }
        save_file(tensors, staging / _OPTIMIZER_FILE)
        (staging / STATE_FILE).write_text(json.dumps(asdict(state), indent=1), encoding="utf-8")
        checkpoint = staging.rename(self.path / f"checkpoint-{state.step}")
        if state.best_step == state.step:
            self.promote(checkpoint)
        for old in self.checkpoints()[:-keep]:
            shutil.rmtree(old.rename(staging))
        return checkpoint

    def promote(self, checkpoint: Path) -> None:
        """Make a checkpoint's model the folder's own."""
        staging = self.stage()
        for name in model_files(checkpoint):
            shutil.copyfile(checkpoint / name, staging / name)
            (staging / name).replace(self.path / name)
        staging.rmdir()


def model_files(checkpoint: Path) -> list[str]:
    return sorted(path.name for path in checkpoint.iterdir() if path.name not in (STATE_FILE, _OPTIMIZER_FILE))


def read_state(checkpoint: Path) -> TrainerState:
    try:
        saved = json.loads((checkpoint / STATE_FILE).read_bytes())
        if saved["format_version"] > FORMAT_VERSION:
            raise InputError(f"{checkpoint} has format version {saved['format_version']}: upgrade hf-pcmorl to resume")
        return TrainerState(**saved)
    except (json.JSONDecodeError, KeyError, TypeError):
        raise InputError(f"{checkpoint} is damaged or is another trainer's: choose another --output_dir") from None


def restore_optimizers(checkpoint: Path, optimizers: list[torch.optim.Optimizer]) -> None:
    states: list[dict[int, dict[str, torch.Tensor]]] = [{} for _ in optimizers]
    for key, value in load_file(checkpoint / _OPTIMIZER_FILE).items():
        number, index, name = key.split(".")
        states[int(number)].setdefault(int(index), {})[name] = value.clone()
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
