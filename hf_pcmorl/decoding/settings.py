"""Reading a `GenerationConfig`: every field is honoured or refused by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers import GenerationConfig, PreTrainedModel

from ..configuration_pcmorl import PCMORLConfig
from ..errors import InputError, require, require_choice, unknown_name

MAX_GROUP_SIZE = 256
MAX_SELECTED = 50  # choosing takes time that grows faster than the cube of a group's size
MAX_BEAMS = 256
MAX_GROUP_BEAMS = 4096  # one input's are never split between batches
MAX_NEW_TOKENS = 4096
STRATEGIES = ("top1", "distinct", "select")
PRECISIONS = ("full", "int8")
DISTINCT_BEAMS = 5  # the paper's M
POOL_BEAMS = 4
COPYLESS_BEAMS = 3
_OUTPUT_TOKENS = {"caption": 64, "recipe": 384}

# Values that ask for nothing, so any search honours them.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "diversity_penalty": (0,),
    "early_stopping": ("never",),
    "encoder_no_repeat_ngram_size": (0,),
    "encoder_repetition_penalty": (1,),
    "epsilon_cutoff": (0,),
    "eta_cutoff": (0,),
    "no_repeat_ngram_size": (0,),
    "num_beam_groups": (1,),
    "num_return_sequences": (1,),
    "output_attentions": (False,),
    "output_hidden_states": (False,),
    "output_logits": (False,),
    "output_scores": (False,),
    "remove_invalid_values": (False,),
    "renormalize_logits": (False,),
    "repetition_penalty": (1,),
    "return_dict_in_generate": (False,),
    "temperature": (1,),
    "top_k": (0,),
    "top_p": (1,),
    "typical_p": (1,),
    "use_cache": (True,),
}
# Field to transformers class, in the order that transformers applies them.
_PROCESSORS = {
    "repetition_penalty": "RepetitionPenaltyLogitsProcessor",
    "no_repeat_ngram_size": "NoRepeatNGramLogitsProcessor",
    "bad_words_ids": "NoBadWordsLogitsProcessor",
}
_SAMPLING_WARPERS = {
    "temperature": "TemperatureLogitsWarper",
    "top_k": "TopKLogitsWarper",
    "top_p": "TopPLogitsWarper",
    "min_p": "MinPLogitsWarper",
    "typical_p": "TypicalLogitsWarper",
}


@dataclass
class ForbidTokens:
    """Rules out `tokens` everywhere, and EOS until a text has `min_tokens`."""

    tokens: Tensor  # the last is EOS
    min_tokens: int

    def __call__(self, prefixes: Tensor, scores: Tensor) -> Tensor:
        too_short = prefixes.shape[1] <= self.min_tokens  # the prefix counts the start token
        return scores.index_fill_(1, self.tokens if too_short else self.tokens[:-1], -torch.inf)


@dataclass
class SearchSettings:
    strategy: str
    group_size: int
    do_sample: bool
    num_beams: int
    length_penalty: float
    min_new_tokens: int
    max_new_tokens: int | None
    processors: list[Any]
    diversity_penalty: float
    allow_copies: bool
    is_exact: bool
    precision: str  # or "exact": full for unlikely tokens too, which sampling can draw

    @property
    def slots(self) -> int:
        """The latents to decode for each input."""
        return max(5, self.group_size) if self.strategy == "select" else self.group_size

    def limits(self, defaults: Tensor) -> Tensor:
        if self.max_new_tokens is None:
            return defaults + self.min_new_tokens
        return torch.full_like(defaults, self.max_new_tokens)


def default_limits(source_mask: Tensor, config: PCMORLConfig) -> Tensor:
    """Room for each output. It follows the output's own source, so that a batch's other rows change nothing."""
    lengths = source_mask.sum(1)
    most = config.max_output_tokens or _OUTPUT_TOKENS.get(config.task)
    return torch.full_like(lengths, most - 1) if most else 2 * lengths + 24  # generation adds its least length, 1


def check_count(name: str, value: Any, least: int, most: int) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    require(is_whole and least <= value <= most, name, f"a whole number from {least} to {most}", value)
    return int(value)


def check_plain_options(options: Mapping[str, Any], strategy: str) -> None:
    """Refuse what is wrong whichever model is asked, so that none need be loaded first."""
    require_choice("strategy", strategy, STRATEGIES)
    if (precision := options.get("precision")) is not None:
        require_choice("precision", precision, PRECISIONS)
    largest_group = MAX_SELECTED if strategy == "select" else MAX_GROUP_SIZE
    for name, most in {"group_size": largest_group, "num_beams": MAX_BEAMS, "max_new_tokens": MAX_NEW_TOKENS}.items():
        if options.get(name) is not None:
            check_count(name, options[name], 1, most)


def search_settings(
    model: PreTrainedModel, given: GenerationConfig | None, overrides: dict[str, Any], strategy: str, group_size: int
) -> SearchSettings:
    """The model's own generation config, under `given`, under `overrides`, checked."""
    config = model.config
    require_choice("strategy", strategy, STRATEGIES)
    group_size = check_count("group_size", group_size, 1, MAX_GROUP_SIZE)
    asked = _merge([vars(model.generation_config), vars(given) if given else {}, overrides])
    _take_token_ids(asked, config)

    precision = asked.pop("precision", "full")
    require_choice("precision", precision, PRECISIONS)
    do_sample = bool(asked.pop("do_sample", False))
    allow_copies = bool(asked.pop("allow_copies", strategy != "select"))
    if allow_copies and strategy == "select":
        raise InputError("allow_copies=True needs strategy='top1' or 'distinct'")
    diversity_penalty = asked.pop("diversity_penalty", 0.0)
    is_sane = isinstance(diversity_penalty, Real) and float(diversity_penalty) >= 0
    require(is_sane, "diversity_penalty", "at least 0", diversity_penalty)
    default_beams = {
        "top1": 1 if allow_copies or do_sample or diversity_penalty else COPYLESS_BEAMS,
        "distinct": max(DISTINCT_BEAMS, group_size),
        "select": POOL_BEAMS if config.latent != "deterministic" else min(MAX_BEAMS, POOL_BEAMS * max(5, group_size)),
    }
    num_beams = check_count("num_beams", asked.pop("num_beams", default_beams[strategy]), 1, MAX_BEAMS)
    if do_sample and diversity_penalty:
        raise InputError("diversity_penalty needs do_sample=False")
    if (do_sample or diversity_penalty) and (num_beams > 1 or strategy != "top1"):
        raise InputError(
            f"{'do_sample=True' if do_sample else 'diversity_penalty'} needs num_beams=1 and strategy='top1'"
        )
    if (num_beams == 1 or strategy == "select") and "length_penalty" in asked:
        raise InputError("length_penalty needs num_beams above 1, and strategy='top1' or 'distinct'")
    length_penalty = asked.pop("length_penalty", 0.0)
    is_sane = isinstance(length_penalty, Real) and abs(float(length_penalty)) <= 10
    require(is_sane, "length_penalty", "a number from -10 to 10", length_penalty)

    early_stopping = asked.pop("early_stopping", None)
    require(early_stopping in (None, False), "early_stopping", "False or 'never'", early_stopping)

    # At least one token, so that no output is empty.
    min_tokens = max(1, check_count("min_new_tokens", asked.pop("min_new_tokens", 0), 0, MAX_NEW_TOKENS))
    max_tokens = asked.pop("max_new_tokens", None)
    if max_tokens is not None:
        max_tokens = check_count("max_new_tokens", max_tokens, 1, MAX_NEW_TOKENS)
        require(max_tokens >= min_tokens, "max_new_tokens", f"at least min_new_tokens, {min_tokens}", max_tokens)
    suppressed = [
        check_count("suppress_tokens", token, 0, config.vocab_size - 1) for token in asked.pop("suppress_tokens", [])
    ]
    forbidden = [config.pad_token_id, config.bos_token_id, *suppressed, config.eos_token_id]
    processors = [ForbidTokens(torch.tensor(forbidden, device=model.device), min_tokens)]
    processors += _take_processors(asked, _PROCESSORS | (_SAMPLING_WARPERS if do_sample else {}))
    _refuse_rest(asked)
    settings = SearchSettings(
        strategy,
        group_size,
        do_sample,
        num_beams,
        length_penalty,
        min_tokens,
        max_tokens,
        processors,
        diversity_penalty,
        allow_copies,
        early_stopping is None,
        "exact" if do_sample and precision == "full" else precision,
    )
    if config.latent != "deterministic" and (beams := settings.slots * num_beams) > MAX_GROUP_BEAMS:
        raise InputError(
            f"each input would take {beams} beams, {num_beams} for each of {settings.slots} latents; "
            f"the limit is {MAX_GROUP_BEAMS}: lower group_size or num_beams"
        )
    return settings


