"""PACVAE and PCMORL: one architecture, two training stages."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import GenerationConfig, GenerationMixin, PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init
from transformers.utils import ModelOutput

from . import remote_code
from .backbones import BACKBONES, Memory
from .configuration_pcmorl import PCMORLConfig
from .decoding.settings import search_settings
from .decoding.stepper import Stepper
from .decoding.strategies import decode_groups
from .errors import InputError, UnfinishedTextWarning, require
from .latent import LATENTS
from .ngrams.words import words
from .preference import checked_r, preference_from_r
from .randomness import RowRandom

DEFAULT_R = 0.5
DEFAULT_GROUP_SIZE = 5
IGNORED_LABEL = -100


@dataclass
class PCMORLOutput(ModelOutput):
    """`loss` is L_rec for a token plus the latent's penalty for a text; the other fields have one row an input."""

    loss: Tensor | None = None
    token_log_probs: Tensor | None = None  # (inputs, T), 0 on padding
    penalty: Tensor | None = None  # (inputs,)
    latent_terms: dict[str, Tensor] | None = None  # "kl" and "regularization", where the latent has them


class PreferenceProjection(nn.Linear):
    """Shows the decoder the preference. It starts at zero, so RL starts from exactly the MLE model."""

    SIZE = 8
    GAIN = 10.0  # lets RL's small learning rate bring the output to the scale of z

    def __init__(self, rewards: int) -> None:
        super().__init__(rewards, self.SIZE, bias=False)

    def forward(self, preference: Tensor) -> Tensor:
        return self.GAIN * super().forward(preference.to(self.weight.dtype))


