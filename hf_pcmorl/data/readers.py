"""Rows and inputs, from whichever files and columns hold them. `docs/data.md` lists the forms."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..collecting import paused_collection
from ..errors import InputError, require_choice
from ..pictures.picture import PICTURE_SUFFIXES
from .caption_sets import published_set
from .columns import CAPTION_KEYS, PICTURE_KEYS, REFERENCE_KEYS, SOURCE_KEYS, family, keys_for, source_of
from .data_sets import DataSet, Split, is_saved
from .delimited import possible_headers
from .picture_rows import Places, as_paraphrases, folder_of_pictures, picture_column, picture_rows, with_features
from .recipes import DIRECTION_KEYS, is_recipe, recipe_rows
from .records import Record
from .rows import Data, Row
from .tables import TABLE_FORMATS, format_of, read_records
from .text_rows import ALL_TEXTS_KEY, text_rows, with_sets_unpacked, without_negatives

Part = TypeVar("Part")

WHOLE = "all"  # the one split of a file that has none
_HEADER_KEYS = (*SOURCE_KEYS, ALL_TEXTS_KEY, *PICTURE_KEYS, "ingredients")
_SPLIT_FOLDERS = {"train": ("train",), "validation": ("validation", "valid", "val", "dev"), "test": ("test",)}


class Reading(NamedTuple):
    """How to read. Without `needs_references`, plain lines or a table with no such column give rows with none."""

    source_column: str | None = None
    references_column: str | None = None
    needs_references: bool = True
    task: str = "auto"  # "paraphrase" makes each picture's first caption the source of its others
    image_dir: str | Path | None = None
    features: str | Path | None = None
    split: str | None = None  # asked for by name, so the data must have it
    label_column: str | None = None  # rows whose label is 0 are left out; without it, only is_duplicate does that
    dataset_config_name: str | None = None  # these three are for a data set; NAME:CONFIG@REVISION gives two of them
    revision: str | None = None
    token: str | bool | None = None  # by default, HF_TOKEN or the saved login


def read_rows(path: str | Path, reading: Reading = Reading()) -> list[Row]:  # noqa: B008 (it is immutable)
    return read_data(path, reading).rows


def input_records(
    path: str | Path,
    source_column: str | None = None,
    reading: Reading = Reading(),  # noqa: B008
) -> Iterator[Record]:
    """Every row of a file of inputs with all its columns, in order, one at a time and in constant memory.

    `record.columns` has the file's own names and values: strings from delimited text, and exact typed values from
    JSON and Parquet. Plain text has the one column `source`. `record.number` is the line. A row whose text is empty
    is yielded, and no label filters; blank lines and rows with nothing in any cell of delimited text are not rows.
    The text is `record.cells[source_key(record, keys_for(source_column, SOURCE_KEYS))]`.
    A fault in the file raises `InputError` when its line is reached. `path` may name a data set, whose split,
    revision and token come from `reading`.
    """
    reading = reading._replace(source_column=source_column, references_column=None, needs_references=False)
    if data_set := data_set_at(path):
        records = _chosen(str(path), _data_set_records(data_set, reading), reading, "test")()
    else:
        records = _file_records(Path(path), reading)
    return with_sets_unpacked(records, source_column)


def read_sources(path: str | Path, source_column: str | None = None, reading: Reading = Reading()) -> list[str]:  # noqa: B008
    """The texts of a table's source column, or the lines of a plain text file that are not blank."""
    keys = keys_for(source_column, SOURCE_KEYS)
    if not (sources := [source_of(record, keys) for record in input_records(path, source_column, reading)]):
        raise InputError(f"{path} has no rows")
    return sources


def read_inputs(path: Path, reading: Reading) -> Data:
    """What to generate for. Of a table of texts, that is every source, whatever its other columns hold."""
    is_table = data_set_at(path) or not (reading.split or path.is_dir() or published_set(path, Places(path, None)))
    if reading.task != "paraphrase" or not is_table:
        return read_data(path, reading)
    sources = read_sources(path, reading.source_column, reading)
    return Data([Row(source, []) for source in sources], [str(number + 1) for number in range(len(sources))])


def read_data(path: str | Path, reading: Reading, split: str = "test") -> Data:
    """All of a file, a folder or a data set, or its `split` if it has several."""
    return take_split(str(path), read_splits(Path(path), reading), reading, split)


def _chosen(name: str, splits: Mapping[str, Part], reading: Reading, split: str) -> Part:
    if reading.split and WHOLE in splits:
        raise InputError(f"{name} has no splits, so none is named {reading.split}: leave out --split")
    split = WHOLE if WHOLE in splits else reading.split or split
    if split not in splits:
        raise InputError(f"{name} has no {split} split, only {', '.join(splits)}")
    return splits[split]


