"""Files and Hub data sets as records, one at a time, each with the place to name when it is at fault."""

import gzip
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import yaml

from ..errors import InputError
from .delimited import MOST_LINES_ABOVE_HEADER, delimited_records
from .json_records import json_records
from .records import Record

JSON_FORMATS = ("json", "jsonl", "ndjson")
TABLE_FORMATS = (*JSON_FORMATS, "csv", "tsv", "parquet")
_JSON_PIECE = 2**16  # characters: an array is often one line
_PARQUET_BATCH = 256
_UNDECODED = re.compile("[\udc80-\udcff]")


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix[1:]


def read_records(
    path: Path, header_keys: Collection[str], is_plain: Callable[[list[str]], bool] | None = None
) -> Iterator[Record]:
    """A file's records, read once and lazily: a fault is raised when its line is reached.

    In delimited text, the header is the first line with a column among `header_keys`. A file that is not named as a
    table, and whose first lines satisfy `is_plain`, has one column, `source`, and a record for each line with text.
    """
    if format_of(path) == "parquet":
        yield from _parquet_records(path)
    elif format_of(path) in JSON_FORMATS:
        yield from json_records(str(path), _lines(path, _JSON_PIECE))
    else:
        lines = _lines(path)
        top = list(islice(lines, MOST_LINES_ABOVE_HEADER))
        if format_of(path) not in TABLE_FORMATS and is_plain and is_plain(top):
            for number, line in enumerate(chain(top, lines), 1):
                if line.strip():
                    yield Record.of({"source": line.strip()}, f"{path}, line {number}", number)
        else:
            usual = "," if format_of(path) == "csv" else "\t"
            yield from delimited_records(str(path), chain(top, lines), header_keys, usual)


def read_lines(path: Path) -> list[str]:
    return list(_lines(path))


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


@contextmanager
def _opened(path: Path, mode: str, **decoding: Any) -> Iterator[IO[Any]]:
    if not path.exists() or path.is_dir():
        raise InputError(f"no such file: {path}")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, mode, **decoding) as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None


def _lines(path: Path, longest: int = -1) -> Iterator[str]:
    """Each line, in pieces if it is longer than `longest`. A form feed or U+2028 does not end one."""
    number = 1
    # A strict decoder fails a block ahead of the reader, and so cannot name the line.
    with _opened(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
        for line in iter(partial(file.readline, longest), ""):
            if not line.isascii() and _UNDECODED.search(line):
                raise InputError(f"{path}, line {number}: this is not UTF-8; save the file as UTF-8 text")
            if "\0" in line:
                raise InputError(f"{path} holds NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text")
            number += line.endswith("\n")
            yield line


def _numbered(name: str, rows: Iterable[dict[str, Any]]) -> Iterator[Record]:
    return (Record.of(row, f"{name}, row {number}", number) for number, row in enumerate(rows, 1))


def _parquet_records(path: Path) -> Iterator[Record]:
    from pyarrow import ArrowException, parquet

    with _opened(path, "rb") as file:
        try:
            table = parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
            batches = table.iter_batches(_PARQUET_BATCH, use_threads=False)
            yield from _numbered(str(path), (row for batch in batches for row in batch.to_pylist()))
        except ArrowException as error:
            raise InputError(f"{path} is not a Parquet file: {error}") from None
