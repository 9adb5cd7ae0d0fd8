"""A text as its sentences and what lies between them, so that it can be put together again exactly."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

import regex
import sentencex

from ..ngrams.words import words
from .facts import VERBATIM

# A line break ends a sentence, unless the line was wrapped in the middle of one.
# The search does not start again deep in a run of spaces, which would take time by the square of its length.
_BREAK = regex.compile(r"(?<![^\S\n]{8})((?<![\p{L}\p{N},][ \t]*\r?)\s*\n\s*|[ \t]*\r?\n(?![ \t]*\p{Ll})\s*)")
_DECORATION = r"[\s\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\p{Cf}\uFE0F]"
_OPENING = regex.compile(rf"{_DECORATION}*(?:(?:[-*•–>]|#+|\d{{1,2}}[.)])\s+)?{_DECORATION}*")
_CLOSING = regex.compile(rf"(?r)(?:{_DECORATION}|(?<=\s)(?:[:;]-?[()DP]|#\p{{L}}\w*))*\Z")
_STEP_NUMBER = regex.compile(r"\W*(?:step\s*)?\d+\W*", regex.IGNORECASE)
_MEASURE = regex.compile(
    r"\b(?:tsps?|tbsps?|tbs|oz|lbs?|pkgs?|qts?|pts?|mins?|hrs?|approx|deg)\.\s*\Z", regex.IGNORECASE
)


def split_sentences(text: str, whole: Iterable[tuple[int, int]] = ()) -> list[str]:
    """Pieces that add up to the text: sentences at odd places, and spacing, bullets and emoji at the even ones.

    No sentence ends inside an address, a placeholder or one of the spans `whole`.
    """
    blanked = list(text)
    for start, end in (*whole, *(found.span() for found in VERBATIM.finditer(text))):
        if text[start] != "#":  # hashtags may trail a sentence
            blanked[start:end] = "X" * (end - start)
    bounds = [0, *accumulate(map(len, _pieces("".join(blanked))))]
    return [text[start:end] for start, end in pairwise(bounds)]


def sentence_ends(text: str) -> list[int]:
    """The offset after each sentence, for texts whose pieces need not be put together again. A line break ends one."""
    ends, start = [], 0
    for line in text.split("\n"):
        if line.strip():
            bounds = [0, *accumulate(map(len, _segments(line)))]
            ends += [
                start + end for begin, end in pairwise(bounds) if not _goes_on(line[begin:end], line[end : end + 1])
            ]
        start += len(line) + 1
    return ends


def _goes_on(segment: str, next_character: str) -> bool:
    """Whether a full stop was only a step's number's, or a measure's."""
    if not next_character:
        return False
    return bool(_STEP_NUMBER.fullmatch(segment) or _MEASURE.search(segment) and not next_character.isupper())


def repeated_share(text: str) -> float:
    """The share of a text's sentences that have the words of an earlier one."""
    sentences = [tuple(words(text[start:end])) for start, end in pairwise([0, *sentence_ends(text)])]
    return 1 - len(set(sentences)) / len(sentences) if sentences else 0.0


def _pieces(text: str) -> list[str]:
    pieces = [""]
    for place, line in enumerate(_BREAK.split(text)):
        marker = line if place % 2 else _OPENING.match(line)[0]
        pieces[-1] += marker
        for sentence in _segments(line[len(marker) :]):
            start = _OPENING.match(sentence).end()
            end = max(start, _CLOSING.search(sentence).start())
            pieces[-1] += sentence[:start]
            pieces += [sentence[start:end], sentence[end:]]
    return pieces


def _segments(line: str) -> list[str]:
    unwrapped = regex.sub(r"\s", " ", line)
    starts, at = [], 0
    for sentence in filter(None, map(str.strip, sentencex.segment("en", unwrapped))):
        starts.append(unwrapped.index(sentence, at))
        at = starts[-1] + len(sentence)
    bounds = [0, *starts[1:], len(line)]
    return [line[start:end] for start, end in pairwise(bounds) if end > start]