def _merge(layers: list[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        given = {name: value for name, value in layer.items() if value is not None}
        for total, new in (("max_length", "max_new_tokens"), ("min_length", "min_new_tokens")):
            if total in given:  # these count the start token, and yield to the other form, as in transformers
                given.setdefault(new, max(0, check_count(total, given.pop(total), 0, MAX_NEW_TOKENS) - 1))
        merged |= given
    bookkeeping = ("transformers_version", "_from_model_config", "_commit_hash", "_original_object_hash")
    return {
        name: value for name, value in merged.items() if name not in bookkeeping and value not in _NEUTRAL.get(name, ())
    }


def _take_token_ids(asked: dict[str, Any], config: PCMORLConfig) -> None:
    own = {name: getattr(config, name) for name in ("pad_token_id", "bos_token_id", "eos_token_id")}
    for name, token in (own | {"decoder_start_token_id": config.bos_token_id}).items():
        value = asked.pop(name, token)
        require(value in (token, [token]), name, f"the model's own, {token}", value)


def _take_processors(asked: dict[str, Any], classes: dict[str, str]) -> list[Any]:
    processors = []
    for name in (name for name in classes if name in asked):
        value = asked.pop(name)
        if name in ("temperature", "repetition_penalty") and isinstance(value, int):
            value = float(value)
        try:
            processors.append(getattr(transformers, classes[name])(value))
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}: {error}") from None
    return processors


def _refuse_rest(asked: dict[str, Any]) -> None:
    known = GenerationConfig().to_dict()
    for name in asked:
        if name in _SAMPLING_WARPERS:
            raise InputError(f"{name} needs do_sample=True")
        if name == "num_return_sequences":
            raise InputError("num_return_sequences is not supported: use group_size")
        if name == "strict":
            raise InputError("strict is an option of the pipeline: generate leaves a short group's last rows empty")
        if name in known:
            raise InputError(f"generate does not support {name}={asked[name]!r}")
        raise unknown_name(
            "generation setting",
            name,
            [*known, "group_size", "strategy", "seed", "keep", "strict", "allow_copies", "precision"],
        )
