"""Rewards as a config lists them: `[NAME=]WHAT`, where WHAT is a built-in one or a user's."""

import inspect
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch

from ..configuration_pcmorl import DEFAULT_MEANING_MODEL
from ..data.rows import Row
from ..errors import InputError, require, unknown_name
from .interface import Reward
from .meaning import DistanceReward, MeaningReward
from .ngram import CiderReward, SelfCiderReward, training_idf
from .others import BertScoreReward, BleuReward, LengthReward, RougeReward
from .teacher import TeacherReward

_NEED_REFERENCES = ("cider", "bleu", "rouge_l", "bertscore", "teacher")
_NEED_TEXT = ("meaning", "distance")
_TAKE_NO_OPTION = ("cider", "self_cider", "rouge_l", "distance")
_LOGGED_BESIDE = ("loss", "step", "copy_share", "unfinished_share")


def named_rewards(
    entries: Sequence[str], rows: Sequence[Row], reward_copies: bool, device: torch.device
) -> dict[str, Reward]:
    """Each entry's reward by its name. Self-CIDEr comes last if it is not listed, since r is its weight."""
    idf = cache(lambda: training_idf([row.references or [row.text] for row in rows]))
    built_in: dict[str, Callable[[str], Reward]] = {
        "cider": lambda _: CiderReward(idf(), reward_copies),
        "self_cider": lambda _: SelfCiderReward(idf()),
        "bleu": lambda order: BleuReward(reward_copies, _number("bleu", order or "4", 4)),
        "rouge_l": lambda _: RougeReward(reward_copies),
        "bertscore": lambda model: BertScoreReward(reward_copies, *filter(None, [model])),
        "teacher": lambda path: TeacherReward.from_pretrained(path, device).for_training(),
        "meaning": lambda model: MeaningReward(model or DEFAULT_MEANING_MODEL, device),
        "distance": lambda _: DistanceReward(),
        "length": lambda target: LengthReward(_number("length", target, 100_000) if target else None),
    }
    rewards: dict[str, Reward] = {}
    for entry in [*entries, *["self_cider"] * ("self_cider" not in entries)]:
        name, _, what = (part.strip() for part in entry.rpartition("="))
        kind, _, option = what.partition(":")
        if kind in _NEED_REFERENCES and not rows[0].references or kind in _NEED_TEXT and not rows[0].text:
            raise InputError(
                f"the reward {kind} needs {'sources that are text' if kind in _NEED_TEXT else 'references'}"
            )
        if option and kind in _TAKE_NO_OPTION or kind == "teacher" and not option:
            raise InputError(f"write the reward {entry} as {'teacher:FOLDER' if kind == 'teacher' else kind}")
        if kind not in built_in and what.isidentifier():
            raise unknown_name("reward", what, built_in)
        own = what.replace(":", ".").rpartition(".")[2]
        name = name or ("order" if kind == "teacher" else kind if kind in built_in else own)
        if name in rewards or name in _LOGGED_BESIDE or not name.isidentifier():
            raise InputError(f"the reward {entry} cannot be called {name!r}: give it a name of its own, as NAME={what}")
        rewards[name] = built_in[kind](option) if kind in built_in else _imported(what)
    return rewards


def _number(reward: str, option: str, most: int) -> int:
    require(option.isdecimal() and 1 <= int(option) <= most, f"the option of {reward}", f"from 1 to {most}", option)
    return int(option)


def _imported(path: str) -> Any:
    """What `module.name`, `module:name` or `file.py:name` names. A class is called, for one of its kind."""
    file, _, name = path.rpartition(":")
    if os.curdir not in sys.path:  # Python searches the script's folder, not the user's
        sys.path.append(os.curdir)
    try:
        found = runpy.run_path(file)[name] if file.endswith(".py") else pkgutil.resolve_name(path)
        found = found() if inspect.isclass(found) else found
    except Exception as error:  # a user's module may raise anything
        raise InputError(f"cannot import the reward {path}: {error!r}") from error
    require(callable(found), f"the reward {path}", "callable", found)
    return found
