"""What the generator and the teachers share as transformers models: their versions, first weights and saving."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers import initialization as init

from .errors import InputError, unknown_name
from .layers import ZeroLinear

FORMAT_VERSION = 1
# Keys that transformers itself may hand to a config, beside the declared fields.
_LIBRARY_KEYS = {
    "attn_implementation",
    "auto_map",
    "experts_implementation",
    "model_type",
    "name_or_path",
    "num_labels",
    "output_attentions",
    "torch_dtype",
}
# The module saved beside a model, through which `trust_remote_code=True` finds the installed package.
# Its try block also keeps transformers from advising a `pip install` by name, which would find another package.
_LOADER_NAME = "load_pcmorl"
_LOADER = '''"""Hands loading over to the installed hf-pcmorl package."""

try:
    from hf_pcmorl import {config}, {model}
except ModuleNotFoundError as error:
    raise ImportError(
        "This model needs hf-pcmorl, which is not on PyPI: run `pip install .` in a clone of its repository."
    ) from error
'''


class VersionedConfig(PreTrainedConfig):
    """Refuses a newer format, a misspelt field and an impossible value."""

    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise InputError(f"this model has format version {self.format_version}: upgrade hf-pcmorl to open it")
        for name in kwargs:
            if name not in _LIBRARY_KEYS and not name.startswith("_"):
                raise unknown_name("config field", name, (known.name for known in fields(self)))
        super().__post_init__(**kwargs)
        self.check()

    def check(self) -> None:
        """Refuse impossible values. The model calls this too, as `from_pretrained` overrides skip `__post_init__`."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoConfig") -> None:
        """Do nothing: a saved model reaches this class through its loader."""


class SavedModel(PreTrainedModel):
    def _init_weights(self, module: nn.Module) -> None:
        for name, parameter in module.named_parameters(recurse=False):
            if "bias" in name or isinstance(module, ZeroLinear):
                init.zeros_(parameter)
            elif parameter.ndim == 1:
                init.ones_(parameter)
            else:
                gain = 1.0 if isinstance(module, nn.Embedding) else 0.6
                init.normal_(parameter, std=gain * parameter.shape[1] ** -0.5)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoModel") -> None:
        """Do nothing: transformers would copy one file, without the subpackages it needs, into every later save."""

    def save_pretrained(self, save_directory: str | Path, is_main_process: bool = True, **kwargs: Any) -> None:
        own = next(kind for kind in type(self).__mro__ if SavedModel in kind.__bases__)  # not a user's subclass
        config, model = self.config_class.__name__, own.__name__
        self.config.auto_map = {"AutoConfig": f"{_LOADER_NAME}.{config}", "AutoModel": f"{_LOADER_NAME}.{model}"}
        super().save_pretrained(save_directory, is_main_process=is_main_process, **kwargs)
        if is_main_process:
            loader = _LOADER.format(config=config, model=model)
            (Path(save_directory) / f"{_LOADER_NAME}.py").write_text(loader, encoding="utf-8")
