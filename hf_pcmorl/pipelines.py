"""Strings in, groups of strings out."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from transformers import Pipeline

from .bulk import encode_texts, generate_texts
from .errors import InputError, UnfinishedTextWarning
from .loading import load_model

_HUB_OPTIONS = ("token", "revision", "cache_dir", "local_files_only")


class GroupPipeline(Pipeline):
    """Takes the keywords of `PCMORLModel.generate`, and `batch_size` and `progress`."""

    def __init__(self, model: Any, tokenizer: Any, device: Any = None, **defaults: Any) -> None:
        try:
            super().__init__(model, tokenizer, task="group-generation", device=device)
        except (RuntimeError, AssertionError) as error:  # how torch refuses an unknown or absent device
            raise InputError(f"cannot use the device {device!r}: {error}") from error
        self._forward_params = defaults

    def __call__(self, texts: str | Iterable[str], **options: Any) -> list[str] | list[list[str]]:
        """A list of texts for one text; for many, a list of such lists, in order."""
        if isinstance(texts, Mapping | bytes) or not isinstance(texts, Iterable):
            raise InputError(f"the input must be a text or a list of texts, got {texts!r:.60}")
        # All inputs go through as one item, so that they can be sorted by length before they are batched.
        listed = [texts] if isinstance(texts, str) else list(texts)
        groups = self.run_single(listed, {}, self._forward_params | options, {})
        return groups[0] if isinstance(texts, str) else groups

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        return {}, options, {}

    def preprocess(self, texts: list[str]) -> dict[str, Any]:
        return {"sources": encode_texts(self.tokenizer, texts, self.model.config.max_text_tokens, "input")}

    def _forward(self, inputs: dict[str, Any], **options: Any) -> dict[str, Any]:
        return generate_texts(self.model, self.tokenizer, inputs["sources"], **options)._asdict()

    def postprocess(self, outputs: dict[str, Any]) -> list[list[str]]:
        flags = [flag for group in outputs["finished"] for flag in group]
        if not all(flags):
            warnings.warn(UnfinishedTextWarning.counting(flags.count(False), len(flags)), stacklevel=4)
        return outputs["texts"]


def pipeline(model: str | Path | None = None, device: Any = None, **options: Any) -> GroupPipeline:
    """A pipeline for a model folder or Hub id, on the best device by default.

    `token`, `revision`, `cache_dir` and `local_files_only` go to the Hub; other options are every call's defaults.
    """
    if model is None:
        raise InputError("no model is bundled: name a model folder or Hub id (the README shows how to train one)")
    hub_options = {name: options.pop(name) for name in _HUB_OPTIONS if name in options}
    return GroupPipeline(*load_model(model, **hub_options), device=device, **options)
