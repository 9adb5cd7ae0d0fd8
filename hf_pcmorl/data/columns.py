"""Finding a record's columns by their usual names, and reading the texts in them."""

import ast
import json
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ..errors import InputError
from .records import COLUMN_ADVICE, Record, column_key

SOURCE_KEYS = (
    *("source", "question1", "sentence1", "text1", "anchor", "input", "text", "sentence", "question"),
    *("inputtext", "sourcetext", "original", "src", "utterance", "query"),
)
REFERENCE_KEYS = (
    *("reference", "paraphrase", "question2", "sentence2", "text2", "positive", "target", "output"),
    *("targettext", "outputtext", "tgt"),
)
PICTURE_KEYS = ("image", "features", "filename", "imagepath", "imagename")
CAPTION_KEYS = ("reference", "caption", "text", "sentence", "target", "output")


def keys_for(named: str | None, usual: tuple[str, ...]) -> tuple[str, ...]:
    return (column_key(named),) if named else usual


def id_of(record: Record) -> str | None:
    """The record's id, if it has one."""
    value = next((record.cells[key] for key in ("imageid", "id") if record.cells.get(key) not in (None, "")), None)
    return None if value is None else id_text(value)


def id_text(value: Any) -> str:
    """A spreadsheet's 7.0 is 7."""
    return str(value).strip().removesuffix(".0")


@lru_cache(maxsize=64)
def family(columns: tuple[str, ...], keys: tuple[str, ...]) -> list[str]:
    """The columns of the first key that has any: itself, its plural, or itself with a number."""
    for key in keys:
        if found := [column for column in columns if key == column or column.rstrip("0123456789") in (key, key + "s")]:
            return found
    return []


def missing(record: Record, keys: tuple[str, ...], what: str) -> InputError:
    wanted, found = ", ".join(keys), ", ".join(record.columns)
    return InputError(f"{record.place}: no column of {what}; looked for {wanted}, and found {found}; {COLUMN_ADVICE}")


def source_key(record: Record, keys: tuple[str, ...]) -> str:
    key = next((key for key in keys if key in record.cells), None)
    if key is None:
        raise missing(record, keys, "sources")
    return key


def source_of(record: Record, keys: tuple[str, ...]) -> str:
    key = source_key(record, keys)
    if not (text := _text(record, key, record.cells[key])):
        raise InputError(f"{record.place}: the source is empty")
    return text


def texts_of(record: Record, keys: tuple[str, ...], what: str) -> list[str]:
    columns = family(tuple(record.cells), keys)
    if not columns:
        raise missing(record, keys, what)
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
