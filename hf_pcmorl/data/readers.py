"""Rows and inputs, from whichever files and columns hold them. `docs/data.md` lists the forms."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, require_choice
from .caption_sets import published_set
from .columns import (
    CAPTION_KEYS,
    PICTURE_KEYS,
    REFERENCE_KEYS,
    SOURCE_KEYS,
    family,
    id_of,
    keys_for,
    missing,
    source_of,
    texts_of,
)
from .delimited import possible_headers
from .picture_rows import Places, as_paraphrases, folder_of_pictures, picture_column, picture_rows, with_features
from .recipes import DIRECTION_KEYS, is_recipe, recipe_rows
from .records import Record
from .rows import Data, Row
from .tables import read_records

WHOLE = "all"  # the one split of a file that has none
_ALL_TEXTS_KEY = "set"  # a list whose first text is the source
_HEADER_KEYS = (*SOURCE_KEYS, _ALL_TEXTS_KEY, *PICTURE_KEYS, "ingredients")
_DUPLICATE_LABELS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}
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


def read_rows(path: str | Path, reading: Reading = Reading()) -> list[Row]:  # noqa: B008 (it is immutable)
    return read_data(path, reading).rows


def input_records(path: str | Path, source_column: str | None = None) -> Iterator[Record]:
    """Every row of a file of inputs with all its columns, in order, one at a time and in constant memory.

    `record.columns` has the file's own names and values: strings from delimited text, and exact typed values from
    JSON and Parquet. Plain text has the one column `source`. `record.number` is the line. A row whose text is empty
    is yielded, and no label filters; blank lines and rows with nothing in any cell of delimited text are not rows.
    The text is `record.cells[source_key(record, keys_for(source_column, SOURCE_KEYS))]`.
    A fault in the file raises `InputError` when its line is reached.
    """
    return read_records(Path(path), keys_for(source_column, _HEADER_KEYS), None if source_column else _is_plain)


def read_sources(path: str | Path, source_column: str | None = None) -> list[str]:
    """The texts of a table's source column, or the lines of a plain text file that are not blank."""
    sources = [source_of(record, keys_for(source_column, SOURCE_KEYS)) for record in input_records(path, source_column)]
    if not sources:
        raise InputError(f"{path} has no rows")
    return sources


def read_inputs(path: Path, reading: Reading) -> Data:
    """What to generate for. Of a table of texts, that is every source, whatever its other columns hold."""
    if reading.task != "paraphrase" or reading.split or path.is_dir() or published_set(path, Places(path, None)):
        return read_data(path, reading)
    sources = read_sources(path, reading.source_column)
    return Data([Row(source, []) for source in sources], [str(number + 1) for number in range(len(sources))])


def read_data(path: str | Path, reading: Reading, split: str = "test") -> Data:
    """All of a file, or its `split` if it has several."""
    return take_split(str(path), read_splits(Path(path), reading), reading, split)


def take_split(name: str, splits: Mapping[str, Data], reading: Reading, split: str) -> Data:
    """One of `splits`, as the task reads it."""
    require_choice("task", reading.task, ["auto", "caption", "paraphrase", "recipe"])
    if reading.split and WHOLE in splits:
        raise InputError(f"{name} has no splits, so none is named {reading.split}: leave out --split")
    split = reading.split or split
    if (data := splits.get(WHOLE) or splits.get(split)) is None:
        raise InputError(f"{name} has no {split} split, only {', '.join(splits)}")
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


def read_splits(path: Path, reading: Reading) -> dict[str, Data]:
    if path.is_dir():
        return _folder_splits(path, reading)
    places = Places(path, reading.image_dir)
    if published := published_set(path, places):
        return {name or WHOLE: data for name, data in published.items()}
    is_table = reading.needs_references or reading.source_column or reading.references_column
    records = read_records(path, keys_for(reading.source_column, _HEADER_KEYS), None if is_table else _is_plain)
    return {WHOLE: data_from(str(path), records, reading, places)}


def _folder_splits(folder: Path, reading: Reading) -> dict[str, Data]:
    """An image folder: pictures with a metadata file, or a folder of those for each split."""
    inside = {path.name.lower(): path for path in sorted(folder.iterdir())}
    if metadata := [path for name, path in inside.items() if name.startswith("metadata.")]:
        return read_splits(metadata[0], reading)
    parts = {split: inside[name] for split, names in _SPLIT_FOLDERS.items() for name in names if name in inside}
    if parts:
        return {split: read_splits(part, reading)[WHOLE] for split, part in parts.items()}
    return {WHOLE: folder_of_pictures(folder)}


def _is_plain(lines: list[str]) -> bool:
    """Whether no line is the header of a table of pairs or of captions."""
    return not any(
        family(columns, inputs) and family(columns, outputs)
        for columns in possible_headers(lines)
        for inputs, outputs in ((SOURCE_KEYS, REFERENCE_KEYS), (PICTURE_KEYS, CAPTION_KEYS))
    )


def data_from(name: str, records: Iterable[Record], reading: Reading, places: Places) -> Data:
    """The first record says whether these are pictures or texts."""
    records = iter(records)
    if (first := next(records, None)) is None:
        return Data([], [])
    if is_recipe(first) and not reading.source_column:
        keys = keys_for(reading.references_column, DIRECTION_KEYS)
        return recipe_rows(chain([first], records), keys, reading.needs_references)
    if column := picture_column(first, reading.source_column, reading.task == "caption"):
        return picture_rows(chain([first], records), column, reading.references_column, places)
    return _text_rows(name, chain([first], records), reading)


def _text_rows(name: str, records: Iterable[Record], reading: Reading) -> Data:
    """Each record's source and references. Pairs whose `is_duplicate` is 0 are left out, and counted on stderr."""
    source_keys = keys_for(reading.source_column, SOURCE_KEYS)
    reference_keys = keys_for(reading.references_column, REFERENCE_KEYS)
    rows: list[Row] = []
    ids: list[str] = []
    left_out, unlabelled, labelled = 0, None, False
    for record in records:
        if not _is_duplicate(record):
            left_out += 1
            continue
        ids.append(id_of(record) or str(len(ids) + 1))
        if _ALL_TEXTS_KEY in record.cells and not family(tuple(record.cells), source_keys):
            source, *references = texts_of(record, (_ALL_TEXTS_KEY,), "texts") or [""]
        elif reading.needs_references or reading.references_column or family(tuple(record.cells), reference_keys):
            source, references = source_of(record, source_keys), texts_of(record, reference_keys, "references")
        else:
            rows.append(Row(source_of(record, source_keys), []))
            unlabelled = unlabelled or record
            continue
        labelled = True
        if not source or not any(references):
            raise InputError(f"{record.place}: the {'reference' if source else 'source'} is empty")
        rows.append(Row(source, [text for text in references if text]))
    if unlabelled and labelled:
        raise missing(unlabelled, reference_keys, "references")
    if unlabelled and len(unlabelled.cells) > 1:
        print(f"{name}: no column of references among {', '.join(unlabelled.cells)}; using none", file=sys.stderr)
    if left_out:
        print(f"{name}: left out {left_out} pairs whose is_duplicate is 0, and kept {len(rows)}", file=sys.stderr)
    return Data(rows, ids)


def _is_duplicate(record: Record) -> bool:
    label = str(record.cells.get("isduplicate", 1)).strip().lower().replace(",", ".")
    if label not in _DUPLICATE_LABELS:
        raise InputError(f"{record.place}: is_duplicate must be 0 or 1, got {record.cells['isduplicate']!r:.60}")
    return _DUPLICATE_LABELS[label]
