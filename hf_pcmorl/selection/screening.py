"""The checks that a candidate must pass before it can be chosen."""

from collections import Counter
from collections.abc import Sequence

import regex

from ..ngrams.words import is_copy, words
from ..text.facts import Facts, english_share
from ..text.sentences import repeated_share
from ..text.stand_ins import phrase_pattern

_SHORTEST, _LONGEST, _SLACK_WORDS = 0.55, 1.5, 3
_TRANSLATED = 0.5  # a rise in the share of English words
_LONG_WORD = 5  # letters
_QUESTION = regex.compile(r"\?\W*\Z")
_STATEMENT = regex.compile(r"[.!]\W*\Z(?<!\?\W*)")


class Screen:
    """Tells whether a text may stand as a paraphrase of one source."""

    def __init__(self, source: str, keep: Sequence[str] = ()) -> None:
        self._source, self._words, self._facts = source, words(source), Facts.of(source)
        self._english = english_share(source)
        self._kept = [(pattern, len(pattern.findall(source))) for pattern in map(phrase_pattern, keep)]

    def fault(self, text: str) -> str | None:
        """The first thing wrong with the text, if anything is."""
        text_words, source = words(text), self._source
        if not text_words or not self._words or is_copy(text_words, self._words):
            return "copy"
        if not _SHORTEST * len(self._words) - 1 <= len(text_words) <= _LONGEST * len(self._words) + _SLACK_WORDS:
            return "length"
        if _stutters(text_words) > _stutters(self._words) or self._echoes(text_words):
            return "junk"
        if _unpaired(text) != _unpaired(source) or "\ufffd" in text:
            return "junk"
        if text.count("?") > max(1, source.count("?")):
            return "mood"
        if any(a.search(source) and b.search(text) for a, b in ((_QUESTION, _STATEMENT), (_STATEMENT, _QUESTION))):
            return "mood"
        if self._english < _TRANSLATED and english_share(text) > self._english + _TRANSLATED:
            return "language"
        if any(len(pattern.findall(text)) < times for pattern, times in self._kept):
            return "keep"
        return None if self._facts.agree_with(Facts.of(text)) else "facts"

    def _echoes(self, text_words: Sequence[str]) -> bool:
        """Whether a long word comes again that did not in the source, as when a clause is moved and also left."""
        counts = Counter(word for word in text_words if len(word) >= _LONG_WORD)
        return any(count > max(1, self._words.count(word)) for word, count in counts.items())


def _caption_fault(text: str) -> str | None:
    text_words = words(text)
    return "junk" if not text_words or _stutters(text_words) or _unpaired(text) or "\ufffd" in text else None


def _recipe_fault(text: str) -> str | None:
    return "junk" if not words(text) or repeated_share(text) or "\ufffd" in text else None


OWN_FAULTS = {"caption": _caption_fault, "recipe": _recipe_fault}  # of the tasks whose source is no guide


def _stutters(text_words: Sequence[str]) -> int:
    """Words and pairs of words said twice running, plus runs of three words that come again."""
    doubled = sum(
        text_words[at - size : at] == text_words[at : at + size]
        for size in (1, 2)
        for at in range(size, len(text_words))
    )
    runs = Counter(zip(text_words, text_words[1:], text_words[2:], strict=False))
    return doubled + runs.total() - len(runs)


def _unpaired(text: str) -> int:
    return text.count('"') % 2 + sum(
        abs(text.count(opening) - text.count(closing)) for opening, closing in ("()", "[]")
    )
