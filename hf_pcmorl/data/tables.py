"""Files and Hub data sets as records, each with the place to name when it is at fault."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..errors import InputError

JSON_FORMATS = ("json", "jsonl", "ndjson")
TABLE_FORMATS = (*JSON_FORMATS, "csv", "tsv", "parquet")
COLUMN_ADVICE = "rename a column, or name the data's own with --source-column and --references-column"
_DELIMITERS = "\t,;|"
MOST_LINES_ABOVE_HEADER = 30
_NOT_SPACE = re.compile(r"\S")


class Record(NamedTuple):
    place: str
    cells: dict[str, Any]  # by `column_key`


@lru_cache(maxsize=256)  # every record repeats the same few names
def column_key(name: str) -> str:
    """A column's name without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix[1:]


def read_records(path: Path, header_keys: Collection[str]) -> Iterator[Record]:
    """A file's records. In delimited text, the header is the first line with a column among `header_keys`."""
    if format_of(path) == "parquet":
        return _parquet_records(path)
    if format_of(path) in JSON_FORMATS:
        return _json_records(path)
    return _delimited_records(path, header_keys)


def read_lines(path: Path) -> list[str]:
    # Unlike str.splitlines, this does not break a text at a form feed or U+2028.
    return io.StringIO(_read_text(path)).readlines()


def read_settings(path: Path) -> dict[str, Any]:
    """The fields of a YAML file."""
    if not path.is_file():
        raise InputError(f"no such config file: {path}")
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold one `field: value` a line")
    return settings


def possible_headers(lines: list[str]) -> Iterator[tuple[str, ...]]:
    """The column keys of each line that could head delimited text of several columns, under each delimiter."""
    for line in lines[:MOST_LINES_ABOVE_HEADER]:
        for delimiter in (delimiter for delimiter in _DELIMITERS if delimiter in line):
            yield tuple(column_key(cell).strip('"') for cell in line.split(delimiter))


def dataset_records(name: str, config_name: str | None) -> dict[str, Iterator[Record]]:
    """The records of each split of a data set on the Hub or in a folder."""
    from datasets import Image, load_dataset

    try:
        splits = load_dataset(name, config_name)
    except Exception as error:  # datasets raises its own errors, its HTTP library's and ValueError
        raise InputError(f"cannot load the data set {name}: {error}") from error
    for split, rows in splits.items():
        for column in (column for column, kind in rows.features.items() if isinstance(kind, Image)):
            splits[split] = splits[split].cast_column(column, Image(decode=False))  # files and bytes, not pixels
    return {split: _numbered(f"{name} ({split})", rows) for split, rows in splits.items()}


def _require_file(path: Path) -> None:
    if not path.exists() or path.is_dir():
        raise InputError(f"no such file: {path}")


def _read_text(path: Path) -> str:
    _require_file(path)
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8; save the file as UTF-8 text") from None
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text")
    return text


def _record(place: str, value: Any) -> Record:
    if not isinstance(value, dict):
        raise InputError(f"{place}: expected an object with named fields, got {value!r:.60}")
    return Record(place, {column_key(name): cell for name, cell in value.items()})


def _numbered(name: str, rows: Any) -> Iterator[Record]:
    return (_record(f"{name}, row {number}", row) for number, row in enumerate(rows, 1))


def _parquet_records(path: Path) -> Iterator[Record]:
    from pyarrow import ArrowException, parquet

    _require_file(path)
    try:
        return _numbered(str(path), parquet.read_table(path).to_pylist())
    except ArrowException as error:
        raise InputError(f"{path} is not a Parquet file: {error}") from None


def _json_records(path: Path) -> Iterator[Record]:
    """Objects one after another, however they are laid out in lines, or in an array."""
    text, decoder = _read_text(path), json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg})") from None
        yield from _numbered(str(path), value) if isinstance(value, list) else [_record(f"{path}, line {line}", value)]


def _delimited_records(path: Path, header_keys: Collection[str]) -> Iterator[Record]:
    lines = read_lines(path)
    at, delimiter, keys = _header(path, lines, header_keys)
    while at < len(lines):
        place = f"{path}, line {at + 1}"
        cells, used = _cells(place, lines, at, delimiter)
        at += used
        # Under a nameless last column, a cell is the tail of a text that an unquoted delimiter has split.
        if any(cell.strip() for cell in cells[len(keys) :]):
            raise InputError(f"{place}: more cells than the header has; put a text that holds {delimiter!r} in quotes")
        is_header_again = all(column_key(cell) == key for cell, key in zip(cells, keys, strict=False))
        if any(map(str.strip, cells)) and not (is_header_again and len(cells) >= len(keys) > 1):
            yield Record(place, dict.fromkeys(keys) | dict(zip(keys, cells, strict=False)))


def _header(path: Path, lines: list[str], wanted: Collection[str]) -> tuple[int, str, list[str]]:
    """The index of the line after the header, the delimiter and the column keys."""
    candidates = []
    for at, line in enumerate(lines[:MOST_LINES_ABOVE_HEADER]):
        for delimiter in sorted(_DELIMITERS, key=lambda mark: mark != ("," if format_of(path) == "csv" else "\t")):
            names = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
            keys = [column_key(name) for name in names]
            while keys and not keys[-1]:
                keys.pop()
            if any(key in wanted for key in keys):
                candidates.append((at + 1, delimiter, keys))
    if not candidates:
        first = next((line.strip() for line in lines if line.strip()), None)
        if first is None:
            raise InputError(f"{path} is empty")
        raise InputError(
            f"{path} has no column named {' or '.join(wanted)}: its first line is {first[:100]!r}; {COLUMN_ADVICE}"
        )
    # A title that happens to be a column's name is one cell; the header below it has more.
    after, delimiter, keys = next((found for found in candidates if len(found[2]) > 1), candidates[0])
    if repeated := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{path}, line {after}: two columns are named {repeated[0]!r}; number them")
    return after, delimiter, keys


def _cells(place: str, lines: list[str], at: int, delimiter: str) -> tuple[list[str], int]:
    """The cells of the row that starts at `lines[at]`, and how many lines it takes."""
    following = (lines[index] for index in range(at, len(lines)))
    reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
        if delimiter != "\t" or reader.line_num == 1 or not any("\t" in cell for cell in cells):
            return cells, reader.line_num
    except csv.Error as error:
        if delimiter != "\t":
            raise InputError(f"{place}: a stray or unclosed quote ({error})") from None
    # Much tab-separated text is not quoted at all, so a quote that makes no sense as one is part of the text.
    return lines[at].rstrip("\n").split("\t"), 1
