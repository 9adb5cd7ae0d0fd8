"""Rewards that need no references, and pay nothing for a copy: meaning kept, and distance from the source."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, TokenizersBackend
from transformers.utils import cached_file

from ..backbones.projections import through_onednn
from ..batching import bounded_runs, cells
from ..collecting import paused_collection
from ..configuration_pcmorl import DEFAULT_MEANING_MODEL
from ..errors import InputError
from ..fetching import pinned, pretrained
from ..ngrams.words import edit_share, words
from ..quiet import quiet_transformers
from .interface import is_paid

_BATCH_TOKENS = 1000


class Entailment:
    """A natural language inference model: any sequence classifier with a label named "entailment"."""

    @paused_collection()
    def __init__(self, name_or_path: str, device: torch.device | str = "cpu", **hub_options: Any) -> None:
        hub_options = pinned(name_or_path, **hub_options)
        try:
            with quiet_transformers():
                self.model = pretrained(AutoModelForSequenceClassification, name_or_path, hub_options).to(device)
                self.tokenizer = _tokenizer(name_or_path, self.model.config, hub_options)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot open the meaning model {name_or_path}: {error}") from error
        labels = {label.lower(): index for index, label in self.model.config.id2label.items()}
        if "entailment" not in labels:
            raise InputError(f"the meaning model {name_or_path} has no entailment label, only {', '.join(labels)}")
        self.label = labels["entailment"]
        through_onednn(self.model)
        self._lock = Lock()  # a call sets the tokenizer's truncation, and DeBERTa's span
        if self.model.config.model_type == "deberta-v2" and self.model.config.relative_attention:
            for layer in self.model.deberta.encoder.layer:
                layer.attention.self.register_forward_pre_hook(_near_distances, with_kwargs=True)

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """The probability that each pair's first text entails its second."""
        # DeBERTa's scripted helpers would take a second to optimise, and gain nothing.
        with self._lock, torch.inference_mode(), torch.jit.optimized_execution(False):
            return self._probabilities(pairs)

    def _probabilities(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        distinct = {pair: at for at, pair in enumerate(dict.fromkeys(pairs))}
        if not distinct:
            return np.zeros(0)
        encoded = self.tokenizer(*map(list, zip(*distinct, strict=True)), truncation=True)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        order, probabilities = lengths.argsort(kind="stable"), np.zeros(len(distinct))
        for run in bounded_runs(lengths[order].tolist(), cells(_BATCH_TOKENS, self.model.device)):
            rows = {name: [values[at] for at in order[run]] for name, values in encoded.items()}
            batch = self.tokenizer.pad(rows, return_tensors="pt", verbose=False).to(self.model.device)
            probabilities[order[run]] = self.model(**batch).logits.float().softmax(-1)[:, self.label].cpu().numpy()
        return probabilities[[distinct[pair] for pair in pairs]]

    def confirms(self, pairs: Sequence[tuple[str, str]], least: float) -> np.ndarray:
        """Whether `both_ways` reaches `least`. A pair that fails one way is not read the other."""
        passed = self(pairs) >= least
        passed[passed] = self([pairs[at][::-1] for at in passed.nonzero()[0].tolist()]) >= least
        return passed

    def both_ways(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """The lesser of the two directions: one falls when something is added, the other when something is dropped."""
        return self([*pairs, *((second, first) for first, second in pairs)]).reshape(2, -1).min(0)


def _tokenizer(name_or_path: str, config: Any, hub_options: dict[str, Any]) -> Any:
    """DeBERTa's own class reads its 128,000 pieces three times, to build what its tokenizer.json holds already."""
    if config.model_type == "deberta-v2" and not config.type_vocab_size:
        with suppress(OSError):  # it has no such file
            cached_file(name_or_path, "tokenizer.json", **hub_options)
            return TokenizersBackend.from_pretrained(name_or_path, **hub_options)
    return AutoTokenizer.from_pretrained(name_or_path, **hub_options)


def _near_distances(attention: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    """Give DeBERTa only the distances that its texts span. On sentences, the others are most of its work."""
    distances = keywords["rel_embeddings"]
    middle = len(distances) // 2
    span = attention.pos_ebd_size = min(middle, int(keywords["relative_pos"].abs().max()) + 1)
    return arguments, keywords | {"rel_embeddings": distances[middle - span : middle + span]}


@lru_cache(maxsize=2)
def entailment_model(name_or_path: str, device: torch.device, **hub_options: Any) -> Entailment:
    """One copy serves selection, rewards and evaluation."""
    return Entailment(name_or_path, device, **hub_options)


class MeaningReward:
    """The probability, from 0 to 1, that output and source entail each other. A copy or an unfinished text earns 0."""

    def __init__(
        self, name_or_path: str = DEFAULT_MEANING_MODEL, device: torch.device | str = "cpu", **hub_options: Any
    ) -> None:
        self.entailment = entailment_model(name_or_path, torch.device(device), **hub_options)

    def __call__(
        self, outputs: Sequence[str], sources: Sequence[str], finished: Sequence[bool] | None = None
    ) -> np.ndarray:
        paid, values = is_paid(outputs, sources, finished), np.zeros(len(outputs))
        values[paid] = self.entailment.both_ways([(sources[at], outputs[at]) for at in paid.nonzero()[0].tolist()])
        return values


class DistanceReward:
    """The word edit distance from the source, as a share of its length. A copy or an unfinished text earns 0.

    It reaches 1 at the share `enough`, so that nothing is gained by leaving the source altogether.

    >>> DistanceReward()(outputs=["the dog sprints home", "the dog runs home now"], sources=["the dog runs home"] * 2)
    array([0.5, 0. ])
    """

    def __init__(self, enough: float = 0.5) -> None:
        self.enough = enough

    def __call__(
        self, outputs: Sequence[str], sources: Sequence[str], finished: Sequence[bool] | None = None
    ) -> np.ndarray:
        shares = np.array(list(map(edit_share, map(words, outputs), map(words, sources))))
        return np.minimum(shares / self.enough, 1) * is_paid(outputs, sources, finished)
