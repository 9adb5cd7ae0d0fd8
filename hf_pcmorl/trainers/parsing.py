"""A YAML file plus flags, as a trainer's arguments and the model fields that they set."""

import sys
from collections.abc import Sequence
from dataclasses import field, fields, make_dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import yaml
from transformers import HfArgumentParser

from ..configuration_pcmorl import PCMORLConfig
from ..errors import InputError, unknown_name
from .arguments import TrainingArguments

Arguments = TypeVar("Arguments", bound=TrainingArguments)

_NOT_FLAGS = (
    "format_version",
    "is_encoder_decoder",
    "reward_names",
    "diversity_reward",
    "backbone",
    "backbone_config",
    "idf_size",
    "idf_documents",
)
_SWITCH = {"nargs": "?", "const": True}  # a bare flag means true, as for the trainers' own
ModelFlags = make_dataclass(
    "ModelFlags",
    [
        (name, kind | None, field(default=None, metadata=_SWITCH if kind is bool else {}))
        for name, kind in PCMORLConfig.__annotations__.items()
        if name not in _NOT_FLAGS and not name.endswith("_token_id")
    ],
)


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def parse_arguments(kind: type[Arguments], argv: Sequence[str] | None = None) -> tuple[Arguments, dict[str, Any]]:
    """Flags win over the `--config` file, whose fields are the flags' names."""
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = _Parser([kind, ModelFlags], allow_abbrev=False, epilog="docs/training.md describes every field.")
    parser.add_argument("--config", help="a YAML file of these fields")
    names = [known.name for known in (*fields(kind), *fields(ModelFlags))]
    given, unknown = parser.parse_known_args(argv)
    if unknown:
        raise unknown_name("flag", unknown[0].split("=")[0], [f"--{name}" for name in names])
    from_file = _as_flags(Path(given.config), names) if given.config else []
    arguments, model_flags, *_ = parser.parse_args_into_dataclasses(from_file + argv, look_for_args_file=False)
    return arguments, {name: value for name, value in vars(model_flags).items() if value is not None}


def _as_flags(path: Path, names: list[str]) -> list[str]:
    """The file as flags, so that both are converted and checked by the same parser."""
    if not path.is_file():
        raise InputError(f"no such config file: {path}")
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold one `field: value` a line")
    flags = []
    for name, value in settings.items():
        if name not in names:
            raise unknown_name(f"field in {path}:", str(name), names)
        if isinstance(value, list):
            flags += [f"--{name}", *map(str, value)] if value else []
        elif value is not None:
            flags.append(f"--{name}={value}")
    return flags
