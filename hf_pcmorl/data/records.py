"""One row of any table, and how its columns' names are matched."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ..errors import InputError

COLUMN_ADVICE = "rename a column, or name the data's own with --source-column and --references-column"


class Record(NamedTuple):
    place: str  # for messages: "pairs.csv, line 7"
    number: int  # its first line, from 1; in Parquet or a data set, its row
    columns: dict[str, Any]  # under the file's own names, in its order
    cells: dict[str, Any]  # the same values, by `column_key`
    delimiter: str | None = None  # of delimited text

    @classmethod
    def of(cls, columns: Any, place: str, number: int = 0, delimiter: str | None = None) -> "Record":
        if not isinstance(columns, dict):
            raise InputError(f"{place}: expected an object with named fields, got {columns!r:.60}")
        return cls(place, number, columns, {column_key(name): cell for name, cell in columns.items()}, delimiter)


def numbered_records(name: str, rows: Iterable[dict[str, Any]]) -> Iterator[Record]:
    return (Record.of(row, f"{name}, row {number}", number) for number, row in enumerate(rows, 1))


@lru_cache(maxsize=256)  # every record repeats the same few names
def column_key(name: str) -> str:
    """A column's name without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()
