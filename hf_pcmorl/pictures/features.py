"""The features of pictures, as one model reads them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

import numpy as np
import torch
from tqdm.auto import tqdm

from ..batching import cells
from ..errors import InputError, some_of
from ..processes import Processes
from .picture import Picture, require_files
from .storage import Features, StoredFeatures, as_items, cache_entry, finite, read_features, write_features
from .vision import open_picture, pixel_values

if TYPE_CHECKING:
    from ..modeling_pcmorl import PCMORLModel

_BATCH_PICTURES = 8


def features_of(model: "PCMORLModel", pictures: Sequence[Picture], cached: bool) -> list[Features]:
    """Each picture's (items, size) features. With `cached`, what is computed is kept on disk, and not in memory."""
    config = model.config
    pixels = [picture for picture in pictures if not picture.has_features]
    if pixels and config.vision_model is None:
        raise InputError(
            f"this model reads region features, not pictures such as {pixels[0].label}: give .npy or .npz files"
        )
    encoded = _encoded(model, pixels, cached) if pixels else {}
    found = [encoded[picture] if picture in encoded else given_features(picture, cached) for picture in pictures]
    for picture, features in zip(pictures, found, strict=True):
        items, size = features.shape
        if size != config.feature_size or items > config.max_text_tokens:
            wanted = f"the model reads up to {config.max_text_tokens} of size {config.feature_size}"
            advice = "; an array of pixels must be uint8" * (size in (3, 4))
            raise InputError(f"{picture.label} has {items} features of size {size}; {wanted}{advice}")
    return found


def share_encoding(model: "PCMORLModel", pictures: Sequence[Picture], processes: Processes) -> None:
    """Fill the cache for several processes, each with its share of the pictures.

    Where machines have caches of their own, a second round shares the rest among each machine's processes.
    """
    if processes.count > 1 and pictures:
        for rank, count in ((processes.rank, processes.count), (processes.local_rank, processes.local_count)):
            with processes.together():
                features_of(model, pictures[rank::count], cached=True)


def given_features(picture: Picture, cached: bool) -> Features:
    path = picture.content
    if not isinstance(path, Path):
        return finite(as_items(np.asarray(path), picture.name), picture.name)
    if cached and path.suffix.lower() == ".npz":  # compressed, so it cannot be mapped where it is
        if not (entry := cache_entry(path).with_suffix(".npy")).exists():
            write_features(entry, finite(read_features(path), picture.label))
        path = entry
    return StoredFeatures.at(path)


def _fault(picture: Picture) -> str:
    try:
        open_picture(picture)
    except InputError as error:
        return str(error)
    return ""


def _encoded(model: "PCMORLModel", pictures: list[Picture], cached: bool) -> dict[Picture, Features]:
    require_files(pictures)  # before hours are spent on the others
    settings = (model.config.vision_model, model.config.vision_grid, model.image_processor.to_json_string())
    entries = {
        picture: cache_entry(picture.content, *settings).with_suffix(".npy")
        for picture in pictures
        if cached and isinstance(picture.content, Path | bytes)
    }
    found: dict[Picture, Features] = {}

    def unseen(some: list[Picture]) -> list[Picture]:
        return [one for one in some if not (entries[one].exists() if one in entries else one in found)]

    waiting, size = unseen(pictures), cells(_BATCH_PICTURES, model.device)
    planned = [waiting[at : at + size] for at in range(0, len(waiting), size)]
    Random().shuffle(planned)  # runs that fill one cache at once then share the work, and do not repeat it in step
    bar = tqdm(total=len(waiting), unit="picture", delay=2, disable=None)
    with bar, ThreadPoolExecutor(torch.get_num_threads()) as readers:
        for part in planned:
            bar.update(len(part))
            if not (batch := unseen(part)):
                continue
            try:
                pixels = list(readers.map(partial(pixel_values, model.image_processor), batch))
            except InputError:  # name every bad picture now, rather than one a run
                raise InputError(some_of([fault for fault in readers.map(_fault, unseen(waiting)) if fault])) from None
            computed = model.see(torch.cat(pixels)).cpu().numpy()
            for picture, features in zip(batch, computed, strict=True):
                if picture in entries:
                    write_features(entries[picture], features)
                else:
                    found[picture] = features
    return found | {picture: StoredFeatures.at(entry) for picture, entry in entries.items()}
