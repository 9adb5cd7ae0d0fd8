"""A job's rows, each with the text, picture or recipe that it gives the model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..data.caption_sets import published_set
from ..data.columns import PICTURE_KEYS, SOURCE_KEYS, keys_for, missing, texts_of
from ..data.picture_rows import Places, picture_column, picture_rows
from ..data.readers import Reading, data_set_at, input_records, read_inputs
from ..data.recipes import is_recipe, recipe_source
from ..data.records import Record, column_key
from ..errors import EmptyInputError, InputError

Item = TypeVar("Item")


class Input(NamedTuple):
    record: Record
    source: Any  # or the InputError that says why the row has none


class InputFile:
    """Can be iterated again and again. A table is read anew each time, so that it is never held."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self._reading = path, reading
        self._listed: list[Input] | None = None
        self.source_key = "source"
        data_set = data_set_at(path)
        self._places = Places(Path(data_set.name, "data") if data_set else path, reading.image_dir)
        is_table = data_set or not (path.is_dir() or reading.split or published_set(path, self._places))
        if reading.features or not is_table:
            self._listed = _listed(path, reading)
        elif reading.task == "caption":
            self._source = self._picture_finder()
        elif reading.task == "recipe" and not reading.source_column and any(map(is_recipe, self._records())):
            self.source_key, self._source = "title", recipe_source
        else:
            keys = keys_for(reading.source_column, SOURCE_KEYS)
            self.source_key = self._find(lambda record: next((key for key in keys if key in record.cells), None), keys)
            self._source = self._cell

    def __iter__(self) -> Iterator[Input]:
        return map(self._input, self._records()) if self._listed is None else iter(self._listed)

    def _records(self) -> Iterator[Record]:
        return input_records(self.path, self._reading.source_column, self._reading)

    def _input(self, record: Record) -> Input:
        try:
            return Input(record, self._source(record))
        except InputError as fault:
            return Input(record, fault)

    def _find(self, column_of: Callable[[Record], str | None], keys: tuple[str, ...]) -> str:
        """The column of inputs, which the first rows of a JSON file may lack."""
        if key := next(filter(None, map(column_of, self._records())), None):
            return key
        first = next(self._records(), None)
        what = "pictures" if self._reading.task == "caption" else "sources"
        raise InputError(f"{self.path} has no rows") if first is None else missing(first, keys, what)

    def _cell(self, record: Record) -> Any:
        cell = record.cells.get(self.source_key)
        cell = cell.strip() if isinstance(cell, str) else cell
        if cell is None or cell == "":
            raise EmptyInputError(f"{record.place}: the input is empty")
        return cell

    def _picture_finder(self) -> Callable[[Record], Any]:
        named = self._reading.source_column
        self.source_key = self._find(
            partial(picture_column, named=named, is_wanted=True), keys_for(named, PICTURE_KEYS)
        )
        cells = (record.cells.get(self.source_key) for record in self._records())
        names = (cell.strip() for cell in cells if isinstance(cell, str) and cell.strip())
        places = self._places._replace(image_dir=self._places.folder(names))

        def picture(record: Record) -> Any:
            alone = Record.of({"image": self._cell(record)}, record.place)  # its captions are not ours to judge
            return picture_rows([alone], "image", None, places).rows[0].source

        return picture


def _listed(path: Path, reading: Reading) -> list[Input]:
    """A folder or a published caption set is no table, so its rows are made: one for each picture."""
    data = read_inputs(path, reading)
    has_references = any(row.references for row in data.rows)
    inputs = []
    for number, (own, row) in enumerate(zip(data.ids, data.rows, strict=True), 1):
        columns = {"id": own, "source": str(row.source)} | ({"references": row.references} if has_references else {})
        inputs.append(Input(Record.of(columns, f"{path}, id {own}", number), row.source))
    return inputs


def kept_phrases(record: Record, columns: Sequence[str]) -> list[str]:
    """What a row's cells ask to keep. A cell holds a text, a number, a list of those, or nothing."""
    phrases: list[str] = []
    for column in columns:
        cell = record.cells.get(column_key(column))
        spelt = [str(one) if type(one) in (int, float) else one for one in (cell if isinstance(cell, list) else [cell])]
        alone = Record.of({column: spelt if len(spelt) != 1 else spelt[0]}, record.place)
        phrases += filter(None, texts_of(alone, (column_key(column),), "phrases to keep"))
    return phrases


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    items = iter(items)
    return iter(lambda: list(islice(items, size)), [])
