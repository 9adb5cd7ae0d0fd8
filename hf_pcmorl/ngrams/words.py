"""What a word is, and what a copy is, for rewards and metrics alike."""

import unicodedata
from collections.abc import Iterable, Sequence

import regex
from rapidfuzz.distance import Levenshtein

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = r"\p{L}\p{N}"
_WORD = regex.compile(
    rf"[[{_LETTER}]--[{_UNSPACED}]][[{_LETTER}\p{{M}}]--[{_UNSPACED}]]*|[{_LETTER}]\p{{M}}*", regex.VERSION1
)
# Bytes past ASCII are parts of words that `_WORD` has found.
_ASCII_SEPARATORS = bytes(byte if byte > 127 or chr(byte) == "\n" or chr(byte).isalnum() else 32 for byte in range(256))


def words(text: str) -> list[str]:
    """Lower-cased runs of letters and digits; in scripts written without spaces, each character."""
    if text.isascii():  # the same rule, several times faster
        return text.lower().encode().translate(_ASCII_SEPARATORS).decode().split()
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def word_lines(texts: Iterable[str]) -> bytes:
    """A line of spaced `words` for each text, without the time that a list for each would take."""
    lines = [text if text.isascii() and "\n" not in text else " ".join(words(text)) for text in texts]
    return "\n".join([*lines, ""]).encode().lower().translate(_ASCII_SEPARATORS)


def is_copy(output: Sequence[str], source: Sequence[str]) -> bool:
    """Whether the output's words hold all of the source's, in order."""
    remaining = iter(output)
    return bool(source) and all(word in remaining for word in source)


def edit_share(output: Sequence[str], source: Sequence[str]) -> float:
    """The words inserted, deleted or replaced, as a share of the source's."""
    return Levenshtein.distance(output, source) / max(1, len(source))
