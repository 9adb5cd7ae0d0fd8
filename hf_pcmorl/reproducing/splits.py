"""A table's three splits, found and checked before anything is trained."""

import json
import re
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..data.readers import WHOLE, Reading, read_data, read_splits, take_split
from ..data.rows import Data, Row, seeded_subset
from ..errors import InputError, some_of
from ..pictures.picture import Picture, require_files
from .plan import Fields

_SPLIT_FILES = {"train": "train", "validation": "validation|valid|val|dev", "test": "test"}
_PUBLISHED_FILES = ("dataset_coco*.json", "Flickr8k.token.txt")
_PAPER_SIZES = {"quora": (116_263, 3_000, 30_000), "coco_paraphrase": (78_733, 4_050, 40_504)}
_MOST_SHARED = 0.5  # of a held-out split's rows. Real sets repeat a few, but not most.


class Splits(NamedTuple):
    flags: Fields  # how a trainer reads the same data
    train: list[Row]
    validation: list[Row]
    test: list[Row]
    record: dict[str, Any]  # each split's size and hash


def checked_splits(table: str, data: Path, reading: Reading, limit: int | None, scratch: Path) -> Splits:
    """`data` is a folder with a file for each split, or a file or data set. Unsplit paraphrases are split here."""
    files = split_files(data)
    if len(set(files.values())) > 1:
        found = {split: read_data(file, reading, split) for split, file in files.items()}
    else:
        whole = read_splits(files["train"], reading)
        if WHOLE in whole and table in _PAPER_SIZES:
            rows = _of_the_task(data, take_split(str(data), whole, reading, "train"), reading).rows
            folder = _write_splits(rows, _PAPER_SIZES[table], scratch)
            return checked_splits(table, folder, Reading(task=reading.task), limit, scratch)
        if WHOLE in whole:
            take_split(str(data), whole, reading, "train")  # data of the wrong kind is the graver fault
            raise InputError(f"{data} has no splits: give a folder with a train, a validation and a test file")
        found = {split: take_split(str(data), whole, reading, split) for split in files}
    _of_the_task(data, found["train"], reading)
    require_files([row.source for own in found.values() for row in own.rows if isinstance(row.source, Picture)])

    keys = {split: _row_keys(own) for split, own in found.items()}
    record: dict[str, Any] = {
        split: {"rows": len(own), "sha256": sha256("\n".join(own).encode()).hexdigest()} for split, own in keys.items()
    }
    for split, other in (("validation", "train"), ("test", "train"), ("test", "validation")):
        shared = record[split][f"rows_also_in_{other}"] = sum(map(set(keys[other]).__contains__, keys[split]))
        if shared > _MOST_SHARED * len(keys[split]):
            raise InputError(f"{shared} of the {len(keys[split])} {split} rows of {data} are also in its {other} split")
    train, validation, test = (found[split].rows for split in _SPLIT_FILES)
    if len(test) == 1:  # as in a published set's sample. CIDEr cannot score a lone row.
        test, record["test"]["rows_borrowed_from_validation"] = [*test, validation[0]], 1
    if len(validation) == 1:
        validation = [*validation, train[-1]]
    test = seeded_subset(test, limit or len(test), seed=0)
    record["test"]["rows_scored"] = len(test)
    flags = {name: getattr(reading, name) for name in ("source_column", "references_column", "image_dir", "features")}
    flags["train_file"] = files["train"]
    if files["validation"] != files["train"]:
        flags["validation_file"] = files["validation"]
    return Splits(flags, train, validation, test, record)


def _of_the_task(path: Path, data: Data, reading: Reading) -> Data:
    if data.are_recipes != (reading.task == "recipe"):
        raise InputError(f"{path} {'holds' if data.are_recipes else 'does not hold'} recipes")
    return data


def split_files(data: Path) -> dict[str, Path]:
    if not data.is_dir():
        return dict.fromkeys(_SPLIT_FILES, data)
    if published := [file for pattern in _PUBLISHED_FILES for file in sorted(data.glob(pattern))]:
        return dict.fromkeys(_SPLIT_FILES, _only(published, data, "data file"))
    return {
        split: _only(
            [path for path in sorted(data.iterdir()) if re.fullmatch(rf"({names})(\..+)?", path.name, re.IGNORECASE)],
            data,
            f"{split} split, such as {split}.jsonl, or a caption set's Flickr8k.token.txt or dataset_coco.json",
        )
        for split, names in _SPLIT_FILES.items()
    }


def _only(paths: list[Path], folder: Path, kind: str) -> Path:
    if len(paths) != 1:
        found = some_of([path.name for path in paths]) or "none"
        raise InputError(f"{folder} must hold one {kind}, and has {found}")
    return paths[0]


def _row_keys(data: Data) -> list[str]:
    """What identifies each row, wherever its files are."""
    return [json.dumps([row.text or Path(str(row.source)).name, row.references]) for row in data.rows]


def _write_splits(rows: list[Row], sizes: tuple[int, ...], folder: Path) -> Path:
    """A random split in the paper's proportions, the same for every seed."""
    order = np.random.default_rng(0).permutation(len(rows))
    validation, test = (max(2, len(rows) * size // sum(sizes)) for size in sizes[1:])
    if len(rows) < validation + test + 2:
        raise InputError(f"{len(rows)} rows are too few to split into training, validation and test rows")
    folder.mkdir(parents=True, exist_ok=True)
    for split, part in zip(_SPLIT_FILES, np.split(order, [-validation - test, -test]), strict=True):
        lines = (json.dumps(rows[at]._asdict()) + "\n" for at in part)
        (folder / f"{split}.jsonl").write_text("".join(lines), encoding="utf-8")
    return folder
