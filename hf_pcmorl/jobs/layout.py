"""The columns that a job adds to its input's, and the rows that it writes."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from ..data.records import Record, column_key
from .answering import Answer

_PREFIX = "generated_"


class Layout:
    """A group is a list, or numbered columns where a cell cannot hold one; or under `explode`, a row for each text."""

    def __init__(self, columns: Sequence[str], group_size: int, explode: bool, has_lists: bool) -> None:
        self._explode, self._has_lists = explode, has_lists
        taken = set(map(column_key, columns))
        self._numbers_sources = explode and not taken & {"id", "imageid"}
        if explode:
            texts = {"output": pa.string()}
        elif has_lists:
            texts = {"outputs": pa.list_(pa.string())}
        else:
            texts = {f"output{number}": pa.string() for number in range(1, group_size + 1)}
        self.added: dict[str, pa.DataType] = {}
        self.renamed: list[str] = []
        for family in ({"source_id": pa.int64()} if self._numbers_sources else {}, texts, {"status": pa.string()}):
            prefix = ""
            while any(column_key(prefix + name) in taken for name in family):  # the input's columns are never replaced
                prefix += _PREFIX
            self.added |= {prefix + name: kind for name, kind in family.items()}
            self.renamed += [prefix + name for name in family if prefix]
        self._width = len(texts)

    def rows(self, number: int, record: Record, answer: Answer) -> Iterator[dict[str, Any]]:
        """What is written for the input's row `number`. One with no outputs is written too."""
        groups: list[list[Any]]
        if self._explode:
            groups = [[text] for text in answer.outputs] or [[None]]
        elif self._has_lists:
            groups = [[answer.outputs]]
        else:
            groups = [[*answer.outputs, *[None] * (self._width - len(answer.outputs))]]
        for cells in groups:
            added = [*[number] * self._numbers_sources, *cells, answer.status]
            yield record.columns | dict(zip(self.added, added, strict=True))
