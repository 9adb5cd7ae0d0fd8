"""A picture as data: a name, and wherever its pixels or features are."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from io import IOBase
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..errors import InputError, require, some_of

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".gif", ".bmp", ".tif", ".tiff")
FEATURE_SUFFIXES = (".npy", ".npz")
MAX_PIXELS = 178_956_970  # where Pillow refuses a file
_UNREADABLE_SUFFIXES = (".heic", ".heif")  # pictures all the same, so never text
_ELSEWHERE = (
    "; unpack the pictures beside the data, or give --image_dir or --features. "
    "To train on the captions alone, give --task paraphrase"
)


@dataclass(frozen=True, eq=False)
class Picture:
    name: str  # as the user or the data wrote it
    content: Path | bytes | Image.Image | np.ndarray  # a file, a picture file's bytes, pixels, or features

    def __str__(self) -> str:
        return self.name

    @property
    def label(self) -> str:
        """What an error calls it."""
        return str(self.content) if isinstance(self.content, Path) else self.name

    @property
    def has_features(self) -> bool:
        if isinstance(self.content, Path):
            return self.content.suffix.lower() in FEATURE_SUFFIXES
        return isinstance(self.content, np.ndarray)


def require_files(pictures: Sequence[Picture]) -> None:
    """Name the pictures whose files are missing. If a data file's all are, the folder is likely the cause."""
    missing = [one for one in pictures if isinstance(one.content, Path) and not one.content.is_file()]
    if missing:
        is_elsewhere = len(missing) == len(pictures) and missing[0].content != Path(missing[0].name).expanduser()
        raise InputError(f"no such picture: {some_of([one.label for one in missing])}" + _ELSEWHERE * is_elsewhere)


def names_picture(text: str) -> bool:
    return text.strip().lower().endswith(PICTURE_SUFFIXES + FEATURE_SUFFIXES + _UNREADABLE_SUFFIXES)


def as_picture(value: Any, number: int) -> Picture:
    """Input `number` of a captioner: a path, a PIL image, an array of pixels (uint8) or one of features."""
    if isinstance(value, Picture):
        return value
    if isinstance(value, IOBase):
        value = value.read()
    if isinstance(value, str | os.PathLike):
        if os.path.isdir(value):  # noqa: PTH112
            raise InputError(f"input {number} ({value}) is a folder: give a list of its pictures")
        if not names_picture(str(value)) and not os.path.isfile(value):  # noqa: PTH113 (Path raises on a long text)
            raise InputError(f"this model reads pictures, and input {number} is no picture file: {str(value)!r:.60}")
        return Picture(str(value), Path(value).expanduser())
    if isinstance(value, np.ndarray) and value.dtype == np.uint8:
        is_shaped = value.ndim == 2 or value.ndim == 3 and value.shape[2] in (3, 4)
        require(is_shaped, f"the shape of input {number}", "(height, width) or (height, width, 3 or 4)", value.shape)
        value = Image.fromarray(value)
    if not isinstance(value, Image.Image | np.ndarray | bytes):
        raise InputError(f"input {number} must be a picture's path, a PIL image or an array, got {value!r:.60}")
    if isinstance(value, Image.Image) and value.width * value.height > MAX_PIXELS:
        raise InputError(f"input {number} is {value.width} × {value.height}; the limit is {MAX_PIXELS:,} pixels")
    return Picture(f"input {number}", value)
