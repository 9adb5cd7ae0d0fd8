"""Preference-controlled text generation. Importing the package registers its model with the Auto classes."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from transformers import AutoConfig, AutoModel

from .configuration_pcmorl import PCMORLConfig
from .errors import InputError
from .loading import BUNDLED_FOLDER
from .modeling_pcmorl import PCMORLModel
from .pictures.vision import open_picture

if TYPE_CHECKING:
    from .metrics.scores import score
    from .pipelines import pipeline

__all__ = [
    "BUNDLED_FOLDER",
    "EVALUATE_MODULE",
    "InputError",
    "PCMORLConfig",
    "PCMORLModel",
    "open_picture",
    "pipeline",
    "score",
]

EVALUATE_MODULE = str(Path(__file__).parent / "metrics" / "group_scores")  # for evaluate.load

AutoConfig.register(PCMORLConfig.model_type, PCMORLConfig)
AutoModel.register(PCMORLConfig, PCMORLModel)

# Imported on first use, so that loading a model pays for neither numba nor transformers' pipelines.
_LAZY_MODULES = {"pipeline": ".pipelines", "score": ".metrics.scores"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_MODULES[name], __name__), name)
