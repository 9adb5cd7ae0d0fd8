"""The settings that every trainer has. `docs/training.md` describes them."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

from ..configuration_pcmorl import PCMORLConfig
from ..errors import InputError, require, require_choice
from ..processes import WAIT_SECONDS


@dataclass
class TrainingArguments:
    config_class: ClassVar[type]  # whose fields are flags too

    output_dir: str | None = None
    model_name_or_path: str | None = None
    model_revision: str | None = None

    train_file: str | None = None
    validation_file: str | None = None
    dataset_name: str | None = None
    dataset_config_name: str | None = None
    source_column: str | None = None
    references_column: str | None = None
    label_column: str | None = None

    seed: int = 0
    batch_size: int = 128
    gradient_accumulation_steps: int = 1
    max_steps: int | None = None
    num_train_epochs: float = 3.0
    optim: str = "muon"
    learning_rate: float | None = None
    lr_scheduler_type: str = "linear"
    warmup_steps: int = 100
    weight_decay: float = 0.01
    adam_beta2: float = 0.98
    max_grad_norm: float = 1.0
    mixed_precision: str = "auto"
    num_threads: int | None = None
    ddp_timeout: int = WAIT_SECONDS

    logging_steps: int = 50
    save_steps: int = 500
    save_total_limit: int = 2
    report_to: list[str] = field(default_factory=list)
    max_validation_rows: int = 500

    push_to_hub: bool = False
    hub_model_id: str | None = None
    hub_private_repo: bool = True

    def __post_init__(self) -> None:
        if self.output_dir is None:
            raise InputError("--output_dir is required")
        if (self.train_file is None) == (self.dataset_name is None):
            raise InputError("give exactly one of --train_file and --dataset_name")
        self._require_above(0, "batch_size", "gradient_accumulation_steps", "max_steps", "num_train_epochs")
        self._require_above(0, "learning_rate", "max_grad_norm", "num_threads", "logging_steps", "save_steps")
        self._require_above(0, "save_total_limit", "ddp_timeout")
        self._require_above(1, "max_validation_rows")
        self._require_not_negative("seed", "warmup_steps", "weight_decay")
        require(0 <= self.adam_beta2 < 1, "adam_beta2", "in [0, 1)", self.adam_beta2)
        require_choice("optim", self.optim, ["adamw", "muon"])
        require_choice("lr_scheduler_type", self.lr_scheduler_type, ["linear", "cosine", "constant", "inverse_sqrt"])
        require_choice("mixed_precision", self.mixed_precision, ["auto", "no", "bf16", "fp16"])

    def _require_above(self, bound: int, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            require(value is None or value > bound, name, f"above {bound}", value)

    def _require_not_negative(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            require(value is None or value >= 0, name, "at least 0", value)


@dataclass
class GeneratorArguments(TrainingArguments):
    config_class: ClassVar[type] = PCMORLConfig
    needs_references: ClassVar[bool] = True
    # From scratch, under LoRA, and for a pretrained backbone tuned in full.
    default_learning_rates: ClassVar[tuple[float, float, float]] = (5e-3, 1e-3, 1e-4)

    task: str = "auto"
    image_dir: str | None = None
    features: str | None = None
    both_directions: bool = True
    latent_dropout: float = 0.25
    group_size: int = 5
    num_beams: int | None = None
    validation_r: list[float] = field(default_factory=lambda: [0.0, 0.5, 0.9])

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_above(0, "group_size", "num_beams")
        require(0 <= self.latent_dropout < 1, "latent_dropout", "in [0, 1)", self.latent_dropout)
        require(all(0 <= r <= 1 for r in self.validation_r), "validation_r", "in [0, 1]", self.validation_r)

    def for_model(self, config: PCMORLConfig) -> "GeneratorArguments":
        """These arguments, with the learning rate that suits the model if none was given."""
        kind = 0 if config.backbone != "pretrained" else 1 if config.lora_rank else 2
        return replace(self, learning_rate=self.learning_rate or self.default_learning_rates[kind])
