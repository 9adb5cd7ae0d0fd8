"""Strings or pictures in, groups of strings out."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import IOBase
from os import PathLike
from os.path import isfile
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import torch
from PIL.Image import Image
from transformers import Pipeline

from .backbones.projections import plain, projector_for
from .backbones.weights import lora_layers
from .decoding.settings import check_plain_options
from .defaults import BUNDLED, DEFAULT_GROUP_SIZE
from .errors import InputError, ShortGroupWarning, UnfinishedTextWarning, require
from .fetching import HUB_OPTIONS
from .loading import load_model
from .paraphrasing import generate_groups
from .pictures.picture import Picture, names_picture
from .preference import checked_r

NEEDS_CAPTIONER = "this model reads text: name a captioning model, which docs/captioning.md shows how to train"
# A call changes the process's warning filters, and may build copies that pipelines share. torch spreads one call over
# the cores, so little is lost. Not an attribute: `datasets.map` pickles the pipeline.
_ONE_CALL_AT_A_TIME = RLock()


class GroupPipeline(Pipeline):
    """Takes the keywords of `PCMORLModel.generate`, and `strict`, `batch_size` and `progress`.

    The default strategy is "select". Threads may share a pipeline: their calls take turns.
    """

    def __init__(self, model: Any, tokenizer: Any, device: Any = None, **defaults: Any) -> None:
        with _naming_device(device):
            super().__init__(model, tokenizer, task="group-generation", device=device)
        self._forward_params = defaults

    def __call__(self, inputs: Any, **options: Any) -> list[str] | list[list[str]]:
        """A list of texts for one text, picture or recipe; for many, a list of such lists, in order."""
        task = self.model.config.task
        reads_pictures = task == "caption"
        is_array = isinstance(inputs, np.ndarray) and inputs.dtype.kind in "fiu" and inputs.ndim <= 3
        is_own = (
            is_array or isinstance(inputs, bytes | IOBase)
            if reads_pictures
            else task == "recipe" and isinstance(inputs, Mapping)
        )
        is_one = is_own or isinstance(inputs, str | PathLike | Image)
        if not is_one and (isinstance(inputs, Mapping | bytes) or not isinstance(inputs, Iterable)):
            kind = "picture" if reads_pictures else "text"
            raise InputError(f"the input must be a {kind} or a list of {kind}s, got {inputs!r:.60}")
        # All inputs go through as one item, so that they can be sorted by length before they are batched.
        listed = [inputs] if is_one else list(inputs)
        if not reads_pictures:
            refuse_pictures(listed)
        defaults = dict(self._forward_params)
        if options.keys() & {"r", "preference"}:  # these two say one thing, so a call's own replace both defaults
            defaults |= {"r": None, "preference": None}
        with _ONE_CALL_AT_A_TIME:
            groups = self.run_single(listed, {}, defaults | options, {})
        return groups[0] if is_one else groups

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, options, {}

    def preprocess(self, inputs: list[Any]) -> dict[str, Any]:
        return {"sources": inputs}

    def _forward(self, inputs: dict[str, Any], strict: bool = False, **options: Any) -> dict[str, Any]:
        require(strict in (True, False), "strict", "True or False", strict)
        generated = generate_groups(self.model, self.tokenizer, inputs["sources"], **options)
        return inputs | generated._asdict() | {"strict": strict, "size": options.get("group_size", DEFAULT_GROUP_SIZE)}

    def postprocess(self, outputs: dict[str, Any]) -> list[list[str]]:
        groups, size = [[text for text in group if text] for group in outputs["texts"]], outputs["size"]
        if short := [at for at, group in enumerate(groups) if len(group) < size]:
            problem = ShortGroupWarning.counting(len(short), len(groups), size)
            if outputs["strict"]:
                first = f"input {short[0] + 1} ({str(outputs['sources'][short[0]])!r:.60}) got {len(groups[short[0]])}"
                raise InputError(f"{problem}: {first}")
            warnings.warn(problem, stacklevel=4)
        flags = [flag for group in outputs["finished"] for flag in group]
        if not all(flags):
            warnings.warn(UnfinishedTextWarning.counting(flags.count(False), len(flags)), stacklevel=4)
        return groups


@contextmanager
def _naming_device(device: Any) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, AssertionError) as error:  # how torch refuses an unknown or absent device
        raise InputError(f"cannot use the device {device!r}: {error}") from error


def refuse_pictures(inputs: list[Any]) -> None:
    """A paraphrase of a file's name would pass for a caption."""
    for number, value in enumerate(inputs, 1):
        is_file_name = isinstance(value, str) and names_picture(value) and isfile(value)  # noqa: PTH113
        if isinstance(value, Image | Picture | PathLike) or is_file_name:
            raise InputError(f"input {number} ({str(value)!r:.60}) is a picture; {NEEDS_CAPTIONER}")


def pipeline(model: str | Path | None = None, device: Any = None, **options: Any) -> GroupPipeline:
    """A pipeline for a model folder or Hub id, by default the bundled paraphraser, on the best device by default.

    `token`, `revision`, `cache_dir` and `local_files_only` go to the Hub; other options are every call's defaults.
    """
    hub_options = {name: options.pop(name) for name in HUB_OPTIONS if name in options}
    check_plain_options(options, options.get("strategy", "select"))
    if isinstance(options.get("r"), int | float):
        checked_r(options["r"], 1)
    if isinstance(device, str):
        with _naming_device(device):
            torch.empty(0, device=device)
    loaded, tokenizer = load_model(BUNDLED if model is None else model, **hub_options)
    pipe = GroupPipeline(loaded, tokenizer, device=device, **options)
    if projector_for(next(loaded.parameters()), "full") is plain:  # the others merge adapters into their copies
        for layer in lora_layers(loaded):
            layer.merge()
    return pipe
