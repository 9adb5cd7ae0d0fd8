"""CSV and its kin, as spreadsheets save them and people type them."""

import csv
import sys
from collections import deque
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ..errors import InputError, some_of
from .records import COLUMN_ADVICE, Record, column_key

MOST_LINES_ABOVE_HEADER = 30
_DELIMITERS = "\t,;|"
_LONGEST_CELL = 2**24  # the csv module's own limit would end a whole run at one long document


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def possible_headers(lines: list[str]) -> Iterator[tuple[str, ...]]:
    """The column keys of each line that could head delimited text of several columns, under each delimiter."""
    for line in lines[:MOST_LINES_ABOVE_HEADER]:
        for delimiter in (delimiter for delimiter in _DELIMITERS if delimiter in line):
            yield tuple(column_key(cell).strip('"') for cell in line.split(delimiter))


def delimited_records(name: str, lines: Iterator[str], wanted: Collection[str], usual: str) -> Iterator[Record]:
    """The rows under the first line that has a column among `wanted`. `usual` is the delimiter to try first."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    top = list(islice(lines, MOST_LINES_ABOVE_HEADER))
    number, delimiter, names = _header(name, top, wanted, usual)
    keys, ahead = [*map(column_key, names)], deque(top[number:])
    if above := [line.strip() for line in top[: number - 1] if any(map(str.isalnum, line))]:
        _tell_once(f"{name}: took line {number} for the header, and passed over {above!r:.100} above it")
    if names.count("") > 1:
        names = [own or f"column {at}" for at, own in enumerate(names, 1)]
    while next(_looking_ahead(ahead, lines), None) is not None:
        first, place = number + 1, f"{name}, line {number + 1}"
        cells, used = _cells(place, ahead, lines, delimiter, len(keys))
        written = [ahead.popleft() for _ in range(used)]
        number += used
        # Two stray quotes make valid CSV, so this can only be doubted.
        if used > 1 and all(line.count(delimiter) >= len(keys) - 1 > 0 for line in written if line.strip()):
            _tell_once(f"{place}: quotes join it and line {number} into one row; if they are two, remove the quotes")
        # Under a nameless last column, a cell is the tail of a text that an unquoted delimiter has split.
        if any(cell.strip() for cell in cells[len(keys) :]):
            raise InputError(f"{place}: more cells than the header has; put a text that holds {delimiter!r} in quotes")
        is_header_again = all(column_key(cell) == key for cell, key in zip(cells, keys, strict=False))
        is_lone_empty_cell = len(keys) == 1 and written[0].strip() == '""'  # how writers tell it from a blank line
        if is_lone_empty_cell or any(map(str.strip, cells)) and not (is_header_again and len(cells) >= len(keys) > 1):
            yield Record.of(dict.fromkeys(names, "") | dict(zip(names, cells, strict=False)), place, first, delimiter)


@lru_cache(maxsize=256)  # a bulk run reads its input more than once
def _tell_once(note: str) -> None:
    print(note, file=sys.stderr)


def _header(name: str, top: list[str], wanted: Collection[str], usual: str) -> _Header:
    candidates = []
    for number, line in enumerate(top, 1):
        for delimiter in sorted(_DELIMITERS, key=lambda mark: mark != usual):
            cells = next(csv.reader([line[:_LONGEST_CELL]], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip() for cell in cells]
            while names and not names[-1]:
                names.pop()
            if any(column_key(own) in wanted for own in names):
                candidates.append(_Header(number, delimiter, names))
    if not candidates:
        first = next((line.strip() for line in top if line.strip()), None)
        if first is None:
            raise InputError(f"{name} is empty")
        usual_names = some_of(list(wanted), 9)
        raise InputError(f"{name} has no column named {usual_names}: its first line is {first!r:.100}; {COLUMN_ADVICE}")
    # A title that happens to be a column's name is one cell; the header below it has more.
    header = next((found for found in candidates if len(found.names) > 1), candidates[0])
    keys = [column_key(own) for own in header.names if own]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"{name}, line {header.line}: two columns are named {repeated[0]!r}; number them")
    # Where cells are split by semicolons, a spreadsheet saves a lone column with its commas unquoted.
    below = [line for line in top[header.line :] if line.strip()]
    if header.delimiter not in top[header.line - 1] and not all(header.delimiter in line for line in below):
        return header._replace(delimiter="\t")
    return header


def _looking_ahead(ahead: deque[str], lines: Iterator[str]) -> Iterator[str]:
    """The lines to come. Each stays in `ahead`, since a quote may turn out not to have joined it to the last."""
    yield from ahead
    for line in lines:
        ahead.append(line)
        yield line


def _cells(place: str, ahead: deque[str], lines: Iterator[str], delimiter: str, width: int) -> tuple[list[str], int]:
    """The cells of the next row, and how many lines it takes."""
    reader = csv.reader(_looking_ahead(ahead, lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    # Much tab-separated text is not quoted at all, so a quote that makes no sense as one is part of the text.
    unquoted = ahead[0].rstrip("\n").split("\t")
    try:
        cells = next(reader)
    except csv.Error as error:
        if delimiter != "\t":
            raise InputError(f"{place}: a stray or unclosed quote ({error})") from None
        return unquoted, 1
    joins_rows = reader.line_num > 1 and any("\t" in cell for cell in cells)
    if delimiter == "\t" and (joins_rows or len(cells) != width == len(unquoted)):
        return unquoted, 1
    return cells, reader.line_num
