"""Opening a saved generator or teacher with its tokenizer, with an error that says what is wrong with its folder."""

from pathlib import Path
from typing import Any

from huggingface_hub.utils import HFValidationError, validate_repo_id
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedTokenizerBase

from .collecting import paused_collection
from .errors import InputError
from .fetching import pinned
from .quiet import quiet_transformers


def register(kind: Any) -> None:
    """Make a model class known to the Auto classes, which opening its tokenizer needs too."""
    AutoConfig.register(kind.config_class.model_type, kind.config_class)
    AutoModel.register(kind.config_class, kind)


@paused_collection()
def load_saved(
    kind: Any, name_or_path: str | Path, config_fields: dict[str, Any] | None = None, **hub_options: Any
) -> tuple[Any, PreTrainedTokenizerBase]:
    """A model of the class `kind`, a generator's or a teacher's."""
    name, config_class = str(name_or_path), kind.config_class
    _check_location(name)
    if hub_options.get("revision") and Path(name).exists():
        raise InputError(f"a revision is for a model on the Hub, and {name} is on this machine")
    hub_options = pinned(name, **hub_options)
    try:
        saved, _ = config_class.get_config_dict(name, **hub_options)
    except OSError as error:
        if Path(name).is_dir():
            raise
        raise InputError(f"no such model folder: {name}; nor did the Hub give it: {error}") from error
    if saved.get("model_type") != config_class.model_type:
        wanted = "model that generates" if hasattr(kind, "generate") else "teacher"
        raise InputError(f"{name} is not an hf-pcmorl {wanted}: its model_type is {saved.get('model_type')!r}")
    changed = {field: value for field, value in (config_fields or {}).items() if saved.get(field) != value}
    with quiet_transformers():
        model, report = kind.from_pretrained(
            name,
            config=config_class(**saved | changed),
            use_safetensors=True,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **hub_options,
        )
    if report["missing_keys"] or report["unexpected_keys"] or report["mismatched_keys"]:
        raise InputError(f"the weights of {name} do not fit {changed or 'its config'}")
    return model, AutoTokenizer.from_pretrained(name, **hub_options)


def _check_location(name: str) -> None:
    """Say so where a folder was meant, rather than ask the Hub for it."""
    path = Path(name)
    if path.exists():
        if not (path / "config.json").is_file():
            raise InputError(f"{name} is not a saved model: it holds no config.json")
        return
    try:
        validate_repo_id(name)
        means_folder = len(path.parts) > 1 and path.parent.is_dir()
    except HFValidationError:
        means_folder = True
    if means_folder:
        raise InputError(f"no such model folder: {name}")
