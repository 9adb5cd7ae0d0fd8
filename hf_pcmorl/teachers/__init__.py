"""Teachers of the order of sentences (Bosselut et al. 2018). `hf_pcmorl.rewards.TeacherReward` pays by one."""

from ..opening import register
from .configuration_teacher import TeacherConfig
from .modeling_teacher import TeacherModel

__all__ = ["TeacherConfig", "TeacherModel"]

register(TeacherModel)
