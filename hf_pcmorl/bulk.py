"""Groups of texts for any number of inputs: what the pipeline, evaluation and validation share."""

import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from tqdm.auto import tqdm
from transformers import PreTrainedTokenizerBase

from .batching import DECODING_CELLS, bounded_runs, cells
from .data.recipes import recipe_source
from .decoding.settings import check_count, search_settings
from .defaults import DEFAULT_GROUP_SIZE, DEFAULT_R
from .errors import (
    EmptyInputError,
    InputError,
    LongInputError,
    RepeatedTextWarning,
    ShortGroupWarning,
    UnfinishedTextWarning,
)
from .inputs import batch_of
from .modeling_pcmorl import PCMORLModel
from .pictures.features import features_of
from .pictures.picture import as_picture
from .preference import R, Weights, checked_r

_MAX_TOKEN_CHARACTERS = 100  # lets a huge text be refused before it is tokenised
_SURROGATE = re.compile("[\ud800-\udfff]")


class Generated(NamedTuple):
    texts: list[list[str]]
    finished: list[list[bool]]


def check_texts(texts: Sequence[str], most_characters: int, kind: str) -> None:
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"{kind} {number} must be a string, got {text!r:.60}")
        if not text.strip():
            raise EmptyInputError(f"{kind} {number} is empty")
        if len(text) > most_characters:
            raise LongInputError(f"{kind} {number} has {len(text)} characters; the limit is {most_characters}")
        if _SURROGATE.search(text):
            raise InputError(f"{kind} {number} ({text[:30]!r}) is not valid Unicode")


def encode_texts(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], limit: int, kind: str) -> list[list[int]]:
    """Token ids of each text. A text that is empty or over the limit is refused, never cut."""
    check_texts(texts, limit * _MAX_TOKEN_CHARACTERS, kind)
    encoded = tokenizer(list(texts), return_attention_mask=False, verbose=False)["input_ids"] if texts else []
    for number, (text, ids) in enumerate(zip(texts, encoded, strict=True), 1):
        if len(ids) > limit:
            raise LongInputError(f"{kind} {number} ({text[:30]!r}…) has {len(ids)} tokens; the limit is {limit}")
    return encoded


def encode_sources(
    model: PCMORLModel, tokenizer: PreTrainedTokenizerBase, sources: Sequence[Any], cached: bool = False
) -> list[Any]:
    """Each text's ids or, for a captioner, each picture's features, which `cached` keeps on disk."""
    if model.config.task == "recipe":
        sources = [
            recipe_source(one, f"input {at}") if isinstance(one, Mapping) else one for at, one in enumerate(sources, 1)
        ]
    if model.config.feature_size:
        return features_of(model, [as_picture(source, number) for number, source in enumerate(sources, 1)], cached)
    encoded = encode_texts(tokenizer, sources, model.config.max_text_tokens, "input")
    marks = {model.config.pad_token_id, model.config.bos_token_id, model.config.eos_token_id}
    for number, ids in enumerate(encoded, 1):
        if marks.issuperset(ids):  # the model would say so too, but late, and by its number in a batch
            raise EmptyInputError(f"input {number} is empty: the tokenizer drops all of {sources[number - 1]!r:.60}")
    return encoded


def decode_texts(tokenizer: PreTrainedTokenizerBase, tokens: Tensor, group_size: int) -> Generated:
    """(inputs × group_size, length) token ids as groups of texts."""
    texts = tokenizer.backend_tokenizer.decode_batch(tokens.tolist(), skip_special_tokens=True)
    groups = [[text.strip() for text in texts[at : at + group_size]] for at in range(0, len(texts), group_size)]
    return Generated(groups, (tokens == tokenizer.eos_token_id).any(1).view(-1, group_size).tolist())


def generate_texts(
    model: PCMORLModel,
    tokenizer: PreTrainedTokenizerBase,
    sources: Sequence[Any],
    r: R = DEFAULT_R,
    group_size: int = DEFAULT_GROUP_SIZE,
    strategy: str = "top1",
    seed: int | None = None,
    generation_config: Any = None,
    batch_size: int | None = None,
    progress: bool = False,
    keep: Sequence[Sequence[str]] | None = None,
    preference: Weights | None = None,
    **generation_fields: Any,
) -> Generated:
    """A group for each encoded source, in order. Sources of like length are batched together."""
    all_r = checked_r(r, len(sources))
    settings = search_settings(model, generation_config, generation_fields, strategy, group_size)
    seed = int(torch.randint(2**62, ())) if seed is None else seed
    order = sorted(range(len(sources)), key=lambda index: len(sources[index]))
    # The budget allows for outputs twice as long as their sources.
    longest = max(model.config.max_output_tokens or 0, (settings.max_new_tokens or settings.min_new_tokens) // 2)
    costs = [max(len(sources[index]), longest) * settings.slots * settings.num_beams for index in order]
    most = len(sources) if batch_size is None else check_count("batch_size", batch_size, 1, sys.maxsize)
    # A pretrained decoder keeps keys and values for every token written, in every layer.
    budget = cells(DECODING_CELLS // (4 if model.config.backbone == "pretrained" else 1), model.device)
    result = Generated([[]] * len(sources), [[]] * len(sources))
    bar = tqdm(total=len(sources), unit="input", leave=False, delay=1, disable=None if progress else True)
    with bar, warnings.catch_warnings():
        for reported_by_result in (UnfinishedTextWarning, ShortGroupWarning, RepeatedTextWarning):
            warnings.simplefilter("ignore", reported_by_result)
        for run in bounded_runs(costs, budget, most):
            batch = order[run]
            tokens = model.generate(
                **batch_of([sources[index] for index in batch], model.config, model.device),
                r=all_r[batch],
                preference=preference,
                group_size=group_size,
                strategy=strategy,
                seed=seed,
                tokenizer=tokenizer,
                keep=keep and [keep[index] for index in batch],
                generation_config=generation_config,
                **generation_fields,
            )
            for index, texts, finished in zip(batch, *decode_texts(tokenizer, tokens, group_size), strict=True):
                result.texts[index], result.finished[index] = texts, finished
            bar.update(len(batch))
    if strategy == "distinct" and (short := sum(len(set(texts) - {""}) < group_size for texts in result.texts)):
        warnings.warn(RepeatedTextWarning.counting(short, len(sources), group_size), stacklevel=2)
    return result
