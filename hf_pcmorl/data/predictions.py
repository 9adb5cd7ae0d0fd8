"""A system's outputs, joined to the rows of the data that they answer."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import InputError
from ..ngrams.words import words
from .columns import id_of, source_of, texts_of
from .records import Record
from .rows import Data
from .tables import TABLE_FORMATS, format_of, read_lines, read_records

Answers = dict[int, list[str]]  # the group of each row that has one, by the row's index

_OUTPUT_KEYS = ("output", "prediction", "caption")
_HEADER_KEYS = [key + ending for key in _OUTPUT_KEYS for ending in ("", "s", "1")]
_COCO_NAME = re.compile(r"(?:COCO_\w+_)?(\d{12})\.\w+")


def read_predictions(path: str | Path, data: Data) -> dict[str, Answers]:
    """The answers at each point of a sweep, by a label such as "r = 0.5". A lone point's label is empty."""
    path = Path(path)
    if format_of(path) in TABLE_FORMATS:
        records = list(read_records(path, _HEADER_KEYS))
    else:
        lines = [line.strip() for line in read_lines(path)]
        # A blank line is an empty output only where the count says so.
        records = [Record.of({"output": line}, str(path)) for line in lines if line or len(lines) == len(data.rows)]
    if not records:
        raise InputError(f"{path} has no predictions")
    points = defaultdict(list)
    for record in records:
        points[_point(record)].append(record)
    return {label: _joined(path, own, data) for label, own in points.items()}


def answers_texts(path: Path, data: Data) -> bool:
    """Whether a file's sources are captions of the data's pictures, rather than the pictures."""
    first = next(read_records(path, _HEADER_KEYS), None) if format_of(path) in TABLE_FORMATS else None
    if first is None or "source" not in first.cells:
        return False
    source = words(source_of(first, ("source",)))
    return any(words(row.references[0]) == source for row in data.rows)


def _point(record: Record) -> str:
    if record.cells.get("point") or "r" not in record.cells:
        return str(record.cells.get("point") or "")
    with suppress(ValueError):
        if math.isfinite(r := float(str(record.cells["r"]).replace(",", "."))):
            return f"r = {r:g}"
    raise InputError(f"{record.place}: r must be a number, got {record.cells['r']!r:.60}")


def _joined(path: Path, records: list[Record], data: Data) -> Answers:
    if id_of(records[0]) is not None:
        places = _places(records, [id_of(record) for record in records], data.ids, "id")
        for record, place in zip(records, places, strict=True):
            text = data.rows[place].text
            if text and "source" in record.cells and words(source := source_of(record, ("source",))) != words(text):
                raise InputError(f"{record.place}: the source is {source!r:.60}, but the data has {text!r:.60}")
    elif key := next((key for key in ("source", "image") if key in records[0].cells), None):
        given, known = [source_of(record, (key,)) for record in records], [str(row.source) for row in data.rows]
        if not set(given) <= set(known):  # a picture named by another path, or a text in another case or spacing
            loosely = (lambda name: Path(name).name) if data.has_pictures else (lambda text: " ".join(words(text)))
            given, known = [*map(loosely, given)], [*map(loosely, known)]
        places = _places(records, given, known, key)
    elif len(records) == len(data.rows):
        places = list(range(len(records)))
    else:
        raise InputError(f"{path} has {len(records)} predictions for {len(data.rows)} rows of data, and no ids")

    answers: Answers = {}
    for record, place in zip(records, places, strict=True):
        outputs = texts_of(record, _OUTPUT_KEYS, "outputs")
        if place in answers and len(outputs) > 1:  # single texts add up to a group, as in a COCO result file
            raise InputError(f"{record.place}: a second group for {str(data.rows[place].source)!r:.60}")
        answers.setdefault(place, []).extend(outputs)
    return answers


def _places(records: list[Record], given: Sequence[Hashable], known: Sequence[Hashable], what: str) -> list[int]:
    """Each record's row. Where rows share a key, its records take them in order."""
    rows = defaultdict(list)
    for place, key in enumerate(known):
        rows[key].append(place)
    places, seen = [], Counter[Hashable]()
    for record, key in zip(records, given, strict=True):
        if key not in rows:
            raise InputError(f"{record.place}: no row of the data has the {what} {record.cells.get(what, key)!r:.60}")
        if 1 < len(rows[key]) <= seen[key]:
            raise InputError(f"{record.place}: {len(rows[key])} rows have the {what} {key!r:.60}, and this is one more")
        places.append(rows[key][seen[key] % len(rows[key])])
        seen[key] += 1
    return places


def check_coco_results(path: Path, ids: Sequence[str]) -> None:
    """Refuse, before any work is done, a result file that could not be written or told apart."""
    if path.exists() or not path.parent.is_dir():
        raise InputError(f"{path} exists: name a new file" if path.exists() else f"no such folder: {path.parent}")
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise InputError(f"two pictures would have the id {repeated[0]}: rename one, or list their paths in --input")


def write_coco_results(path: Path, ids: Sequence[str], groups: Sequence[Sequence[str]]) -> None:
    """An entry for each text. COCO's own ids, and its files' names, become the numbers that its kit expects."""

    def image_id(name: str) -> int | str:
        found = _COCO_NAME.fullmatch(name)
        return int(found[1]) if found else int(name) if re.fullmatch(r"0|[1-9]\d*", name) else name

    entries = [
        {"image_id": image_id(name), "caption": text}
        for name, group in zip(ids, groups, strict=True)
        for text in group or [""]
    ]
    path.write_text(json.dumps(entries, indent=1) + "\n", encoding="utf-8")
