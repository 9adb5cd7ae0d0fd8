"""The preference-weighted mix of a model's rewards."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
        gains, raw = zip(*(advantages(reward, rollout) for reward in self.rewards.values()), strict=True)
        return np.einsum("ir,rikt->ikt", preference @ self.scales, np.stack(gains)), np.stack(raw, axis=1)

    def value(self, groups: Groups, preference: np.ndarray) -> np.ndarray:
        """The preference-weighted reward of each input's group, shape (inputs,).

        This is what the advantages raise: each text earns its own rewards, but the K texts share one group reward.
        """
        shares = [1 / len(groups.texts[0]) if level_of(reward) == "group" else 1 for reward in self.rewards.values()]
        raw = [per_input(reward, call_reward(reward, groups), len(groups.texts)) for reward in self.rewards.values()]
        return (np.stack(raw, axis=1) * (preference @ self.scales) * shares).sum(1)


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
