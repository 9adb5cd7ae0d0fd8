"""Rewards, and the advantages that they give. A reward is any callable: see `interface`."""

from .meaning import DistanceReward, MeaningReward
from .ngram import CiderReward, SelfCiderReward, training_idf

__all__ = ["CiderReward", "DistanceReward", "MeaningReward", "SelfCiderReward", "training_idf"]
