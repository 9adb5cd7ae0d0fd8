"""Preference-controlled text generation. Importing the package registers its models with the Auto classes."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .collecting import paused_collection
from .defaults import BUNDLED_FOLDER
from .errors import InputError

if TYPE_CHECKING:
    from .configuration_pcmorl import PCMORLConfig
    from .metrics.scores import score
    from .modeling_pcmorl import PCMORLModel
    from .pictures.vision import open_picture
    from .pipelines import pipeline
    from .teachers import TeacherConfig, TeacherModel

__all__ = [
    "BUNDLED_FOLDER",
    "EVALUATE_MODULE",
    "InputError",
    "PCMORLConfig",
    "PCMORLModel",
    "TeacherConfig",
    "TeacherModel",
    "open_picture",
    "pipeline",
    "score",
]

EVALUATE_MODULE = str(Path(__file__).parent / "metrics" / "group_scores")  # for evaluate.load

_LAZY_MODULES = {
    "PCMORLConfig": ".configuration_pcmorl",
    "PCMORLModel": ".modeling_pcmorl",
    "TeacherConfig": ".teachers",
    "TeacherModel": ".teachers",
    "open_picture": ".pictures.vision",
    "pipeline": ".pipelines",
    "score": ".metrics.scores",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with paused_collection():
        return getattr(import_module(_LAZY_MODULES[name], __name__), name)


if "hf_pcmorl_command" not in sys.modules:  # its help and its scores need no model
    with paused_collection():
        import_module(".loading", __name__)
