"""The preference-weighted mix of a model's rewards."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import RewardError
from .advantages import Rollout, advantages
from .interface import Groups, Reward, call_reward, level_of, per_input
from .meaning import DistanceReward, MeaningReward
from .ngram import CiderReward, SelfCiderReward, training_idf


@dataclass
class RewardMix:
    """Σ_i Σ_j preference_i × scale_ij × reward_j, for preferences of shape (inputs, sides)."""

    rewards: dict[str, Reward]
    scales: np.ndarray  # (sides, rewards)

    def advantages(self, rollout: Rollout, preference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mixed advantages (inputs, K, tokens), and the greedy groups' raw rewards (inputs, rewards)."""
        gains, raw = self.each_advantage(rollout)
        return np.einsum("ir,rikt->ikt", preference @ self.scales, gains), raw

    def each_advantage(self, rollout: Rollout) -> tuple[np.ndarray, np.ndarray]:
        """The same before they are scaled and mixed: (rewards, inputs, K, tokens)."""
        gains, raw = zip(*self._each(lambda reward: advantages(reward, rollout)), strict=True)
        return np.stack(gains), np.stack(raw, axis=1)

    def value(self, groups: Groups, preference: np.ndarray) -> np.ndarray:
        """The preference-weighted reward of each input's group, shape (inputs,).

        This is what the advantages raise: each text earns its own rewards, but the K texts share one group reward.
        """
        shares = [1 / len(groups.texts[0]) if level_of(reward) == "group" else 1 for reward in self.rewards.values()]
        return (self.raw(groups) * (preference @ self.scales) * shares).sum(1)

    def raw(self, groups: Groups) -> np.ndarray:
        """Each reward of each input's group, shape (inputs, rewards)."""
        return np.stack(self._each(lambda one: per_input(one, call_reward(one, groups), len(groups.texts))), axis=1)

    def _each(self, work: Callable[[Reward], Any]) -> list[Any]:
        results = []
        for name, reward in self.rewards.items():
            try:
                results.append(work(reward))
            except Exception as error:  # a user's function may raise anything
                place = traceback.extract_tb(error.__traceback__)[-1]
                where = (
                    "" if place.name == "_checked" else f" ({type(error).__name__}, {place.filename}:{place.lineno})"
                )
                raise RewardError(f"the reward {name} failed: {error}{where}") from error
        return results


def paper_rewards(references: Sequence[Sequence[str]], alpha: float, beta: float, reward_copies: bool) -> RewardMix:
    """(1 − r) α CIDEr + r β Self-CIDEr, with IDF from the training references."""
    idf = training_idf(references)
    rewards: dict[str, Reward] = {"cider": CiderReward(idf, reward_copies), "self_cider": SelfCiderReward(idf)}
    return RewardMix(rewards, np.diag([alpha, beta]))


def meaning_rewards(sources: Sequence[str], meaning: MeaningReward, alpha: float, beta: float) -> RewardMix:
    """α meaning + r (α distance / 2 + β Self-CIDEr), with IDF from the sources.

    Meaning counts in full at every r, since junk would earn both of the others.
    """
    self_cider = SelfCiderReward(training_idf([[source] for source in sources]))
    rewards: dict[str, Reward] = {"meaning": meaning, "distance": DistanceReward(), "self_cider": self_cider}
    return RewardMix(rewards, np.array([[alpha, 0, 0], [alpha, alpha / 2, beta]]))
