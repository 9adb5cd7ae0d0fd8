"""A trainer with its flags, and what it leaves in a folder."""

import json
from collections.abc import Callable
from typing import NamedTuple

from safetensors.torch import load_file


class Stage(NamedTuple):
    train: Callable
    flags: Callable


def state(folder, step):
    return json.loads((folder / f"checkpoint-{step}" / "trainer_state.json").read_text())


def weights(folder, step):
    return load_file(folder / f"checkpoint-{step}" / "model.safetensors")


def moments(folder, step):
    return load_file(folder / f"checkpoint-{step}" / "optimizer.safetensors")


def tensor_files(folder):
    """The bytes of the best model, and of each checkpoint's weights and optimiser."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.safetensors")}