class PCMORLModel(PreTrainedModel):
    """Turns each input into a group of texts, from faithful (r = 0) to diverse (r = 1)."""

    config_class = PCMORLConfig
    base_model_prefix = "pcmorl"
    adjust_generation_fn = GenerationMixin.adjust_generation_fn  # makes from_pretrained read generation_config.json

    def __init__(self, config: PCMORLConfig) -> None:
        config.check()
        super().__init__(config)
        self.latent = LATENTS[config.latent](config)
        self.preference = PreferenceProjection(len(config.reward_names)) if config.condition_on_preference else None
        condition_size = self.latent.size + (self.preference.out_features if self.preference else 0)
        self.backbone = BACKBONES[config.backbone](config, condition_size)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        for name, parameter in module.named_parameters(recurse=False):
            if "bias" in name or isinstance(module, PreferenceProjection):
                init.zeros_(parameter)
            elif parameter.ndim == 1:
                init.ones_(parameter)
            else:
                gain = 1.0 if isinstance(module, nn.Embedding) else 0.6
                init.normal_(parameter, std=gain * parameter.shape[1] ** -0.5)

    def encode(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Memory:
        return self.backbone.encode(*self._checked_inputs(input_ids, attention_mask))

    def group_conditions(self, memory: Memory, preference: Tensor, noise: Tensor) -> Tensor:
        """Conditions (inputs, K, size) from the prior, for (inputs, rewards) weights and (inputs, K, z size) noise."""
        return self._condition(self.latent.draw_group(memory.summary, self._diversity(preference), noise), preference)

    def stepper(self, memory: Memory, conditions: Tensor, limits: Tensor, processors: Sequence[Any] = ()) -> Stepper:
        special = (self.config.bos_token_id, self.config.eos_token_id, self.config.pad_token_id)
        return Stepper(self.backbone, memory, conditions, limits, *special, processors)

    def token_log_probs(
        self, memory: Memory, inputs: Tensor, conditions: Tensor, targets: Tensor, mask: Tensor, temperature: float = 1
    ) -> Tensor:
        """log p of each token of (rows, T) `targets`, and 0 off `mask`. Row i reads the memory row `inputs[i]`."""
        previous = F.pad(targets[:, :-1], (1, 0), value=self.config.bos_token_id)
        hidden, state = self.backbone.decode(previous, self.backbone.start(memory, inputs), memory, conditions)
        logits = self.backbone.logits(hidden, state, memory, mask)
        if temperature != 1:
            logits = logits / temperature
        chosen = logits.log_softmax(-1).gather(1, targets[mask][:, None])[:, 0].float()
        return chosen.new_zeros(mask.shape).masked_scatter(mask, chosen)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        *,
        labels: Tensor,
        r: float | Sequence[float] | Tensor = DEFAULT_R,
        noise: Tensor | None = None,
        dropped: Tensor | None = None,
        kl_weight: float = 1.0,
    ) -> PCMORLOutput:
        """The MLE loss of (inputs, T) `labels`, right-padded with -100 or the pad token.

        `noise`, of shape (inputs, 1, z size), makes the posterior's draw; by default it comes from torch's generator.
        Where `dropped`, of shape (inputs,), is true, the decoder gets z = 0.
        """
        memory = self.encode(input_ids, attention_mask)
        mask = (labels != IGNORED_LABEL) & (labels != self.config.pad_token_id)
        targets = labels.masked_fill(~mask, self.config.pad_token_id)
        preference = preference_from_r(checked_r(r, len(labels))).to(self.device)
        if noise is None:
            noise = torch.randn(len(labels), 1, self.latent.size, device=self.device)
        embedded = self.backbone.embed(targets)
        z, terms = self.latent.infer(memory.summary, self._diversity(preference), noise, embedded, mask)
        if dropped is not None:
            z = z.masked_fill(dropped[:, None, None], 0)
        inputs = torch.arange(len(labels), device=self.device)
        log_probs = self.token_log_probs(memory, inputs, self._condition(z, preference)[:, 0], targets, mask)
        penalty = log_probs.new_zeros(len(labels)) + self.latent.penalty(terms, kl_weight)
        return PCMORLOutput(-log_probs.sum() / mask.sum() + penalty.mean(), log_probs, penalty, terms)

    @torch.no_grad()
    def generate(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        *,
        r: float | Sequence[float] | Tensor = DEFAULT_R,
        group_size: int = DEFAULT_GROUP_SIZE,
        strategy: str = "top1",
        seed: int | None = None,
        tokenizer: PreTrainedTokenizerBase | None = None,
        generation_config: GenerationConfig | None = None,
        **generation_fields: Any,
    ) -> Tensor:
        """Token ids of shape (inputs × group_size, length), an input's rows adjacent, each opening with BOS.

        Args:
            r: 0 asks for fidelity and 1 for diversity; one number, or one for each input.
            strategy: "top1" keeps each latent's best text; "distinct" takes distinct texts from all their beams.
            seed: fixes each input's group, whatever else is in the batch. By default it comes from torch's generator.
            tokenizer: makes "distinct" compare words rather than token ids.
            generation_config, generation_fields: `GenerationConfig` fields; one that is not supported is refused.
        """
        settings = search_settings(self, generation_config, generation_fields, strategy, group_size)
        input_ids, mask = self._checked_inputs(input_ids, attention_mask)
        preference = preference_from_r(checked_r(r, len(input_ids))).to(self.device)
        require(seed is None or isinstance(seed, Integral), "seed", "a whole number", seed)
        seed = int(torch.randint(2**62, ()) if seed is None else seed)
        lengths = mask.sum(1)
        contents = (ids[:length] for ids, length in zip(input_ids.tolist(), lengths.tolist(), strict=True))
        random = RowRandom(((seed, content) for content in contents), self.device)

        memory = self.backbone.encode(input_ids, mask)
        slots = settings.group_size if self.latent.size or settings.do_sample else 1
        conditions = self.group_conditions(memory, preference, random.normal(slots, self.latent.size))
        stepper = self.stepper(memory, conditions, settings.limits(lengths), settings.processors)

        def identity(ids: list[int]) -> tuple[Any, ...]:
            return tuple(ids if tokenizer is None else words(tokenizer.decode(ids, skip_special_tokens=True)))

        tokens = decode_groups(stepper, settings, random, identity).flatten(0, 1)
        if unfinished := int((tokens != self.config.eos_token_id).all(1).sum()):
            warnings.warn(UnfinishedTextWarning.counting(unfinished, len(tokens)), stacklevel=3)
        return F.pad(tokens, (1, 0), value=self.config.bos_token_id)

    def _checked_inputs(self, input_ids: Tensor, attention_mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """Ids and a boolean mask, with all padding on the right and none to spare."""
        if not isinstance(input_ids, Tensor) or input_ids.ndim != 2 or len(input_ids) == 0:
            raise InputError("input_ids must be a tensor of shape (inputs, length): tokenize with return_tensors='pt'")
        mask = input_ids != self.config.pad_token_id if attention_mask is None else attention_mask.bool()
        empty = ~(mask & (input_ids != self.config.eos_token_id)).any(1)
        if empty.any():
            raise InputError(f"input {int(empty.nonzero()[0]) + 1} is empty")
        longest, row = (int(value) for value in mask.sum(1).max(0))
        if longest > self.config.max_text_tokens:
            raise InputError(f"input {row + 1} has {longest} tokens; the limit is {self.config.max_text_tokens}")
        order = (~mask).argsort(dim=1, stable=True)[:, :longest]
        return input_ids.gather(1, order), mask.gather(1, order)

    def _diversity(self, preference: Tensor) -> Tensor:
        return preference[:, self.config.reward_names.index(self.config.diversity_reward)]

    def _condition(self, z: Tensor, preference: Tensor) -> Tensor:
        if self.preference is not None:
            z = torch.cat([z, self.preference(preference)[:, None].expand(-1, z.shape[1], -1)], dim=-1)
        return z.to(self.dtype)

    @classmethod
    def can_generate(cls) -> bool:
        return True

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoModel") -> None:
        """Do nothing: transformers would copy this file, without the subpackages it needs, into every later save."""

    def save_pretrained(self, save_directory: str | Path, is_main_process: bool = True, **kwargs: Any) -> None:
        self.config.auto_map = remote_code.AUTO_MAP
        super().save_pretrained(save_directory, is_main_process=is_main_process, **kwargs)
        if is_main_process:
            remote_code.write_loader(save_directory)
