"""The preference-weighted mix of a model's rewards."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .advantages import Rollout, advantages
from .interface import Groups, Reward, call_reward, level_of, per_input
from .ngram import CiderReward, SelfCiderReward, training_idf


@dataclass
class RewardMix:
    """Σ_i preference_i × scale_i × reward_i. Preferences have shape (inputs, rewards), in the order of `rewards`."""

    rewards: dict[str, Reward]
    scales: Sequence[float]

    def advantages(self, rollout: Rollout, preference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mixed advantages (inputs, K, tokens), and the greedy groups' raw rewards (inputs, rewards)."""
        gains, raw = zip(*(advantages(reward, rollout) for reward in self.rewards.values()), strict=True)
        return np.einsum("ir,rikt->ikt", preference * self.scales, np.stack(gains)), np.stack(raw, axis=1)

    def value(self, groups: Groups, preference: np.ndarray) -> np.ndarray:
        """The preference-weighted reward of each input's group, shape (inputs,).

        This is what the advantages raise: each text earns its own rewards, but the K texts share one group reward.
        """
        shares = [1 / len(groups.texts[0]) if level_of(reward) == "group" else 1 for reward in self.rewards.values()]
        raw = [per_input(reward, call_reward(reward, groups), len(groups.texts)) for reward in self.rewards.values()]
        return (np.stack(raw, axis=1) * preference * self.scales * shares).sum(1)


def paper_rewards(references: Sequence[Sequence[str]], alpha: float, beta: float, reward_copies: bool) -> RewardMix:
    """(1 − r) α CIDEr + r β Self-CIDEr, with IDF from the training references."""
    idf = training_idf(references)
    return RewardMix({"cider": CiderReward(idf, reward_copies), "self_cider": SelfCiderReward(idf)}, [alpha, beta])
