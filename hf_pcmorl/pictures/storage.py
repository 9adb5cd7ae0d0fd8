"""Features on disk. Every form comes down to one .npy file a picture, which is mapped only when a batch needs it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np
from huggingface_hub import cached_assets_path, constants

from ..errors import InputError

_NPZ_NAMES = ("feat", "features", "x")


@dataclass(frozen=True)
class StoredFeatures:
    """Stands for an (items, size) array, and holds no open file: a data set has more pictures than a process may."""

    path: Path
    shape: tuple[int, ...]

    @classmethod
    def at(cls, path: Path) -> "StoredFeatures":
        return cls(path, read_features(path).shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return finite(np.array(read_features(self.path), dtype), str(self.path))


Features = np.ndarray | StoredFeatures


def read_features(path: Path) -> np.ndarray:
    """The (items, size) array of a .npy file, memory-mapped, or of a .npz file."""
    with _named_errors(path):
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            with loaded as archive:
                names = archive.files if len(archive.files) == 1 else [n for n in _NPZ_NAMES if n in archive.files]
                if not names:
                    raise ValueError(f"it has several arrays, and none is named {' or '.join(_NPZ_NAMES)}")
                loaded = archive[names[0]]
    return as_items(loaded, str(path))


def as_items(array: np.ndarray, name: str) -> np.ndarray:
    """One vector, a list of them or a grid of them, as (items, size)."""
    if array.dtype.kind not in "fi" or not array.ndim or not array.size:
        raise InputError(f"{name} must hold vectors of numbers, got {array.dtype} of shape {array.shape}")
    return array.reshape(-1, array.shape[-1])


def finite(features: np.ndarray, name: str) -> np.ndarray:
    if not np.isfinite(features).all():
        raise InputError(f"the features of {name} hold NaN or infinity")
    return features


def write_features(path: Path, features: np.ndarray) -> None:
    """Whole or not at all, so that neither a kill nor a second process leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid4().hex}.partial")  # processes on two machines may have one id
    with partial.open("wb") as file:
        np.save(file, features)
    partial.replace(path)


def cache_entry(content: Path | bytes, *settings: object) -> Path:
    """Where the cache keeps what `settings` make of a file or of bytes. A changed file gets a new entry."""
    if isinstance(content, Path):
        with _named_errors(content):
            status = content.stat()
        content = repr((os.path.realpath(content), status.st_size, status.st_mtime_ns)).encode()
    digest = sha256(repr(settings).encode() + content).hexdigest()
    return _cache_folder(constants.HF_ASSETS_CACHE) / digest[:2] / digest[2:32]


@cache
def _cache_folder(assets: str) -> Path:
    return cached_assets_path("hf_pcmorl", subfolder="features", assets_dir=assets)


@contextmanager
def _named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"no such file: {path}") from None
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"cannot read features from {path}: {error}") from None
