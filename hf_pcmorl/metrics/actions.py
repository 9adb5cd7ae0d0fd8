"""A recipe as the actions that it names, or the changes of state that they make (Bosselut et al. 2018)."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..data.tables import read_lines
from ..errors import InputError
from ..ngrams.words import words


class Lexicon:
    """Verbs, each with its changes of state. A verb also counts in its regular forms: bakes, baked, baking."""

    def __init__(self, verbs: str | Path | Mapping[str, Sequence[str]]) -> None:
        try:
            given = verbs if isinstance(verbs, Mapping) else json.loads("".join(read_lines(Path(verbs))))
            self._changes = {
                verb.strip().lower(): ["_".join(words(change)) for change in ([own] if isinstance(own, str) else own)]
                for verb, own in given.items()
            }
        except (json.JSONDecodeError, AttributeError, TypeError) as error:
            raise InputError(f'a lexicon must be JSON such as {{"bake": ["temperature"]}}: {error}') from None
        if unusable := [verb for verb in self._changes if words(verb) != [verb]] or not self._changes:
            raise InputError(f"a lexicon needs verbs, each of one word, got {unusable!r:.60}")
        self._verbs = {form: verb for verb in self._changes for form in _forms(verb)} | {v: v for v in self._changes}

    def actions(self, text: str) -> list[str]:
        return [self._verbs[word] for word in words(text) if word in self._verbs]

    def state_changes(self, text: str) -> list[str]:
        return [change for action in self.actions(text) for change in self._changes[action]]


def _forms(verb: str) -> list[str]:
    stems = (verb.removesuffix("e"), verb + verb[-1], verb[:-1] + "i" if verb.endswith("y") else verb)
    return [verb + "s", *(stem + ending for stem in stems for ending in ("es", "ed", "ing"))]
