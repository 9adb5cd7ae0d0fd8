"""A recipe as the actions that it names, or the changes of state that they make (Bosselut et al. 2018)."""

import json
import re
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
                "_".join(words(verb)): ["_".join(words(change)) for change in ([own] if isinstance(own, str) else own)]
                for verb, own in given.items()
            }
        except (json.JSONDecodeError, AttributeError, TypeError) as error:
            name = f"the lexicon {verbs}" if isinstance(verbs, str | Path) else "a lexicon"
            detail = f": {error}" if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(f'{name} must be JSON such as {{"bake": ["temperature"]}}{detail}') from None
        if not self._changes or "" in self._changes:
            raise InputError("a lexicon needs verbs, and each must have a word")
        forms = {form: verb for verb in self._changes for form in _forms(verb)} | {verb: verb for verb in self._changes}
        self._verbs = {form.replace("_", " "): verb for form, verb in forms.items()}
        longest_first = sorted(self._verbs, key=len, reverse=True)  # "stir fry" is one action, not two
        self._phrases = re.compile("|".join(rf"\b{re.escape(form)}\b" for form in longest_first if " " in form) or "$^")

    def actions(self, text: str) -> list[str]:
        joined = self._phrases.sub(lambda found: found[0].replace(" ", "_"), " ".join(words(text)))
        return [verb for word in joined.split() if (verb := self._verbs.get(word.replace("_", " ")))]

    def state_changes(self, text: str) -> list[str]:
        return [change for action in self.actions(text) for change in self._changes[action]]


def _forms(verb: str) -> list[str]:
    stems = (verb.removesuffix("e"), verb + verb[-1], verb[:-1] + "i" if verb.endswith("y") else verb)
    return [verb + "s", *(stem + ending for stem in stems for ending in ("es", "ed", "ing"))]
