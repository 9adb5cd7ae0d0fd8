"""YAML files plus flags, as a trainer's arguments and the model fields that they set."""

import sys
from collections.abc import Sequence
from dataclasses import field, fields, make_dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from transformers import HfArgumentParser

from ..data.tables import read_settings
from ..errors import InputError, unknown_name
from ..shipped import config_path
from .arguments import TrainingArguments

Arguments = TypeVar("Arguments", bound=TrainingArguments)

_NOT_FLAGS = (
    "writes_recipes",
    "reward_scales",
    "is_encoder_decoder",
    "reward_names",
    "diversity_reward",
    "feature_size",
    "backbone_config",
    "idf_size",
    "idf_documents",
)
_SWITCH = {"nargs": "?", "const": True}  # a bare flag means true, as for the trainers' own


@cache
def model_flags(config_class: type) -> Any:
    """A dataclass of the config's own fields, each of which may be left unset."""
    return make_dataclass(
        "ModelFlags",
        [
            (name, kind | None, field(default=None, metadata=_SWITCH if kind is bool else {}))
            for name, kind in config_class.__annotations__.items()
            if name not in _NOT_FLAGS and not name.endswith("_token_id")
        ],
    )


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def parse_arguments(kind: type[Arguments], argv: Sequence[str] | None = None) -> tuple[Arguments, dict[str, Any]]:
    """Flags win over `--config` files, whose fields are the flags' names, and a later file over an earlier one."""
    argv = list(sys.argv[1:] if argv is None else argv)
    parser = _Parser(
        [kind, model_flags(kind.config_class)],
        allow_abbrev=False,
        epilog="docs/training.md and docs/rewards.md describe every field.",
    )
    about = "a YAML file of these fields, or a shipped one's name, such as quick_mle; may be repeated"
    parser.add_argument("--config", action="append", default=[], help=about)
    names = [known.name for known in (*fields(kind), *fields(model_flags(kind.config_class)))]
    given, unknown = parser.parse_known_args(argv)
    if unknown:
        raise unknown_name("flag", unknown[0].split("=")[0], [f"--{name}" for name in names])
    from_file = [flag for path in given.config for flag in as_flags(_known_fields(config_path(path), names))]
    arguments, for_model, *_ = parser.parse_args_into_dataclasses(from_file + argv, look_for_args_file=False)
    return arguments, {name: value for name, value in vars(for_model).items() if value is not None}


def _known_fields(path: Path, names: list[str]) -> dict[str, Any]:
    settings = read_settings(path)
    for name in (name for name in settings if name not in names):
        raise unknown_name(f"field in {path}:", str(name), names)
    return settings


def as_flags(settings: dict[str, Any]) -> list[str]:
    """Fields as flags, so that both are converted and checked by the same parser."""
    flags = []
    for name, value in settings.items():
        if isinstance(value, list):
            flags += [f"--{name}", *map(str, value)] if value else []
        elif value is not None:
            flags.append(f"--{name}={value}")
    return flags
