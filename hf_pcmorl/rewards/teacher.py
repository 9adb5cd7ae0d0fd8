"""The reward of a teacher of sentence order."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

from ..errors import InputError, require
from ..opening import load_saved
from ..teachers import TeacherModel
from ..text.sentences import sentence_ends

Credits = list[tuple[int, float]]  # the offset of each sentence's end, and what the sentence earns

_SENTENCES_AT_ONCE = 100_000
_PAST_THE_END = -0.5  # in training. If such sentences were free, nothing would teach a model to stop.


def sentence_ids(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str]) -> list[tuple[list[int], list[list[int]]]]:
    """For each text, where its sentences end, and the ids of their words."""
    ends = list(map(sentence_ends, texts))
    sentences = [text[a:b] for text, own in zip(texts, ends, strict=True) for a, b in pairwise([0, *own])]
    encoded = iter(tokenizer.backend_tokenizer.encode_batch_fast(sentences, add_special_tokens=False))
    return [(own, [next(encoded).ids for _ in own]) for own in ends]


def _are_texts(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str) and all(isinstance(one, str) for one in value)


class TeacherReward:
    """How far a text's sentences run in the order of its reference's, from −2 to 2.

    With S a run of the text's sentences and G the run at the same place in the reference, a window earns

        cos(f(S), f(G)) − cos(f(S), f(G in reverse))

    An antisymmetric teacher pays half of what S earns over S in reverse, so that a repeated sentence earns exactly 0.
    """

    def __init__(self, model: TeacherModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.tokenizer = model, tokenizer

    @classmethod
    def from_pretrained(
        cls, name_or_path: str | Path, device: torch.device | str = "cpu", **hub_options: Any
    ) -> "TeacherReward":
        model, tokenizer = load_saved(TeacherModel, name_or_path, **hub_options)
        return cls(model.to(device), tokenizer)

    def __call__(self, outputs: Sequence[str], references: Sequence[Sequence[str]]) -> list[float]:
        """One number for each output, against its best reference. Sentences that it lacks or adds earn 0."""
        return [value for value, _ in self._scored(outputs, references)]

    def for_training(self) -> Any:
        """The reward at the level that credit is given: a relative teacher's pays each sentence."""
        if self.model.config.order == "absolute":
            return self

        def by_sentence(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> list[Credits]:
            return [credits for _, credits in self._scored(outputs, references)]

        by_sentence.level = "sentence"  # type: ignore[attr-defined]
        return by_sentence

    @torch.no_grad()
    def _scored(self, outputs: Sequence[str], references: Sequence[Sequence[str]]) -> list[tuple[float, Credits]]:
        if not _are_texts(outputs):
            raise InputError(f"outputs must be a list of texts, got {outputs!r:.60}")
        require(
            len(references) == len(outputs),
            "the count of references",
            f"that of outputs, {len(outputs)}",
            len(references),
        )
        for golds in references:
            if not _are_texts(golds) or len(golds) == 0:
                raise InputError(f"an output's references must be a list of texts, got {golds!r:.60}")
        texts = list(dict.fromkeys([*outputs, *(text for own in references for text in own)]))
        split = sentence_ids(self.tokenizer, texts)
        ends = {text: own for text, (own, _) in zip(texts, split, strict=True)}
        firsts = dict(zip(texts, np.cumsum([0, *map(len, ends.values())]).tolist(), strict=False))
        pairs = list(dict.fromkeys((text, gold) for text, own in zip(outputs, references, strict=True) for gold in own))
        windows = [self._windows(len(ends[text]), len(ends[gold])) for text, gold in pairs]
        placed = [
            own[:, 1:] + [firsts[text], 0, firsts[gold], 0] for own, (text, gold) in zip(windows, pairs, strict=True)
        ]
        earned = self._earned(
            [ids for _, own in split for ids in own], np.concatenate([np.zeros((0, 4), int), *placed])
        )

        scored = {}
        for (text, gold), own, values in zip(
            pairs, windows, np.split(earned, np.cumsum([*map(len, windows)])), strict=False
        ):
            size = len(ends[text])
            means = np.bincount(own[:, 0], values, size) / np.bincount(own[:, 0], minlength=size).clip(min=1)
            share = 1 if self.model.config.order == "absolute" else max(1, size, len(ends[gold]))
            credits = np.where(np.arange(size) < len(ends[gold]), means, _PAST_THE_END)
            scored[text, gold] = float(means.sum() / share), list(zip(ends[text], credits.tolist(), strict=True))
        return [max(scored[text, gold] for gold in own) for text, own in zip(outputs, references, strict=True)]

    def _windows(self, size: int, gold_size: int) -> np.ndarray:
        """Rows of: the sentence that is paid, a window's start and length in the text, and those in the reference."""
        config = self.model.config
        if config.order == "absolute":
            rows = [(size - 1, 0, size, 0, gold_size)] * (min(size, gold_size) > 1)
        else:  # near the start, a window is as long as it can be
            lengths = range(config.min_window, config.max_window + 1)
            rows = [
                (end - 1, end - length, length, end - length, length)
                for end in range(2, min(size, gold_size) + 1)
                for length in {min(length, end) for length in lengths}
            ]
        return np.array(rows, dtype=int).reshape(-1, 5)

    def _earned(self, sentences: list[list[int]], windows: np.ndarray) -> np.ndarray:
        """What each (start, length, reference's start, reference's length) earns. All are read together."""
        if not len(windows):
            return np.zeros(0)
        distinct, index = np.unique(windows.reshape(-1, 2), axis=0, return_inverse=True)
        vectors, at_once = self.model.embed(sentences), max(1, _SENTENCES_AT_ONCE // int(distinct[:, 1].max()))
        read = [self.model(vectors, *part.T) for part in torch.from_numpy(distinct).to(vectors.device).split(at_once)]
        forward, backward = (torch.cat(states).cpu().numpy() for states in zip(*read, strict=True))
        own, gold = index.reshape(-1, 2).T
        seen = (forward[own] - backward[own]) / 2 if self.model.config.antisymmetric else forward[own]
        return (seen * (forward[gold] - backward[gold])).sum(1)


def true_order_share(reward: TeacherReward, texts: Sequence[str]) -> float:
    """The percentage of texts that earn more than their reverse, each against the next text as its reference.

    Against itself, any teacher would pass a text on shared words alone. A tie counts as a failure.
    """
    sentences = [[text[start:end].strip() for start, end in pairwise([0, *sentence_ends(text)])] for text in texts]
    forward, backward = (["\n".join(own[::step]) for own in sentences] for step in (1, -1))
    unrelated = [[text] for text in [*texts[1:], texts[0]]]
    return 100 * float(np.mean(np.greater(reward(forward, unrelated), reward(backward, unrelated))))
