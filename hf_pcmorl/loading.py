"""Loading a generator. Importing this registers the generator and the teacher with the Auto classes."""

from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerBase

from . import teachers  # noqa: F401 (it registers its own model)
from .defaults import BUNDLED, BUNDLED_FOLDER
from .modeling_pcmorl import PCMORLModel
from .opening import load_saved, register

register(PCMORLModel)


def load_model(
    name_or_path: str | Path, config_fields: dict[str, Any] | None = None, **hub_options: Any
) -> tuple[PCMORLModel, PreTrainedTokenizerBase]:
    """Load a folder, a Hub id or "bundled". `config_fields` may change fields that leave the weights as they are."""
    location = BUNDLED_FOLDER if name_or_path == BUNDLED else name_or_path
    return load_saved(PCMORLModel, location, config_fields, **hub_options)
