"""Caption data sets as they are published: COCO's JSON, Karpathy's splits, and Flickr8k's token file."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, some_of
from ..pictures.picture import Picture, names_picture
from .columns import id_text
from .delimited import MOST_LINES_ABOVE_HEADER
from .picture_rows import Places
from .rows import Data, Row
from .tables import TABLE_FORMATS, format_of, read_lines, read_records

_KARPATHY_SPLITS = {"train": "train", "restval": "train", "val": "validation", "test": "test"}
_FLICKR_LISTS = {"trainimages.txt": "train", "devimages.txt": "validation", "testimages.txt": "test"}
_TOKEN_LINE = re.compile(r'\s*"?([^\s"]+\.(?:jpe?g|png)[^\s"]*)#\d+"?(?:[\s,;]+([^\t]*))?', re.IGNORECASE)
_WRONG_TYPE = "a caption is not text, or an entry is not an object"
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')  # as a spreadsheet saves a cell
_TOKENISED_GAP = re.compile(r"\s(?=[.,;:!?]+(?:\s|$)|'s\b)")


class Entry(NamedTuple):
    split: str  # empty in a set that has none
    id: str
    file_name: str
    captions: list[str]


def published_set(path: Path, places: Places) -> dict[str, Data] | None:
    """The splits of a file in one of these forms, and None for any other file."""
    if not path.is_file():  # a pipe can be read only once
        return None
    if format_of(path) == "json":
        document = next(read_records(path, ()), None)
        images = document and document.cells.get("images")
        if not (document and isinstance(images, list) and images and isinstance(images[0], dict)):
            return None
        try:
            entries = (
                _karpathy(images) if "split" in images[0] else _coco(path, images, document.cells.get("annotations"))
            )
        except (KeyError, TypeError, AttributeError) as error:
            cause = f"{error} is a missing field or an unknown split" if isinstance(error, KeyError) else _WRONG_TYPE
            raise InputError(f"{path} is neither COCO's captions nor Karpathy's splits: {cause}") from None
    elif format_of(path) in TABLE_FORMATS or not (entries := _flickr(path)):
        return None
    return _splits(
        entries, places.folder((entry.file_name for entry in entries), re.findall(r"[a-z]+20\d\d", path.name))
    )


def _splits(entries: Iterable[Entry], folder: Path) -> dict[str, Data]:
    splits: dict[str, Data] = defaultdict(lambda: Data([], []))
    for split, own, file_name, captions in entries:
        # Many of COCO's captions end in spaces or a line break.
        texts = [text for text in (" ".join(caption.split()) for caption in captions) if text]
        splits[split].rows.append(Row(Picture(file_name, folder / file_name), texts))
        splits[split].ids.append(own)
    return dict(splits)


def _coco(path: Path, images: list[Any], annotations: list[Any] | None) -> list[Entry]:
    entries = {image["id"]: Entry("", id_text(image["id"]), image["file_name"], []) for image in images}
    for annotation in annotations or []:
        if entry := entries.get(annotation["image_id"]):
            entry.captions.append(annotation["caption"].strip())
    if orphans := len(annotations or []) - sum(len(entry.captions) for entry in entries.values()):
        print(f"{path}: left out {orphans} captions of pictures that it does not list", file=sys.stderr)
    return list(entries.values())


def _karpathy(images: list[Any]) -> list[Entry]:
    return [
        Entry(
            _KARPATHY_SPLITS[image["split"]],
            id_text(image.get("cocoid", image["filename"])),
            Path(image.get("filepath", ""), image["filename"]).as_posix(),
            [sentence["raw"].strip() for sentence in image["sentences"]],
        )
        for image in images
    ]


def _flickr(path: Path) -> list[Entry]:
    """Lines of `picture.jpg#0 <tab> caption`, in the splits that the lists beside the file give."""
    captions = defaultdict(list)
    for number, line in enumerate(read_lines(path), 1):
        if found := _TOKEN_LINE.fullmatch(line.rstrip()):
            text = quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(found[2] or "")) else found[2] or ""
            captions[found[1]].append(_TOKENISED_GAP.sub("", text))
        elif not captions and number > MOST_LINES_ABOVE_HEADER:
            break
        elif line.strip() and captions:
            raise InputError(f"{path}, line {number}: expected picture.jpg#0, a tab and a caption, got {line!r:.60}")
    lists = [
        (split, listing)
        for listing in (sorted(path.parent.iterdir()) if captions else [])
        for ending, split in _FLICKR_LISTS.items()
        if listing.name.lower().endswith(ending) and not listing.name.startswith(".")
    ]
    if lists:
        names = [(split, line.strip()) for split, listing in lists for line in read_lines(listing) if line.strip()]
    else:
        names = [("", name) for name in captions if names_picture(name)]
    if others := sorted(captions.keys() - {name for _, name in names}):  # the published file has some
        cause = "no split lists" if lists else "name no picture"
        print(f"{path}: left out the keys that {cause}, {len(others)} in all: {some_of(others, 2)}", file=sys.stderr)
    return [Entry(split, name, name, captions[name]) for split, name in names]
