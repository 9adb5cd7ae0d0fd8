"""The error for bad input, and the helpers that word it."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

BAD_INPUT_STATUS = 2


class InputError(ValueError):
    """A fault in what the user gave, with a one-line message that names the cause."""


class EmptyInputError(InputError):
    """An input holds nothing that a model could read."""


class LongInputError(InputError):
    """An input is over a limit on its length."""


class RewardError(InputError):
    """A reward raised, or gave something other than a finite number for each output."""


class UnfinishedTextWarning(UserWarning):
    """A generated text reached its length limit before it ended."""

    @classmethod
    def counting(cls, unfinished: int, texts: int) -> "UnfinishedTextWarning":
        return cls(f"{unfinished} of {texts} texts reached the length limit unfinished; see max_new_tokens")


class ShortGroupWarning(UserWarning):
    """An input had fewer good texts than were asked for."""

    @classmethod
    def counting(cls, short: int, inputs: int, group_size: int) -> "ShortGroupWarning":
        too_few = f"fewer than {group_size} texts" if group_size > 1 else "no texts"
        return cls(f"{short} of {inputs} inputs got {too_few} that pass the checks")


class RepeatedTextWarning(UserWarning):
    """The "distinct" strategy filled a group up with repeats."""

    @classmethod
    def counting(cls, short: int, inputs: int, group_size: int) -> "RepeatedTextWarning":
        too_few = f"{short} of {inputs} inputs gave fewer than {group_size} distinct texts"
        return cls(f"{too_few}, so their groups hold repeats; raise num_beams or r")


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    close = get_close_matches(name, list(known), n=1)
    return InputError(f"unknown {kind} {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))


def differing(first: Mapping[str, object], second: Mapping[str, object]) -> list[str]:
    """The names of the settings that two runs do not share. An absent one counts as None."""
    return [name for name in {**first, **second} if first.get(name) != second.get(name)]


def some_of(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def require(holds: bool, name: str, rule: str, value: object) -> None:
    if not holds:
        raise InputError(f"{name} must be {rule}, got {value!r}")


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    require(value in choices, name, f"one of {', '.join(choices)}", value)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End a command with one line, not a traceback, when the input or the file system is at fault."""
    try:
        yield
    except (InputError, OSError) as error:
        print("error:", " ".join(str(error).split()), file=sys.stderr)
        raise SystemExit(BAD_INPUT_STATUS) from None
