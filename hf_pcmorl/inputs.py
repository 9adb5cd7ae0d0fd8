"""A model's input tensors, checked: token ids, or a picture's feature vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .batching import pad_right
from .configuration_pcmorl import PCMORLConfig
from .errors import InputError

_FINGERPRINT_ITEMS = 4


def batch_of(sources: Sequence[Any], config: PCMORLConfig, device: torch.device) -> dict[str, Tensor]:
    """The model's keywords for lists of ids, or for (items, size) features."""
    if not config.feature_size:
        return {"input_ids": pad_right(sources, config.pad_token_id, device)}
    counts = np.array([len(source) for source in sources])
    features = np.zeros((len(sources), counts.max(), config.feature_size), np.float32)
    for row, source in zip(features, sources, strict=True):
        row[: len(source)] = np.asarray(source)
    arrays = {"features": features, "attention_mask": np.arange(counts.max()) < counts[:, None]}
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def checked_ids(input_ids: Any, attention_mask: Tensor | None, config: PCMORLConfig) -> tuple[Tensor, Tensor]:
    if not isinstance(input_ids, Tensor) or input_ids.ndim != 2 or len(input_ids) == 0:
        raise InputError("input_ids must be a tensor of shape (inputs, length): tokenize with return_tensors='pt'")
    mask = input_ids != config.pad_token_id if attention_mask is None else attention_mask.bool()
    content = mask & (input_ids != config.eos_token_id) & (input_ids != config.bos_token_id)
    return _compacted(input_ids, mask, content, config.max_text_tokens, "tokens")


def checked_features(features: Any, attention_mask: Tensor | None, config: PCMORLConfig) -> tuple[Tensor, Tensor]:
    size = config.feature_size
    if not isinstance(features, Tensor) or features.ndim != 3 or features.shape[2] != size or len(features) == 0:
        raise InputError(
            f"this model reads pictures: give pixel_values=, or features= of shape (inputs, items, {size})"
        )
    mask = features.any(2) if attention_mask is None else attention_mask.bool()
    return _compacted(features, mask, mask, config.max_text_tokens, "features")


def _compacted(items: Tensor, mask: Tensor, content: Tensor, limit: int, unit: str) -> tuple[Tensor, Tensor]:
    """Items and their boolean mask, with all padding on the right and none to spare."""
    if (empty := ~content.any(1)).any():
        raise InputError(f"input {int(empty.nonzero()[0]) + 1} is empty")
    longest, row = (int(value) for value in mask.sum(1).max(0))
    if longest > limit:
        raise InputError(f"input {row + 1} has {longest} {unit}; the limit is {limit}")
    order = (~mask).argsort(dim=1, stable=True)[:, :longest]
    return items[torch.arange(len(items), device=order.device)[:, None], order], mask.gather(1, order)


def contents(items: Tensor, mask: Tensor) -> list[list[int]]:
    """What tells each input from another: its ids, or where its first features peak, which rounding leaves alone."""
    marks = items if items.ndim == 2 else items[:, :_FINGERPRINT_ITEMS].argmax(2)
    return [row[:length] for row, length in zip(marks.tolist(), mask.sum(1).tolist(), strict=True)]
