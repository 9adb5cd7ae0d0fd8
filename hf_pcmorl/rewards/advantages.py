"""Self-critical advantages: what a sampled text earns over the greedy text of the same latent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .interface import Groups, Reward, call_reward, level_of, per_input


@dataclass
class Rollout:
    sampled: Groups
    greedy: Groups
    tokens: int  # the length of the padded samples
    token_ends: Callable[[], np.ndarray]  # (inputs, K, tokens): the offset in its text at which each token ends


def advantages(reward: Reward, rollout: Rollout) -> tuple[np.ndarray, np.ndarray]:
    """A reward's advantages, shape (inputs, K, tokens), and its value for each greedy group, shape (inputs,)."""
    inputs, slots = len(rollout.greedy.texts), len(rollout.greedy.texts[0])
    level = level_of(reward)
    baseline = call_reward(reward, rollout.greedy)
    earned = call_reward(reward, _swapped(rollout) if level == "group" else rollout.sampled)
    if level == "sentence":
        ends = rollout.token_ends().reshape(inputs * slots, -1)
        gains = np.stack([_sentence_credit(*text) for text in zip(earned, baseline, ends, strict=True)])
    else:
        gains = np.reshape(earned, (inputs, slots)) - np.reshape(baseline, (inputs, -1))
    shape = (inputs, slots, rollout.tokens)
    return np.broadcast_to(gains.reshape(inputs, slots, -1), shape), per_input(reward, baseline, inputs)


def _swapped(rollout: Rollout) -> Groups:
    """Ĝ_k for every input and slot: the greedy group with slot k replaced by its sample."""

    def swap(greedy: list[list[Any]], sampled: list[list[Any]]) -> list[list[Any]]:
        return [
            [*group[:slot], sample, *group[slot + 1 :]]
            for group, samples in zip(greedy, sampled, strict=True)
            for slot, sample in enumerate(samples)
        ]

    greedy, sampled = rollout.greedy, rollout.sampled
    owners = [owner for owner, group in enumerate(greedy.texts) for _ in group]
    return Groups(
        swap(greedy.texts, sampled.texts),
        swap(greedy.finished, sampled.finished),
        [greedy.sources[owner] for owner in owners],
        [greedy.references[owner] for owner in owners],
    )


def _sentence_credit(
    sampled: list[tuple[int, float]], greedy: list[tuple[int, float]], token_ends: np.ndarray
) -> np.ndarray:
    """Each token of sampled sentence j earns its reward less that of greedy sentence j, or 0 where there is none.

    An end that comes before the greedy text's stands for a sentence that earns 0. Samples mostly earn less than greedy
    texts, so if stopping were free, the model would learn to stop.
    """
    baselines = [value for _, value in greedy] + [0.0] * (len(sampled) + 1)
    if not sampled:
        return np.full(len(token_ends), -baselines[0])
    gains = np.array([value - baseline for (_, value), baseline in zip(sampled, baselines, strict=False)])
    credits = gains[np.searchsorted([end for end, _ in sampled], token_ends).clip(max=len(sampled) - 1)]
    if len(greedy) > len(sampled):
        credits[np.searchsorted(token_ends, token_ends[-1]) + 1 :] = -baselines[len(sampled)]
    return credits
