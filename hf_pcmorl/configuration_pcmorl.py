"""The model's configuration."""

from dataclasses import field
from typing import Any

from .errors import InputError, require, require_choice
from .saving import VersionedConfig

DEFAULT_MEANING_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
DEFAULT_VISION_MODEL = "facebook/dinov2-small"


class PCMORLConfig(VersionedConfig):
    """Backbone, latent and preference of a `PCMORLModel`. `docs/training.md` describes every field."""

    model_type = "pcmorl"

    is_encoder_decoder: bool = True
    pad_token_id: int = 0
    bos_token_id: int = 1
    eos_token_id: int = 2
    line_break_token_id: int | None = None
    vocab_size: int = 4000
    max_text_tokens: int = 512
    max_output_tokens: int | None = None
    writes_recipes: bool = False

    backbone: str = "xlan"
    backbone_name_or_path: str | None = None
    backbone_config: dict[str, Any] | None = None
    lora_rank: int = 0
    feature_size: int = 0
    vision_model: str | None = None
    vision_grid: int = 4
    hidden_size: int = 192
    num_attention_heads: int = 4
    num_encoder_layers: int = 1
    num_decoder_layers: int = 2
    input_feeding: bool = False
    copy_gate: bool = True
    tie_word_embeddings: bool = True
    dropout: float = 0.0
    encoder_dropout: float = 0.0
    attention_dropout: float = 0.0

    latent: str = "pacvae"
    latent_size: int = 8
    posterior_size: int = 64
    sigma_slope: float = 2.0
    free_nats: float = 3.0
    spread_latents: bool = True
    faithful_scale: float = 0.1
    diverse_scale: float = 0.5
    condition_on_edit: bool = False
    faithful_distance: float = 0.15
    diverse_distance: float = 0.6

    condition_on_preference: bool = True
    reward_names: list[str] = field(default_factory=lambda: ["cider", "self_cider"])
    reward_scales: list[float] | None = None
    diversity_reward: str = "self_cider"
    meaning_model: str | None = None
    idf_size: int = 0
    idf_documents: int = 0

    @property
    def task(self) -> str:
        return "caption" if self.feature_size else "recipe" if self.writes_recipes else "paraphrase"

    def check(self) -> None:
        require_choice("backbone", self.backbone, ["xlan", "lstm_attention", "transformer", "recipe", "pretrained"])
        if (self.backbone == "pretrained") != (self.backbone_config is not None):
            raise InputError("a model on a pretrained backbone is made by PCMORLModel.from_backbone(name)")
        if self.lora_rank and self.backbone != "pretrained":
            raise InputError("lora_rank needs a pretrained backbone: give backbone_name_or_path")
        if self.feature_size and (self.backbone == "pretrained" or self.condition_on_edit or self.meaning_model):
            raise InputError("a pretrained backbone, condition_on_edit and meaning_model need a model that reads text")
        require(not self.input_feeding or self.backbone == "xlan", "backbone", "xlan for input_feeding", self.backbone)
        if self.backbone == "recipe" and self.feature_size:
            raise InputError("the recipe backbone reads text, not pictures")
        require((self.max_output_tokens or 1) > 0, "max_output_tokens", "above 0", self.max_output_tokens)
        require_choice("latent", self.latent, ["deterministic", "cvae", "scvae", "pacvae"])
        require_choice("diversity_reward", self.diversity_reward, self.reward_names)
        sizes = ("vocab_size", "max_text_tokens", "hidden_size", "num_attention_heads", "latent_size")
        for name in (*sizes, "num_decoder_layers", "vision_grid"):
            require(getattr(self, name) >= 1, name, "at least 1", getattr(self, name))
        for name in ("num_encoder_layers", "sigma_slope", "free_nats", "faithful_scale", "lora_rank", "idf_size"):
            require(getattr(self, name) >= 0, name, "at least 0", getattr(self, name))
        for name in ("dropout", "encoder_dropout", "attention_dropout", "faithful_distance", "diverse_distance"):
            require(0 <= getattr(self, name) < 1, name, "in [0, 1)", getattr(self, name))
        halves = 2 * self.num_attention_heads
        require(
            self.hidden_size % halves == 0, "hidden_size", "a multiple of 2 × num_attention_heads", self.hidden_size
        )
        is_even = self.posterior_size > 0 and self.posterior_size % 2 == 0
        require(is_even, "posterior_size", "positive and even", self.posterior_size)
        for low, high in (("faithful_scale", "diverse_scale"), ("faithful_distance", "diverse_distance")):
            require(getattr(self, high) >= getattr(self, low), high, f"at least {low}", getattr(self, high))
