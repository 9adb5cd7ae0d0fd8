"""The parts of a sentence that a paraphrase may neither lose nor invent. The word lists are English."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import regex

from ..ngrams.words import words

_ADDRESS_START = r"(?:\b[a-z][a-z+]{0,30}://|\bwww\.)"
_ADDRESS_END = r"""[^\s<>"]*[^\s<>".,;:!?')\]}”’]"""
# [text](slot), as Markdown's links are too, and Rasa's [text]{"entity": "slot"}.
ANNOTATION = regex.compile(r"\[[^\[\]\n]+\](?:\([^()\n]+\)|\{[^{}\n]+\}|\[\{[^\[\]\n]+\}\])")
VERBATIM = regex.compile(
    "|".join(
        [
            r"\$?\{\{[^{}\n]*\}\}|\$?\{[^{}\n]*\}|%(?:\(\w+\))?[sd]\b",  # placeholders
            r"`[^`\n]+`|</?\w[^<>\n]*>",  # code and tags
            ANNOTATION.pattern,
            rf"{_ADDRESS_START}(?:[^\s<>()]*\([^\s()]*\))+(?:{_ADDRESS_END})?",
            rf"{_ADDRESS_START}{_ADDRESS_END}",
            r"(?<![\w.+-])[\w.+-]+@\w[\w-]*(?:\.[\w-]+)+|(?<![\w@#])[@#]\p{L}\w*",  # addresses, handles and hashtags
            rf"(?<![\w.-])\w[\w-]+(?:\.[\w-]+)*\.[a-z]{{2,4}}\b(?:/{_ADDRESS_END})?",  # domains and file names
            r"\b\w+_\w+",  # identifiers
        ]
    )
)
NUMBER = regex.compile(r"(?:(?<![\w)])[-−+])?\p{Sc}?(?<!\w)\w*\d\w*(?:[.,:/]\d\w*)*(?:%|\p{Sc})?")
_NUMBER_WORDS = frozenset(
    words(
        "zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
        "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion "
        "trillion third fourth fifth sixth seventh eighth ninth tenth"
    )
)
_NEGATION = regex.compile(
    r"\b(?:not|no(?!,|\.\s*\d)|never|none|nobody|nothing|nowhere|neither|without|cannot|unable"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|would|could|should)nt)\b|n['’]t\b",
    regex.IGNORECASE,
)
_TERM = regex.compile(r"(?<![\w'’])\p{L}[\p{L}\p{M}]*(?:[+#]+|(?:\.\p{L}\b)+)?(?!\w|['’]t\b)")
_OPENS_SENTENCE = regex.compile(r"""(?r)(?:\A\W*|[.!?:]["'”’)]*\s+\W*|\s["“‘'(])\Z""")
_ENDINGS = ("", "s", "es", "d", "ed", "ing", "ly", "er", "est")
_LEAST_COMMON_SHARE = 0.5  # of a text's words, for it to be taken as English


class Facts(NamedTuple):
    verbatim: list[str]
    numbers: list[str]
    names: tuple[str, ...]
    terms: frozenset[str]  # every word, as `_key` gives it
    negations: int

    @classmethod
    def of(cls, text: str) -> "Facts":
        prose = VERBATIM.sub("0", text)
        numbers = NUMBER.findall(VERBATIM.sub(" ", text).lower())
        numbers += [word for word in words(prose) if word in _NUMBER_WORDS]
        terms = frozenset(map(_key, _TERM.findall(prose)))
        return cls(sorted(VERBATIM.findall(text)), sorted(numbers), names(prose), terms, len(_NEGATION.findall(prose)))

    def agree_with(self, other: "Facts") -> bool:
        return (
            (self.verbatim, self.numbers, self.negations) == (other.verbatim, other.numbers, other.negations)
            and other.terms.issuperset(map(_key, self.names))
            and self.terms.issuperset(map(_key, other.names))
        )


def names(text: str) -> tuple[str, ...]:
    """Words with a capital. Where case says nothing, as at a sentence's start, words that are not common English."""
    terms = [term for term in _TERM.finditer(text) if term[0] not in ("I", "i")]
    uncommon = [not _is_common(term[0].lower()) for term in terms]
    is_english = sum(uncommon) <= (1 - _LEAST_COMMON_SHARE) * len(terms)
    long_terms = [term[0] for term in terms if len(term[0]) > 3]
    is_title = len(long_terms) > 3 and all(term[0].isupper() for term in long_terms)
    is_uncased = is_title or not any(term[0] != term[0].lower() for term in terms) and not text.lstrip().startswith("I")
    found = []
    for term, is_uncommon in zip(terms, uncommon, strict=True):
        word = term[0]
        if is_uncased or _OPENS_SENTENCE.search(text, 0, term.start()):
            is_name = is_uncommon and is_english or word[1:] != word[1:].lower() and not text.isupper()
        else:
            is_name = word != word.lower()
        if is_name:
            found.append(word)
    return tuple(found)


def english_share(text: str) -> float:
    """The share of common English among the words that are in lower case, and so no names. With under three, 1."""
    lower = [term for term in _TERM.findall(text) if term.islower()]
    return sum(map(_is_common, lower)) / len(lower) if len(lower) >= 3 else 1.0


def _key(term: str) -> str:
    return term.lower().replace(".", "")


def _is_common(word: str) -> bool:
    known = _common_words()
    return any(
        word.endswith(end) and word.removesuffix(end) in known
        for end in _ENDINGS
        if len(word) > 3 * bool(end) + len(end)
    )


@cache
def _common_words() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("common_words.txt").read_text(encoding="utf-8").split())
