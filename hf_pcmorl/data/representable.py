"""Which texts a pretrained tokenizer gives back. T5's lacks braces, emoji, many accents and most scripts."""

import sys
import unicodedata
from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from ..errors import InputError, some_of
from .rows import Row

_MOST_LOST = 0.01


def round_trips(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str]) -> list[str]:
    """Each text as a model would write it if it copied every token."""
    ids = tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"] if texts else []
    return tokenizer.backend_tokenizer.decode_batch(ids, skip_special_tokens=True)


def representable_rows(
    tokenizer: PreTrainedTokenizerBase, rows: Sequence[Row], numbers: Sequence[int], kind: str
) -> list[Row]:
    """The rows that lose no character. The others are named on stderr, or in an error if they are over 1%."""
    texts = list(dict.fromkeys(text for row in rows for text in row.texts))
    lost = {
        text: missing
        for text, back in zip(texts, round_trips(tokenizer, texts), strict=True)
        if text != back and (missing := _characters(text) - _characters(back))
    }
    kept, named = [], []
    for number, row in zip(numbers, rows, strict=True):
        if (text := next((text for text in row.texts if text in lost), None)) is None:
            kept.append(row)
        else:
            named.append(f"row {number} ({''.join(sorted(lost[text]))!r:.20} in {text!r:.50})")
    if not named:
        return kept
    problem = f"the tokenizer cannot represent {len(named)} of the {len(rows)} {kind} rows: {some_of(named)}"
    if len(named) > _MOST_LOST * len(rows):
        raise InputError(f"{problem}. That is over 1%: change those rows, or use BART, whose tokenizer takes any text")
    print(f"{problem}. They are left out.", file=sys.stderr)
    return kept


def _characters(text: str) -> set[str]:
    # Writing "…" as "..." loses nothing that training needs, and nor does dropping an invisible mark.
    normal = unicodedata.normalize("NFKC", text)
    return {character for character in normal if unicodedata.category(character)[0] not in "CZ"}
