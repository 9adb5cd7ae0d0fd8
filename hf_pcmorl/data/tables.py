"""Files as records, one at a time, each with the place to name when it is at fault."""

# These readers stand in for the loaders of `datasets`, which cannot name a line, and which change or refuse rows:
# CSV makes NA a null and 007 a number, and joins rows at a stray quote; JSON makes dates of texts and numbers of
# ids; Parquet refuses a file with a UUID or a map column.

import gzip
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import yaml

from ..errors import InputError
from .delimited import MOST_LINES_ABOVE_HEADER, delimited_records
from .json_records import json_records
from .records import Record, numbered_records

JSON_FORMATS = ("json", "jsonl", "ndjson")
TABLE_FORMATS = (*JSON_FORMATS, "csv", "tsv", "parquet")
_WORKBOOK_FORMATS = ("xlsx", "xls", "ods", "numbers")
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


class _SettingsLoader(yaml.SafeLoader):
    """YAML 1.2's reading of two things on which PyYAML is silent: a repeated field, and a number such as 1e-4."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [name.value for name, _ in node.value]
        for at, (name, _) in enumerate(node.value):
            if name.value in names[:at]:
                raise yaml.YAMLError(f"line {name.start_mark.line + 1} sets {name.value} again")
        return super().construct_mapping(node, deep)


_SettingsLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), None)


def read_settings(path: Path) -> dict[str, Any]:
    """The fields of a YAML file."""
    if not path.is_file():
        raise InputError(f"no such config file: {path}")
    try:
        settings = yaml.load(path.read_bytes(), _SettingsLoader) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold one `field: value` a line")
    return settings


@contextmanager
def _opened(path: Path, mode: str, **decoding: Any) -> Iterator[IO[Any]]:
    if not path.exists() or path.is_dir():
        raise InputError(f"no such file: {path}")
    if format_of(path) in _WORKBOOK_FORMATS:
        raise InputError(f"{path} is a workbook: save its sheet as CSV UTF-8")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, mode, **decoding) as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}") from None


def byte_order_mark(path: Path) -> bytes:
    """The one that the file's text starts with, if any."""
    with _opened(path, "rb") as file:
        return BOM_UTF8 if file.read(len(BOM_UTF8)) == BOM_UTF8 else b""


def _lines(path: Path, longest: int = -1) -> Iterator[str]:
    """Each line, in pieces if it is longer than `longest`. A form feed or U+2028 does not end one."""
    number = 1
    # A strict decoder fails a block ahead of the reader, and so cannot name the line.
    with _opened(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
        for line in iter(partial(file.readline, longest), ""):
            if not line.isascii() and _UNDECODED.search(line):
                raise InputError(f"{path}, line {number}: this is not UTF-8; save the file as UTF-8 text")
            if "\0" in line:
                raise InputError(f"{path}, line {number}: NUL bytes, as in UTF-16; save the file as UTF-8 text")
            number += line.endswith("\n")
            yield line


def _parquet_records(path: Path) -> Iterator[Record]:
    from pyarrow import ArrowException, parquet

    with _opened(path, "rb") as file:
        try:
            table = parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
            batches = table.iter_batches(_PARQUET_BATCH, use_threads=False)
            yield from numbered_records(str(path), (row for batch in batches for row in batch.to_pylist()))
        except (ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path} is not a Parquet file, or is damaged: {error}") from None
