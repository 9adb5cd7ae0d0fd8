"""The output folder: the best model at its top, and `checkpoint-N` folders to resume from. Nothing is pickled."""

import filecmp
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from ..errors import InputError
from ..locking import exclusively
from ..saving import FORMAT_VERSION

STATE_FILE = "trainer_state.json"
CARD_FILE = "README.md"
_WEIGHTS_FILE = "model.safetensors"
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
    """Everything is written aside and then renamed, so a kill or a full disk leaves no half-written file in use."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def checkpoint(self, step: int) -> Path:
        return self.path / f"checkpoint-{step}"

    def checkpoints(self) -> list[Path]:
        """Complete checkpoints, oldest first."""
        numbered = (path for path in self.path.glob("checkpoint-*") if path.name.split("-", 1)[1].isdecimal())
        return sorted(numbered, key=lambda path: int(path.name.split("-", 1)[1]))

    def latest(self) -> Path | None:
        """The checkpoint to resume from. A folder that holds something else's model or card is refused."""
        if checkpoints := self.checkpoints():
            return checkpoints[-1]
        for name in ("config.json", _WEIGHTS_FILE, CARD_FILE):
            if (self.path / name).exists():
                raise InputError(f"{self.path} holds a {name} but no checkpoint to resume: choose another --output_dir")
        return None

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        refusal = f"another trainer is using {self.path}: stop it, or choose another --output_dir"
        with exclusively(self.path / ".lock", refusal):
            shutil.rmtree(self.path / _STAGING, ignore_errors=True)  # left by a kill
            yield

    def add(
        self,
        write_model: Callable[[Path], None],
        state: TrainerState,
        optimizers: list[torch.optim.Optimizer],
        keep: int,
    ) -> None:
        """Make the state's step the latest checkpoint, and only then remove the oldest."""
        tensors = {
            f"{number}.{index}.{name}": value.contiguous()
            for number, optimizer in enumerate(optimizers)
            for index, values in optimizer.state_dict()["state"].items()
            for name, value in values.items()
        }
        with self._staging() as staging:
            write_model(staging)
            save_file(tensors, staging / _OPTIMIZER_FILE)
            _write_state(staging, state)
            _move(staging, self.checkpoint(state.step))
            for old in self.checkpoints()[:-keep]:
                shutil.rmtree(old.rename(staging))

    def update(self, state: TrainerState) -> None:
        """Replace the state in its step's checkpoint."""
        with self._staging() as staging:
            _move(_write_state(staging, state), self.checkpoint(state.step) / STATE_FILE)

    def promote(self, checkpoint: Path, card: str) -> None:
        """Make a checkpoint's model the folder's own, unless it is already: the card may have been edited since."""
        weights = self.path / _WEIGHTS_FILE
        if weights.exists() and filecmp.cmp(checkpoint / _WEIGHTS_FILE, weights, shallow=False):
            return
        with self._staging() as staging:
            (staging / CARD_FILE).write_text(card, encoding="utf-8")
            for name in model_files(checkpoint):
                shutil.copyfile(checkpoint / name, staging / name)
            for path in sorted(staging.iterdir(), key=lambda path: path.name == _WEIGHTS_FILE):  # they mark it as done
                _move(path, self.path / path.name)

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        staging = self.path / _STAGING
        try:
            staging.mkdir(parents=True)
            yield staging
        except Exception as error:  # safetensors and tokenizers report a full disk with errors of their own
            raise InputError(
                f"cannot write to {self.path}: {error}. What was saved before is intact, and the same command resumes"
            ) from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)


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


def require_whole(checkpoint: Path) -> None:
    """Name a file that was cut short, as by a copy from another machine."""
    if not checkpoint.is_dir():
        raise InputError(f"this machine cannot see {checkpoint}: --output_dir must be on a file system that all share")
    for name in (_WEIGHTS_FILE, _OPTIMIZER_FILE):
        try:
            safe_open(checkpoint / name, "pt")
        except (SafetensorError, FileNotFoundError) as error:
            raise InputError(
                f"{checkpoint / name} is damaged ({error}): remove {checkpoint.name} to resume from the one before"
            ) from None


def _write_state(folder: Path, state: TrainerState) -> Path:
    (folder / STATE_FILE).write_text(json.dumps(asdict(state), indent=1), encoding="utf-8")
    return folder / STATE_FILE


def _move(source: Path, target: Path) -> None:
    """Rename a file or a folder once it is on the disk. A power cut could otherwise leave empty files in its name."""
    for path in source.iterdir() if source.is_dir() else [source]:
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    source.replace(target)
