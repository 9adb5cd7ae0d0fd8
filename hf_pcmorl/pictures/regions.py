"""Bottom-up region features (Anderson et al. 2018) as they are published: TSV files, or a file for each picture."""

import base64
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from ..errors import InputError
from .picture import FEATURE_SUFFIXES
from .storage import cache_entry, write_features

_TSV_COLUMNS = ("image_id", "image_w", "image_h", "num_boxes", "boxes", "features")


def feature_files(location: Path) -> dict[str, Path]:
    """Each picture's file by its id, from a TSV file, or from a folder of TSV, .npy or .npz files."""
    if not location.exists():
        raise InputError(f"no such file or folder of features: {location}")
    files = {}
    for path in sorted(location.iterdir()) if location.is_dir() else [location]:
        if path.suffix.lower() in FEATURE_SUFFIXES:
            files[path.stem] = path
        elif ".tsv" in map(str.lower, path.suffixes) or path == location:  # the training set comes as .tsv.0, .tsv.1
            files |= feature_files(_unpacked(path))
    if not files:
        raise InputError(f"{location} holds no .tsv, .npy or .npz features")
    return files


def _unpacked(path: Path) -> Path:
    """A folder in the cache with a .npy file for each line of the TSV file."""
    folder = cache_entry(path, "regions")
    if not (done := folder / "complete").exists():
        with path.open("rb") as lines:
            for number, line in enumerate(tqdm(lines, path.name, unit="picture", delay=1, disable=None), 1):
                if line.strip() and not line.startswith(b"image_id"):
                    picture, features = _parsed(line, f"{path}, line {number}")
                    write_features(folder / f"{picture}.npy", features)
        folder.mkdir(parents=True, exist_ok=True)
        done.touch()
    return folder


def _parsed(line: bytes, place: str) -> tuple[str, np.ndarray]:
    try:
        picture, _, _, boxes, _, encoded = line.strip().split(b"\t")
        features = np.frombuffer(base64.b64decode(encoded, validate=True), "<f4").reshape(int(boxes), -1)
        return Path(picture.decode()).stem, features
    except ValueError as error:
        raise InputError(f"{place}: expected the columns {', '.join(_TSV_COLUMNS)} ({error})") from None
