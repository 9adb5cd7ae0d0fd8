"""How a reward is called.

A reward takes any of the keywords `outputs`, `finished`, `sources` and `references`, each a list with one entry for
each thing to score. Its `level` attribute says what those things are and what it returns for each:

- "text", the default: an output is a text, and earns one number.
- "group": an output is a list of K texts, `finished` a list of K flags, and the group earns one number.
- "sentence": an output is a text, and earns a list of (offset of a sentence's end, number).
"""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat

import numpy as np

from ..errors import require_choice
from ..ngrams.words import is_copy, words

Reward = Callable[..., Any]


@dataclass
class Groups:
    """K texts for each input, with what a reward may want to know of them."""

    texts: list[list[str]]
    finished: list[list[bool]]  # whether each text ended with EOS
    sources: Sequence[str]
    references: Sequence[Sequence[str]]


def is_paid(outputs: Sequence[str], sources: Sequence[str], finished: Sequence[bool] | None) -> np.ndarray:
    """Whether each output is finished, has words, and is no copy of its source."""
    flags = finished or [True] * len(outputs)
    cases = zip(map(words, outputs), map(words, sources), flags, strict=True)
    return np.array([ended and bool(output) and not is_copy(output, source) for output, source, ended in cases], bool)


def level_of(reward: Reward) -> str:
    level = getattr(reward, "level", "text")
    require_choice("a reward's level", level, ["text", "sentence", "group"])
    return level


def call_reward(reward: Reward, groups: Groups) -> Any:
    """What the reward returns: an entry for each group at the group level, else for each text, groups end to end."""
    keywords: dict[str, Sequence[Any]]
    if level_of(reward) == "group":
        keywords = {"outputs": groups.texts, "finished": groups.finished}
        owners = list(range(len(groups.texts)))
    else:
        keywords = {
            "outputs": [text for group in groups.texts for text in group],
            "finished": [flag for group in groups.finished for flag in group],
        }
        owners = [owner for owner, group in enumerate(groups.texts) for _ in group]
    keywords["sources"] = [groups.sources[owner] for owner in owners]
    keywords["references"] = [groups.references[owner] for owner in owners]
    wanted = inspect.signature(reward).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in wanted.values())
    returned = reward(**{name: value for name, value in keywords.items() if takes_all or name in wanted})
    return _checked(returned, len(owners), level_of(reward))


def _checked(returned: Any, outputs: int, level: str) -> Any:
    is_plain = isinstance(returned, np.ndarray) and returned.shape == (outputs,) and returned.dtype.kind == "f"
    if is_plain and level != "sentence" and np.isfinite(returned).all():  # spares the slow checks below
        return returned
    returned = returned.tolist() if hasattr(returned, "tolist") else returned  # a tensor may be on any device
    if not isinstance(returned, Sequence) or len(returned) != outputs:
        raise ValueError(f"it must return a list with an entry for each of its {outputs} outputs, not {returned!r:.60}")
    for entry in returned:
        if isinstance(entry, list | tuple) != (level == "sentence"):
            raise ValueError(
                f'it gave {entry!r:.60} at level "{level}"; only level "sentence" gives a list for an output'
            )
        parts = [value for _, value in entry] if level == "sentence" else [entry]
        if not all(
            np.ndim(value) == 0 and isinstance(value, SupportsFloat) and math.isfinite(value) for value in parts
        ):
            raise ValueError(f"it must give finite numbers, not {entry!r:.60}")
    return returned if level == "sentence" else list(map(float, returned))


def per_input(reward: Reward, returned: Any, inputs: int) -> np.ndarray:
    """One number for each input's group, from what `call_reward` returned."""
    if level_of(reward) == "sentence":
        returned = [np.mean([value for _, value in sentences] or [0.0]) for sentences in returned]
    return np.asarray(returned, dtype=np.float64).reshape(inputs, -1).mean(1)
