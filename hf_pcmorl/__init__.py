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
from .teachers import TeacherConfig, TeacherModel

if TYPE_CHECKING:
    from .metrics.scores import score
    from .pipelines import pipeline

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

for _model in (PCMORLModel, TeacherModel):
    AutoConfig.register(_model.config_class.model_type, _model.config_class)
    AutoModel.register(_model.config_class, _model)

# Imported on first use, so that loading a model pays for neither numba nor transformers' pipelines.
_LAZY_MODULES = {"pipeline": ".pipelines", "score": ".metrics.scores"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_MODULES[name], __name__), name)
