"""Rows whose sources are texts, and the labels that say which pairs are paraphrases."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..errors import InputError
from .columns import REFERENCE_KEYS, SOURCE_KEYS, family, id_of, keys_for, missing, source_key, source_of, texts_of
from .records import Record, column_key
from .rows import Data, Row

ALL_TEXTS_KEY = "set"  # a list whose first text is the source
_LABEL_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def with_sets_unpacked(records: Iterable[Record], source_column: str | None) -> Iterator[Record]:
    """The records, each with a source and references if it has only a list of texts."""
    for record in records:
        is_set = ALL_TEXTS_KEY in record.cells and str(record.cells[ALL_TEXTS_KEY]).startswith("[")
        if is_set and not (source_column or family(tuple(record.cells), SOURCE_KEYS)):
            source, *references = texts_of(record, (ALL_TEXTS_KEY,), "texts") or [""]
            cells = record.cells | {"source": source, "references": references}
            record = record._replace(columns=record.columns | {"source": source}, cells=cells)
        yield record


def without_negatives(name: str, records: Iterable[Record], label_column: str | None) -> Iterator[Record]:
    """Leave out the records whose `label_column`, or else `is_duplicate`, is 0, and count them on stderr."""
    column, kept, left_out = label_column or "is_duplicate", 0, 0
    key = column_key(column)
    for record in records:
        if label_column and key not in record.cells:
            raise InputError(f"{record.place}: no column {column} among {', '.join(record.columns)}")
        if key not in record.cells or _is_positive(record.cells[key], f"{record.place}: {column}"):
            kept += 1
            yield record
        else:
            left_out += 1
    if left_out:
        print(f"{name}: left out {left_out} pairs whose {column} is 0, and kept {kept}", file=sys.stderr)


def _is_positive(label: object, what: str) -> bool:
    spelt = str(label).strip().lower().replace(",", ".")
    with suppress(ValueError):
        if (number := float(_LABEL_WORDS.get(spelt, spelt))) in (0, 1):
            return number == 1
    raise InputError(f"{what} must be 0 or 1, got {label!r:.60}")


def text_rows(
    name: str, records: Iterable[Record], source_column: str | None, references_column: str | None, are_pairs: bool
) -> Data:
    """Each record's source and references. Unless they must be pairs, all may lack a column of references."""
    source_keys, reference_keys = keys_for(source_column, SOURCE_KEYS), keys_for(references_column, REFERENCE_KEYS)
    data, unpaired, any_paired = Data([], []), None, False
    for record in with_sets_unpacked(records, source_column):
        source, own_key = source_of(record, source_keys), source_key(record, source_keys)
        # A source in a column named like references must not be its own reference.
        others = record._replace(cells={key: cell for key, cell in record.cells.items() if key != own_key})
        references = []
        if are_pairs or references_column or family(tuple(others.cells), reference_keys):
            references, any_paired = [*filter(None, texts_of(others, reference_keys, "references"))], True
            if not references:
                raise InputError(f"{record.place}: the reference is empty")
        else:
            unpaired = unpaired or record
        data.rows.append(Row(source, references))
        data.ids.append(id_of(record) or str(len(data.rows)))
    if unpaired and any_paired:
        raise missing(unpaired, reference_keys, "references")
    if unpaired and len(unpaired.cells) > 1:
        print(f"{name}: no column of references among {', '.join(unpaired.columns)}; using none", file=sys.stderr)
    if any_paired and not references_column and all(text.isdecimal() for row in data.rows for text in row.references):
        raise InputError(f"{name}: the references are all numbers, like labels; rename their column, or name another")
    return data