def take_split(name: str, splits: Mapping[str, Data], reading: Reading, split: str) -> Data:
    """One of `splits`, as the task reads it."""
    require_choice("task", reading.task, ["auto", "caption", "paraphrase", "recipe"])
    data = _chosen(name, splits, reading, split)
    if not data.rows:
        raise InputError(f"{name} has no rows")
    if data.has_pictures and reading.task == "recipe":
        raise InputError(f"{name} holds pictures, not recipes")
    if not data.has_pictures:
        if reading.task == "caption" or reading.features or reading.image_dir:
            raise InputError(f"{name} holds texts, not pictures: it has no column {' or '.join(PICTURE_KEYS)}")
        return data
    if reading.needs_references and (bare := [row.source for row in data.rows if not row.references]):
        raise InputError(f"{name} has no caption for {bare[0]}")
    if reading.task == "paraphrase":
        return as_paraphrases(name, data)
    return with_features(data, Path(reading.features)) if reading.features else data


def read_splits(path: Path, reading: Reading) -> Mapping[str, Data]:
    if data_set := data_set_at(path):
        return data_set_splits(data_set, reading)
    if path.is_dir():
        return _folder_splits(path, reading)
    places = Places(path, reading.image_dir)
    if published := published_set(path, places):
        return {name or WHOLE: data for name, data in published.items()}
    return {WHOLE: _data_from(str(path), _file_records(path, reading), reading, places)}


def _file_records(path: Path, reading: Reading) -> Iterator[Record]:
    is_table = reading.needs_references or reading.source_column or reading.references_column
    return read_records(path, keys_for(reading.source_column, _HEADER_KEYS), None if is_table else _is_plain)


def data_set_at(path: str | Path) -> DataSet | None:
    """The data set that a path names, unless it names a file, a folder of pictures or nothing."""
    data_set = DataSet.spelt(Path(path).as_posix())
    if not (folder := Path(data_set.name)).is_dir():
        return data_set if data_set.could_be_on_hub else None
    inside = (path for part in (folder, *_split_folders(folder).values()) for path in part.iterdir())
    if any(_is_metadata(path) or path.suffix.lower() in PICTURE_SUFFIXES for path in inside):
        return None
    return data_set if is_saved(folder) or any(format_of(path) in TABLE_FORMATS for path in folder.rglob("*")) else None


def data_set_splits(data_set: DataSet, reading: Reading) -> Mapping[str, Data]:
    places, splits = Places(Path(data_set.name, "data"), reading.image_dir), _data_set_records(data_set, reading)
    return _ReadWhenUsed(splits, lambda records: _data_from(data_set.name, records, reading, places))


def _data_set_records(data_set: DataSet, reading: Reading) -> dict[str, Split]:
    config, revision = data_set.config or reading.dataset_config_name, data_set.revision or reading.revision
    splits = DataSet(data_set.name, config, revision, reading.token).splits(partial(_file_records, reading=reading))
    # "train" is also what datasets calls data that nobody has split.
    return {WHOLE: splits["train"]} if list(splits) == ["train"] and not reading.split else splits


class _ReadWhenUsed(Mapping[str, Data]):
    """A split that nobody asks for may be huge, or have its references withheld."""

    def __init__(self, splits: Mapping[str, Split], read: Callable[[Iterator[Record]], Data]) -> None:
        self._splits, self._read = splits, read

    def __getitem__(self, split: str) -> Data:
        return self._read(self._splits[split]())

    def __contains__(self, split: object) -> bool:
        return split in self._splits

    def __iter__(self) -> Iterator[str]:
        return iter(self._splits)

    def __len__(self) -> int:
        return len(self._splits)


def _folder_splits(folder: Path, reading: Reading) -> Mapping[str, Data]:
    """An image folder: pictures with a metadata file, or a folder of those for each split."""
    if metadata := [path for path in sorted(folder.iterdir()) if _is_metadata(path)]:
        return read_splits(metadata[0], reading)
    if parts := _split_folders(folder):
        return {split: read_splits(part, reading)[WHOLE] for split, part in parts.items()}
    return {WHOLE: folder_of_pictures(folder)}


def _is_metadata(path: Path) -> bool:
    return path.name.lower().startswith("metadata.")


def _split_folders(folder: Path) -> dict[str, Path]:
    inside = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_dir()}
    return {split: inside[name] for split, names in _SPLIT_FOLDERS.items() for name in names if name in inside}


def _is_plain(lines: list[str]) -> bool:
    """Whether no line is the header of a table of pairs or of captions."""
    return not any(
        family(columns, inputs) and family(columns, outputs)
        for columns in possible_headers(lines)
        for inputs, outputs in ((SOURCE_KEYS, REFERENCE_KEYS), (PICTURE_KEYS, CAPTION_KEYS))
    )


@paused_collection()  # or each search for garbage visits all the rows so far
def _data_from(name: str, records: Iterable[Record], reading: Reading, places: Places) -> Data:
    """The first record says whether these are recipes, pictures or texts."""
    records = iter(records)
    if (first := next(records, None)) is None:
        return Data([], [])
    records = without_negatives(name, chain([first], records), reading.label_column)
    if is_recipe(first) and not reading.source_column:
        return recipe_rows(records, keys_for(reading.references_column, DIRECTION_KEYS), reading.needs_references)
    if column := picture_column(first, reading.source_column, reading.task == "caption"):
        return picture_rows(records, column, reading.references_column, places)
    return text_rows(name, records, reading.source_column, reading.references_column, reading.needs_references)
