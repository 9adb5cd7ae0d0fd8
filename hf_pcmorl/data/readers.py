"""Rows, inputs and predictions, from whichever columns hold them. `docs/data.md` lists the forms."""

import ast
import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..ngrams.words import words
from .rows import Row
from .tables import (
    COLUMN_ADVICE,
    TABLE_FORMATS,
    Record,
    column_key,
    format_of,
    possible_headers,
    read_lines,
    read_records,
)

_SOURCE_KEYS = ("source", "question1", "sentence1", "text1", "anchor", "input", "text", "sentence", "question")
_REFERENCE_KEYS = ("reference", "paraphrase", "question2", "sentence2", "text2", "positive", "target", "output")
_OUTPUT_KEYS = ("output", "prediction")
_ALL_TEXTS_KEY = "set"  # a list whose first text is the source
_DUPLICATE_LABELS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


def read_rows(
    path: str | Path,
    source_column: str | None = None,
    references_column: str | None = None,
    needs_references: bool = True,
) -> list[Row]:
    """Without `needs_references`, plain lines, or a table with no column of references, give rows that have none."""
    path = Path(path)
    if not (needs_references or source_column or references_column) and _is_plain_lines(path):
        return [Row(source, []) for source in read_sources(path)]
    records = read_records(path, _keys(source_column, (*_SOURCE_KEYS, _ALL_TEXTS_KEY)))
    return rows_from(str(path), records, source_column, references_column, needs_references)


def _is_plain_lines(path: Path) -> bool:
    """Whether a file is neither named as a table nor has a header with a column of references."""
    if format_of(path) in TABLE_FORMATS:
        return False
    return not any(_family(columns, _REFERENCE_KEYS) for columns in possible_headers(read_lines(path)))


def rows_from(
    name: str,
    records: Iterable[Record],
    source_column: str | None,
    references_column: str | None,
    needs_references: bool = True,
) -> list[Row]:
    """Each record's source and references. Pairs whose `is_duplicate` is 0 are left out, and counted on stderr."""
    source_keys, reference_keys = _keys(source_column, _SOURCE_KEYS), _keys(references_column, _REFERENCE_KEYS)
    rows, left_out = [], 0
    unlabelled, labelled = None, False
    for record in records:
        if not _is_duplicate(record):
            left_out += 1
            continue
        if _ALL_TEXTS_KEY in record.cells and not _family(tuple(record.cells), source_keys):
            source, *references = _texts(record, (_ALL_TEXTS_KEY,), "texts") or [""]
        elif needs_references or references_column or _family(tuple(record.cells), reference_keys):
            source, references = _source(record, source_keys), _texts(record, reference_keys, "references")
        else:
            rows.append(Row(_source(record, source_keys), []))
            unlabelled = unlabelled or record
            continue
        labelled = True
        if not source or not any(references):
            raise InputError(f"{record.place}: the {'reference' if source else 'source'} is empty")
        rows.append(Row(source, [text for text in references if text]))
    if unlabelled and labelled:
        raise _missing(unlabelled, reference_keys, "references")
    if unlabelled and len(unlabelled.cells) > 1:
        print(f"{name}: no column of references among {', '.join(unlabelled.cells)}; using none", file=sys.stderr)
    if left_out:
        print(f"{name}: left out {left_out} pairs whose is_duplicate is 0, and kept {len(rows)}", file=sys.stderr)
    return _not_empty(name, rows)


def read_sources(path: str | Path, source_column: str | None = None) -> list[str]:
    """The texts of a table's source column, or the lines of a plain text file that are not blank."""
    path, keys = Path(path), _keys(source_column, _SOURCE_KEYS)
    if format_of(path) in TABLE_FORMATS or source_column:
        return _not_empty(str(path), [_source(record, keys) for record in read_records(path, keys)])
    return _not_empty(str(path), [line.strip() for line in read_lines(path) if line.strip()])


def read_predictions(path: str | Path, rows: Sequence[Row]) -> list[list[str]]:
    """A group for each row, in order. Where the file repeats the sources, they must be the rows' own."""
    path = Path(path)
    if format_of(path) in TABLE_FORMATS:
        records = list(read_records(path, [key + ending for key in _OUTPUT_KEYS for ending in ("", "s", "1")]))
    else:
        lines = [line.strip() for line in read_lines(path)]
        # A blank line is an empty output only where the count says so.
        records = [Record(str(path), {"output": line}) for line in lines if line or len(lines) == len(rows)]
    if len(records) != len(rows):
        raise InputError(f"{path} has {len(records)} predictions for {len(rows)} rows of data")
    for record, row in zip(records, rows, strict=True):
        if "source" in record.cells and words(source := _source(record, ("source",))) != words(row.source):
            raise InputError(f"{record.place}: the source is {source!r:.60}, but the data has {row.source!r:.60} there")
    return [_texts(record, _OUTPUT_KEYS, "outputs") for record in records]


def _keys(named: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    return (column_key(named),) if named else usual


def _not_empty(name: str, items: list[Any]) -> list[Any]:
    if not items:
        raise InputError(f"{name} has no rows")
    return items


@lru_cache(maxsize=64)
def _family(columns: tuple[str, ...], keys: tuple[str, ...]) -> list[str]:
    """The columns of the first key that has any: itself, its plural, or itself with a number."""
    for key in keys:
        if found := [column for column in columns if key == column or column.rstrip("0123456789") in (key, key + "s")]:
            return found
    return []


def _missing(record: Record, keys: tuple[str, ...], what: str) -> InputError:
    wanted, found = ", ".join(keys), ", ".join(record.cells)
    return InputError(f"{record.place}: no column of {what}; looked for {wanted}, and found {found}; {COLUMN_ADVICE}")


def _source(record: Record, keys: tuple[str, ...]) -> str:
    key = next((key for key in keys if key in record.cells), None)
    if key is None:
        raise _missing(record, keys, "sources")
    if not (text := _text(record, key, record.cells[key])):
        raise InputError(f"{record.place}: the source is empty")
    return text


def _texts(record: Record, keys: tuple[str, ...], what: str) -> list[str]:
    columns = _family(tuple(record.cells), keys)
    if not columns:
        raise _missing(record, keys, what)
    return [_text(record, column, value) for column in columns for value in _listed(record.cells[column])]


def _listed(cell: Any) -> list[Any]:
    """A cell's values. Spreadsheets hold a list as its JSON or its Python spelling."""
    if isinstance(cell, str) and cell.lstrip().startswith(('["', "['", "[]")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return _listed(parse(cell.strip()))
    return cell if isinstance(cell, list) else [] if cell in (None, "") else [cell]


def _text(record: Record, column: str, value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise InputError(f"{record.place}: {column} must be text, got {value!r:.60}")
    return (value or "").strip()


def _is_duplicate(record: Record) -> bool:
    label = str(record.cells.get("isduplicate", 1)).strip().lower().replace(",", ".")
    if label not in _DUPLICATE_LABELS:
        raise InputError(f"{record.place}: is_duplicate must be 0 or 1, got {record.cells['isduplicate']!r:.60}")
    return _DUPLICATE_LABELS[label]
