"""Rows whose sources are pictures: from a table or a folder, with region features, or recast as paraphrases."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..pictures.picture import PICTURE_SUFFIXES, Picture, names_picture
from ..pictures.regions import feature_files
from .columns import CAPTION_KEYS, PICTURE_KEYS, REFERENCE_KEYS, SOURCE_KEYS, family, id_of, keys_for, texts_of
from .records import Record
from .rows import Data, Row

_USUAL_FOLDERS = ("images", "Images", "Flicker8k_Dataset", "Flickr8k_Dataset", "flickr30k-images")


class Places(NamedTuple):
    """Where the pictures that a data file names may be."""

    data_file: Path
    image_dir: str | Path | None

    def folder(self, names: Iterable[str], published_as: Iterable[str] = ()) -> Path:
        """The first usual folder that has any of `names`. Scoring needs no pictures, so finding none is no error."""
        beside = self.data_file.parent if self.image_dir is None else Path(self.image_dir)
        roots = [beside] if self.image_dir else [beside, beside.absolute().parent]
        inner = [Path(usual, name) for name in published_as for usual in ("", "images")] + [*map(Path, _USUAL_FOLDERS)]
        folders = [folder for folder in (beside, *(root / name for root in roots for name in inner)) if folder.is_dir()]
        return next((folder for name in names for folder in folders if (folder / name).exists()), beside)


def picture_column(record: Record, named: str | None, is_wanted: bool) -> str | None:
    """The column of pictures, if there is one. A table of text pairs may name pictures too, and is still text."""
    columns = tuple(record.cells)
    if not (is_wanted or named) and family(columns, SOURCE_KEYS) and family(columns, REFERENCE_KEYS):
        return None
    keys = keys_for(named, (*PICTURE_KEYS, "source") if is_wanted else PICTURE_KEYS)
    return next((key for key in keys if _holds_picture(record.cells.get(key))), None)


def _holds_picture(cell: Any) -> bool:
    if isinstance(cell, list):
        return bool(cell) and isinstance(cell[0], list | float)
    return "bytes" in cell if isinstance(cell, dict) else isinstance(cell, str) and names_picture(cell)


def picture_rows(records: Iterable[Record], column: str, caption_column: str | None, places: Places) -> Data:
    """A row for each picture, with the captions of all the records that name it."""
    listed, caption_keys = list(records), keys_for(caption_column, CAPTION_KEYS)
    cells = [_cell(record, column) for record in listed]
    folder = places.folder(cell for cell in cells if isinstance(cell, str))
    rows: dict[Any, Row] = {}
    ids = []
    for record, cell in zip(listed, cells, strict=True):
        if (key := cell.tobytes() if isinstance(cell, np.ndarray) else cell) not in rows:
            name = cell if isinstance(cell, str) else f"picture {len(rows) + 1}"
            rows[key] = Row(Picture(name, folder / cell if isinstance(cell, str) else cell), [])
            ids.append(id_of(record) or name)
        if caption_column or family(tuple(record.cells), caption_keys):
            rows[key].references.extend(filter(None, texts_of(record, caption_keys, "captions")))
    return Data(list(rows.values()), ids)


def _cell(record: Record, column: str) -> str | bytes | np.ndarray:
    cell = record.cells.get(column)
    if isinstance(cell, dict):  # as datasets stores a picture
        cell = cell.get("bytes") or cell.get("path")
    if isinstance(cell, bytes):
        return cell
    if isinstance(cell, str) and cell.strip():
        return cell.strip().replace("\\", "/")
    try:
        return np.array(cell or "none", dtype=np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{record.place}: {column} must name a file or hold features, got {cell!r:.60}") from None


def folder_of_pictures(folder: Path) -> Data:
    visible = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]  # macOS writes ._ twins
    paths = [path for path in visible if path.suffix.lower() in PICTURE_SUFFIXES]
    if not paths:
        raise InputError(f"{folder} is a folder with neither pictures nor a metadata file")
    if others := [path.name for path in visible if path.suffix.lower() not in PICTURE_SUFFIXES]:
        print(f"{folder}: passed over {len(others)} other files or folders, such as {others[0]}", file=sys.stderr)
    return Data([Row(Picture(str(path), path), []) for path in paths], [path.name for path in paths])


def with_features(data: Data, location: Path) -> Data:
    """The same rows, each picture replaced by the features that bear its id or its file's name."""
    files, rows = feature_files(location), []
    for (picture, references), own in zip(data.rows, data.ids, strict=True):
        if (path := files.get(own) or files.get(Path(str(picture)).stem)) is None:
            raise InputError(f"{location} has no features for {picture} (id {own})")
        rows.append(Row(Picture(str(picture), path), references))
    return Data(rows, data.ids)


def as_paraphrases(name: str, data: Data) -> Data:
    """Each picture's first caption as the source, and its others as the references."""
    kept = [at for at, row in enumerate(data.rows) if len(row.references) > 1]
    if not kept:
        raise InputError(f"{name} holds pictures, none with two captions to paraphrase: it needs a captioning model")
    left_out = f"; left out {len(data.rows) - len(kept)} with fewer than two" * (len(kept) < len(data.rows))
    print(f"{name}: paraphrasing the first caption of {len(kept)} pictures{left_out}", file=sys.stderr)
    captions = [data.rows[at].references for at in kept]
    return Data([Row(first, others) for first, *others in captions], [data.ids[at] for at in kept])
