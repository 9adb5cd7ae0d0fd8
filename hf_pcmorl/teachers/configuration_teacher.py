"""A teacher's configuration."""

from ..errors import require, require_choice
from ..saving import VersionedConfig


class TeacherConfig(VersionedConfig):
    """`docs/rewards.md` describes every field."""

    model_type = "pcmorl_teacher"

    order: str = "relative"
    vocab_size: int = 20_000
    hidden_size: int = 100
    dropout: float = 0.3
    min_window: int = 3
    max_window: int = 6
    antisymmetric: bool = True

    def check(self) -> None:
        require_choice("order", self.order, ["relative", "absolute"])
        for name, least in (("vocab_size", 5), ("hidden_size", 2), ("min_window", 2), ("max_window", self.min_window)):
            require(getattr(self, name) >= least, name, f"at least {least}", getattr(self, name))
        require(0 <= self.dropout < 1, "dropout", "in [0, 1)", self.dropout)
