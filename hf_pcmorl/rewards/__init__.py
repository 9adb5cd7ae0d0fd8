"""Rewards, and the advantages that they give. A reward is any callable: see `interface`."""

from .ngram import CiderReward, SelfCiderReward, training_idf

__all__ = ["CiderReward", "SelfCiderReward", "training_idf"]
