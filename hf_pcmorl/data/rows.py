"""Rows, and what training derives from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..errors import InputError
from ..ngrams.words import words
from ..pictures.picture import Picture

Item = TypeVar("Item")


class Row(NamedTuple):
    source: str | Picture
    references: list[str]

    @property
    def text(self) -> str:
        """The source's text. A picture has none."""
        return self.source if isinstance(self.source, str) else ""

    @property
    def texts(self) -> list[str]:
        return [self.source, *self.references] if isinstance(self.source, str) else self.references


class Data(NamedTuple):
    """Rows, and the id of each: the one that the file gives, or else its picture's name or its number."""

    rows: list[Row]
    ids: list[str]
    are_recipes: bool = False

    @property
    def has_pictures(self) -> bool:
        return isinstance(self.rows[0].source, Picture)


def pairs(rows: Sequence[Row], both_directions: bool) -> Iterator[tuple[Any, str]]:
    """Every (source, target), and with `both_directions` every (target, source) of two texts too."""
    for source, references in rows:
        for reference in references:
            yield source, reference
            if both_directions and isinstance(source, str):
                yield reference, source


def with_all_paraphrases(rows: Sequence[Row], most: int, seed: int) -> list[Row]:
    """A row for each text of each row, whose references are up to `most` texts that any row pairs it with."""
    partners: dict[str, dict[str, None]] = defaultdict(dict)
    for source, target in pairs(rows, both_directions=True):
        partners[source][target] = None
    random = np.random.default_rng(seed)
    listed = {text: list(found) for text, found in partners.items()}

    def some(texts: list[str]) -> list[str]:
        return texts if len(texts) <= most else [texts[at] for at in random.choice(len(texts), most, replace=False)]

    return [Row(text, some(listed[text])) for row in rows for text in row.texts]


def seeded_subset(rows: Sequence[Item], size: int, seed: int) -> list[Item]:
    """Up to `size` rows, in their order. The first rows of a sorted file would not stand for it."""
    return [rows[index] for index in np.sort(np.random.default_rng(seed).permutation(len(rows))[:size])]


def hold_out(rows: Sequence[Row], size: int, seed: int) -> tuple[list[Row], list[Row]]:
    """Training rows, and about `size` validation rows that share no sentence or picture with them."""
    parents: dict[str, str] = {}

    def root(text: str) -> str:
        while parents.setdefault(text, text) != text:
            parents[text] = parents[parents[text]]
            text = parents[text]
        return text

    # Two pictures are not the same for sharing a caption.
    keys = [[" ".join(words(text)) for text in row.texts] if row.text else [str(row.source)] for row in rows]
    for source, *references in keys:
        for reference in references:
            parents[root(reference)] = root(source)
    clusters = defaultdict(list)
    for index, (source, *_) in enumerate(keys):
        clusters[root(source)].append(index)

    held: set[int] = set()
    members = list(clusters.values())
    for at in np.random.default_rng(seed).permutation(len(members)):
        if len(held) < size and len(held) + len(members[at]) <= min(2 * size, len(rows) - 2):
            held.update(members[at])
    if len(held) < 2:
        raise InputError(
            f"cannot hold out 2 of the {len(rows)} training rows without sharing sentences: give --validation_file"
        )
    return [row for index, row in enumerate(rows) if index not in held], [rows[index] for index in sorted(held)]
