"""Rows as bytes that can be appended to a file: JSON Lines, CSV and TSV."""

import csv
import io
import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from datetime import date, time
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError

Rows = Sequence[dict[str, Any]]

DELIMITERS = {"csv": ",", "tsv": "\t"}
_FORMATS = ("jsonl", "ndjson", *DELIMITERS, "parquet")
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@－＋＝＠]")
_NUMBER = re.compile(r"[-+](?:\d+(?:[.,]\d+)*\.?|[.,]\d+)(?:[eE][-+]?\d+)?%?")


class Encoding(NamedTuple):
    header: bytes
    encode: Callable[[Rows], bytes]
    convert: Callable[[Path, Path], None] | None = None  # makes the output, if the appended bytes are not it


def output_format(path: Path) -> str:
    if (name := path.suffix.lower()[1:]) not in _FORMATS:
        raise InputError(f"--output must end in {', '.join('.' + known for known in _FORMATS)}, got {path}")
    return name


def json_lines() -> Encoding:
    return Encoding(b"", lambda rows: _utf8("".join(_json(row) + "\n" for row in rows)))


def delimited(columns: Sequence[str], delimiter: str, mark: bytes) -> Encoding:
    def lines(rows: Iterable[Iterable[Any]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows(map(_inert, row) for row in rows)
        return _utf8(text.getvalue())

    return Encoding(mark + lines([columns]), lambda rows: lines(map(row.get, columns) for row in rows))


def _inert(cell: Any) -> Any:
    """A cell that no spreadsheet will run. An apostrophe marks text; a signed number needs none."""
    if cell is None or isinstance(cell, int | float):
        return cell
    text = _json(cell) if isinstance(cell, list | dict) else _as_text(cell)
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=_as_text)
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)  # some readers end a line here


def _as_text(value: Any) -> str:
    """For Parquet's types that JSON lacks."""
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # half of a surrogate pair gets JSON's own escape
