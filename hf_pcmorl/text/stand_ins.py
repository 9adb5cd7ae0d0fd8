"""Spans that a model cannot be trusted to copy travel through it as short stand-ins: X1, X2 and so on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import regex

from .facts import VERBATIM

Span = tuple[int, int]

_STAND_IN = regex.compile(r"(?<![\p{L}\p{N}])[Xx]\d+(?![\p{L}\p{N}])")
# A word without the punctuation and the possessive around it. A long run of marks is scanned only from its start.
_CHUNK = regex.compile(r"""[^\s"'(\[,.;:!?)\]]\S*?(?<!["'.,;:!?)\]]{8})(?=(?:'s)?["'.,;:!?)\]]*(?:\s|\Z))""")


@dataclass
class Masked:
    text: str
    hidden: dict[str, str]  # what each stand-in, in lower case, stands for

    def restore(self, output: str) -> str:
        return _STAND_IN.sub(lambda found: self.hidden.get(found[0].lower(), found[0]), output)

    @property
    def prose(self) -> str:
        return _STAND_IN.sub(" ", self.text)


def mask(text: str, spans: Iterable[Span]) -> Masked:
    """Replace each span with a stand-in. Spans that overlap, or have only spaces between them, share one."""
    taken = set(regex.findall(r"x\d+", text.lower()))
    free = (name for name in (f"x{number}" for number in count(1)) if name not in taken)
    names: dict[str, str] = {}
    merged = list(_merged(text, spans))
    gaps = [
        text[start:end]
        for start, end in zip([0, *(end for _, end in merged)], [*(start for start, _ in merged), None], strict=True)
    ]
    is_lower = "".join(gaps).islower() and not text[:1].isupper()
    masked = gaps[0]
    for (start, end), gap in zip(merged, gaps[1:], strict=True):
        name = names[text[start:end]] = names.get(text[start:end]) or next(free)
        masked += (name if is_lower else name.upper()) + gap
    return Masked(masked, {name: span for span, name in names.items()})


def fragile_spans(text: str, round_trips: Callable[[Sequence[str]], list[str]]) -> list[Span]:
    """Addresses, placeholders and the like, and each word that the tokenizer would not give back."""
    spans = [found.span() for found in VERBATIM.finditer(text)]
    if round_trips([text])[0].strip() != text:
        chunks = list(_CHUNK.finditer(text))
        backs = round_trips([chunk[0] for chunk in chunks])
        # A vocabulary of lower-case words returns no text exactly, and has no stand-ins either.
        if round_trips(["X1"])[0].strip() == "X1":
            spans += [chunk.span() for chunk, back in zip(chunks, backs, strict=True) if back.strip() != chunk[0]]
    return spans


def occurrences(text: str, phrases: Iterable[str]) -> list[Span]:
    """Where the text has each phrase, other than inside a longer word. Letter case is ignored."""
    return [found.span() for phrase in phrases for found in phrase_pattern(phrase).finditer(text)]


def phrase_pattern(phrase: str) -> regex.Pattern[str]:
    escaped = r"\s+".join(map(regex.escape, phrase.split()))
    return regex.compile(rf"(?:(?<!\w)|(?!\w)){escaped}(?:(?!\w)|(?<!\w))", regex.IGNORECASE)


def _merged(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    current: Span | None = None
    for start, end in sorted(spans):
        # Out to whole words, or the stand-in would fuse with its neighbours.
        while start and text[start - 1].isalnum():
            start -= 1
        while end < len(text) and text[end].isalnum():
            end += 1
        if current and not text[current[1] : start].strip():
            current = (min(current[0], start), max(current[1], end))
        else:
            if current:
                yield current
            current = (start, end)
    if current:
        yield current
