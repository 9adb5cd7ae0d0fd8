"""Rewards, and the advantages that they give. A reward is any callable: see `interface`."""

from .meaning import DistanceReward, MeaningReward
from .ngram import CiderReward, SelfCiderReward, training_idf
from .others import BertScoreReward, BleuReward, LengthReward, RougeReward
from .teacher import TeacherReward

__all__ = [
    "BertScoreReward",
    "BleuReward",
    "CiderReward",
    "DistanceReward",
    "LengthReward",
    "MeaningReward",
    "RougeReward",
    "SelfCiderReward",
    "TeacherReward",
    "training_idf",
]
