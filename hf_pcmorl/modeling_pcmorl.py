"""PACVAE and PCMORL: one architecture, two training stages."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import GenerationConfig, GenerationMixin, PreTrainedTokenizerBase
from transformers.utils import SAFE_WEIGHTS_NAME, ModelOutput, cached_file

from .backbones import BACKBONES, Memory
from .backbones.weights import is_pretrained, lora_layers, read_pretrained
from .configuration_pcmorl import DEFAULT_MEANING_MODEL, PCMORLConfig
from .decoding.settings import default_limits, search_settings
from .decoding.stepper import Stepper
from .decoding.strategies import gather, search
from .defaults import DEFAULT_GROUP_SIZE
from .errors import InputError, UnfinishedTextWarning, require
from .fetching import HUB_OPTIONS, access_of, pinned
from .grouping import Keep, checked_keep, paper_groups, refuse_idle_keep, selected_groups
from .inputs import checked_features, checked_ids, contents
from .latent import LATENTS
from .latent.edits import EDIT_SIZE, asked_edit, observed_edit
from .layers import ZeroLinear, chosen_log_probs
from .pictures.vision import load_image_processor, vision_encoder
from .preference import R, Weights, preference_of
from .quiet import quiet_transformers
from .randomness import RowRandom
from .saving import SavedModel

if TYPE_CHECKING:
    from .ngrams.idf import IDF
    from .rewards.meaning import Entailment

IGNORED_LABEL = -100


@dataclass
class PCMORLOutput(ModelOutput):
    """`loss` is L_rec for a token plus the latent's penalty for a text; the other fields have one row an input."""

    loss: Tensor | None = None
    token_log_probs: Tensor | None = None  # (inputs, T), 0 on padding
    penalty: Tensor | None = None  # (inputs,)
    latent_terms: dict[str, Tensor] | None = None  # "kl" and "regularization", where the latent has them


class PreferenceProjection(ZeroLinear):
    """Shows the decoder the preference. It starts at zero, so RL starts from exactly the MLE model."""

    SIZE = 8
    GAIN = 10.0  # lets RL's small learning rate bring the output to the scale of z

    def __init__(self, rewards: int) -> None:
        super().__init__(rewards, self.SIZE)

    def forward(self, preference: Tensor) -> Tensor:
        return self.GAIN * super().forward(preference.to(self.weight.dtype))


class PCMORLModel(SavedModel):
    """Turns each input into a group of texts, from faithful (r = 0) to diverse (r = 1)."""

    config_class = PCMORLConfig
    base_model_prefix = "pcmorl"
    output_modalities = ("text",)  # a pipeline's repr reads it
    adjust_generation_fn = GenerationMixin.adjust_generation_fn  # makes from_pretrained read generation_config.json

    def __init__(self, config: PCMORLConfig) -> None:
        config.check()
        super().__init__(config)
        self.latent = LATENTS[config.latent](config)
        self.preference = PreferenceProjection(len(config.reward_names)) if config.condition_on_preference else None
        condition_size = self.latent.size + (self.preference.out_features if self.preference else 0)
        condition_size += EDIT_SIZE * config.condition_on_edit
        self.backbone = BACKBONES[config.backbone](config, condition_size)
        self.register_buffer("idf", torch.zeros(config.idf_size, 2, dtype=torch.long) if config.idf_size else None)
        self.image_processor: Any = None
        self._hub_access: dict[str, Any] = {}
        self.post_init()

    def encode(
        self, input_ids: Tensor | None = None, attention_mask: Tensor | None = None, features: Tensor | None = None
    ) -> Memory:
        return self.backbone.encode(*self._checked_inputs(input_ids, attention_mask, features, None))

    def see(self, pixel_values: Tensor) -> Tensor:
        """The features of processed pictures. The frozen encoder is no part of this model: first use fetches it."""
        if self.config.vision_model is None:
            raise InputError("this model reads region features, not pixel_values")
        if not isinstance(pixel_values, Tensor) or pixel_values.ndim != 4:
            raise InputError("pixel_values must be a batch of pictures: call the processor with return_tensors='pt'")
        encoder = vision_encoder(self.config.vision_model, self.device, **self._hub_access)
        return encoder(pixel_values, self.config.vision_grid)

    def group_conditions(self, memory: Memory, preference: Tensor, noise: Tensor) -> Tensor:
        """Conditions (inputs, K, size) from the prior, for (inputs, rewards) weights and (inputs, K, z size) noise."""
        r = self._diversity(preference)
        distance = self.config.faithful_distance + (self.config.diverse_distance - self.config.faithful_distance) * r
        edit = asked_edit(distance) if self.config.condition_on_edit else None
        return self._condition(self.latent.draw_group(memory.summary, r, noise), preference, edit)

    def stepper(self, memory: Memory, conditions: Tensor, limits: Tensor, processors: Sequence[Any] = ()) -> Stepper:
        special = (self.config.bos_token_id, self.config.eos_token_id, self.config.pad_token_id)
        return Stepper(self.backbone, memory, conditions, limits, *special, processors)

    def token_log_probs(
        self, memory: Memory, inputs: Tensor, conditions: Tensor, targets: Tensor, mask: Tensor, temperature: float = 1
    ) -> Tensor:
        """log p of each token of (rows, T) `targets`, and 0 off `mask`. Row i reads the memory row `inputs[i]`."""
        previous = F.pad(targets[:, :-1], (1, 0), value=self.config.bos_token_id)
        hidden, state = self.backbone.decode(previous, self.backbone.start(memory, inputs), memory, conditions, mask)
        chosen = chosen_log_probs(self.backbone.logits(hidden, state, memory, mask), targets[mask], temperature)
        return chosen.new_zeros(mask.shape).masked_scatter(mask, chosen)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        *,
        labels: Tensor,
        features: Tensor | None = None,
        pixel_values: Tensor | None = None,
        r: R | None = None,
        preference: Tensor | None = None,
        noise: Tensor | None = None,
        dropped: Tensor | None = None,
        kl_weight: float = 1.0,
        memory: Memory | None = None,
    ) -> PCMORLOutput:
        """The MLE loss of (inputs, T) `labels`, right-padded with -100 or the pad token.

        `noise`, of shape (inputs, 1, z size), makes the posterior's draw; by default it comes from torch's generator.
        Where `dropped`, of shape (inputs,), is true, the decoder gets z = 0. `preference`, of shape (inputs, rewards),
        stands in place of `r`. `memory` saves encoding the inputs again.
        """
        sources, source_mask = self._checked_inputs(input_ids, attention_mask, features, pixel_values)
        memory = memory or self.backbone.encode(sources, source_mask)
        if (labels[:, 0] == self.config.bos_token_id).all():  # BART's tokenizer opens a text with the start token
            labels, sources, source_mask = labels[:, 1:], sources[:, 1:], source_mask[:, 1:]
        mask = (labels != IGNORED_LABEL) & (labels != self.config.pad_token_id)
        targets = labels.masked_fill(~mask, self.config.pad_token_id)
        if preference is None:
            preference = preference_of(self.config, r, None, len(labels)).to(self.device)
        if noise is None:
            noise = torch.randn(len(labels), 1, self.latent.size, device=self.device)
        embedded = self.backbone.embed(targets)
        z, terms = self.latent.infer(memory.summary, self._diversity(preference), noise, embedded, mask)
        edit = observed_edit(sources, source_mask, targets, mask) if self.config.condition_on_edit else None
        inputs = torch.arange(len(labels), device=self.device)
        if dropped is not None:
            z = z.masked_fill(dropped[:, None, None], 0)
        log_probs = self.token_log_probs(memory, inputs, self._condition(z, preference, edit)[:, 0], targets, mask)
        penalty = log_probs.new_zeros(len(labels)) + self.latent.penalty(terms, kl_weight)
        return PCMORLOutput(-log_probs.sum() / mask.sum() + penalty.mean(), log_probs, penalty, terms)

    @torch.no_grad()
    def generate(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        *,
        features: Tensor | None = None,
        pixel_values: Tensor | None = None,
        r: R | None = None,
        preference: Weights | None = None,
        group_size: int = DEFAULT_GROUP_SIZE,
        strategy: str = "top1",
        seed: int | None = None,
        tokenizer: PreTrainedTokenizerBase | None = None,
        keep: Keep = None,
        generation_config: GenerationConfig | None = None,
        **generation_fields: Any,
    ) -> Tensor:
        """Token ids of shape (inputs × group_size, length), an input's rows adjacent, each opening with BOS.

        Args:
            pixel_values, features: what a captioner reads in place of `input_ids`: its image processor's output, or
                (inputs, items, feature size) vectors, padded with zeros or under `attention_mask`.
            r: 0 asks for fidelity and 1 for diversity; one number, or one for each input. By default 0.5.
            preference: a weight for some of `config.reward_names`. Given `r` too, they share out 1 − r.
            strategy: "top1" keeps each latent's best text; "distinct" takes distinct texts from all their beams;
                "select" chooses checked paraphrases from a pool, and leaves a row empty where it has too few.
            seed: fixes each input's group, whatever else is in the batch. By default it comes from torch's generator.
            tokenizer: needed by "select" and `allow_copies=False`; makes "distinct" compare words, not ids.
            keep: phrases that "select" must keep; one list, or one for each input.
            generation_config, generation_fields: `GenerationConfig` fields; one that is not supported is refused.
        """
        settings = search_settings(self, generation_config, generation_fields, strategy, group_size)
        items, mask = self._checked_inputs(input_ids, attention_mask, features, pixel_values)
        weights = preference_of(self.config, r, preference, len(items)).to(self.device)
        require(seed is None or isinstance(seed, Integral), "seed", "a whole number", seed)
        seed = int(torch.randint(2**62, ()) if seed is None else seed)
        marks = contents(items, mask)
        random = RowRandom(((seed, mark) for mark in marks), self.device)
        sources = marks if self.config.task == "paraphrase" else [[] for _ in marks]  # with no words to copy or keep
        if tokenizer is None and not settings.allow_copies:
            raise InputError("strategy='select' and allow_copies=False read the texts: pass tokenizer=")
        refuse_idle_keep(keep, strategy, self.config.task)

        with ThreadPoolExecutor(1) as meanwhile:
            if strategy == "select" and self.config.meaning_model:
                meanwhile.submit(self.entailment)  # a first call opens it while the weights are laid out
            memory = self.backbone.encode_for_search(items, mask, settings.precision)
        slots = settings.slots if self.latent.size or settings.do_sample or settings.diversity_penalty else 1
        conditions = self.group_conditions(memory, weights, random.normal(slots, self.latent.size))
        limits = settings.limits(default_limits(mask, self.config))
        candidates = search(self.stepper(memory, conditions, limits, settings.processors), settings, random, sources)
        if strategy == "select":
            all_r, kept = self._diversity(weights).tolist(), checked_keep(keep, len(sources))
            groups = selected_groups(self, candidates, sources, all_r, settings.group_size, kept, tokenizer)
        else:
            groups = paper_groups(candidates, sources, settings, tokenizer)
        tokens = gather(candidates, groups, self.config.eos_token_id, self.config.pad_token_id).flatten(0, 1)
        if unfinished := int((tokens != self.config.eos_token_id).all(1).sum()):
            warnings.warn(UnfinishedTextWarning.counting(unfinished, len(tokens)), stacklevel=3)
        return F.pad(tokens, (1, 0), value=self.config.bos_token_id)

    def _checked_inputs(
        self, input_ids: Tensor | None, mask: Tensor | None, features: Tensor | None, pixel_values: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        if not self.config.feature_size:
            if features is not None or pixel_values is not None:
                raise InputError("this model reads text, not pictures: give input_ids")
            return checked_ids(input_ids, mask, self.config)
        items, mask = checked_features(features if pixel_values is None else self.see(pixel_values), mask, self.config)
        return items.to(self.dtype), mask

    def _diversity(self, preference: Tensor) -> Tensor:
        return preference[:, self.config.reward_names.index(self.config.diversity_reward)]

    def _condition(self, z: Tensor, preference: Tensor, edit: Tensor | None) -> Tensor:
        shared = [] if self.preference is None else [self.preference(preference)]
        shared += [] if edit is None else [edit]
        return torch.cat([z, *(part[:, None].expand(-1, z.shape[1], -1) for part in shared)], dim=-1).to(self.dtype)

    @classmethod
    def from_backbone(cls, name_or_path: str | Path, **config_fields: Any) -> "PCMORLModel":
        """A new model on a pretrained T5, FLAN-T5 or BART. It gives that model's logits, whatever r and z are.

        It takes the Hub's options too. The commit that `revision` names is saved, for an adapter to be loaded on.
        """
        hub_options = {name: config_fields.pop(name) for name in HUB_OPTIONS if name in config_fields}
        fixed, weights = read_pretrained(str(name_or_path), config_fields.get("lora_rank", 0) > 0, **hub_options)
        if clashes := sorted(config_fields.keys() & fixed.keys()):
            raise InputError(f"{clashes[0]} cannot be set: the pretrained backbone decides it")
        with quiet_transformers():  # it would list every weight that is ours as missing
            model = super().from_pretrained(None, config=PCMORLConfig(**config_fields, **fixed), state_dict=weights)
        model._hub_access = access_of(hub_options)
        for layer in lora_layers(model):
            layer.reset_lora_parameters("default", True)
        return model.freeze_pretrained()

    @classmethod
    def from_pretrained(cls, name_or_path: str | Path, *arguments: Any, **options: Any) -> Any:
        """As in transformers. The folder of a LoRA model holds only what was trained: the rest is its backbone's."""
        options = pinned(name_or_path, **options)
        access = access_of(options)
        location = {name: options[name] for name in (*HUB_OPTIONS, "subfolder") if options.get(name) is not None}
        config = options.get("config") or PCMORLConfig.from_pretrained(name_or_path, **location)
        if config.lora_rank:
            config.update({name: options.pop(name) for name in list(options) if name in PCMORLConfig.__annotations__})
            revision = config.backbone_config.get("revision")
            weights = read_pretrained(config.backbone_name_or_path, True, revision=revision, **access)[1]
            weights |= load_file(cached_file(name_or_path, SAFE_WEIGHTS_NAME, **location))
            options |= {"config": config, "state_dict": weights}
        loaded = super().from_pretrained(None if config.lora_rank else name_or_path, *arguments, **options)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if config.lora_rank:
            model.generation_config = GenerationConfig.from_pretrained(name_or_path, **location)
        if model.config.vision_model:
            model.image_processor = load_image_processor(name_or_path, **location)
        model.freeze_pretrained()._hub_access = access
        return loaded

    def entailment(self) -> "Entailment":
        """The model that judges meaning. It is no part of this one, and is fetched on first use as this one was."""
        from .rewards.meaning import entailment_model

        return entailment_model(self.config.meaning_model or DEFAULT_MEANING_MODEL, self.device, **self._hub_access)

    def set_rewards(self, names: list[str]) -> None:
        """Make the preference one over these rewards. What the decoder was shown of any others is forgotten."""
        if self.preference is not None and names != self.config.reward_names:
            self.preference = PreferenceProjection(len(names)).to(self.device)
            nn.init.zeros_(self.preference.weight)
        self.config.reward_names = names
        steering: Any = getattr(self.backbone, "steering", None)
        if self.preference is not None and isinstance(steering, ZeroLinear) and not self.preference.weight.any():
            # Two layers of zeros in a row would give each other no gradient. One is enough to change nothing.
            with torch.no_grad():
                steering.weight[:, self.latent.size :][:, : PreferenceProjection.SIZE] = 0
                drawn = torch.randn(self.preference.weight.shape, generator=torch.Generator().manual_seed(0))
                self.preference.weight.copy_(drawn / PreferenceProjection.GAIN)

    def set_idf(self, table: Any, documents: int) -> None:
        """Keep a `common_ngrams` table, which `strategy="select"` weighs n-grams by."""
        self.config.idf_size, self.config.idf_documents = len(table), documents
        self.idf = torch.as_tensor(table, device=self.device) if len(table) else None

    def saved_idf(self) -> "IDF":
        from .ngrams.idf import SavedIDF  # it brings numba

        table = torch.zeros(0, 2, dtype=torch.long) if self.idf is None else self.idf.cpu()
        return SavedIDF(table.numpy(), self.config.idf_documents)

    def freeze_pretrained(self) -> "PCMORLModel":
        """Under LoRA, leave trainable only what is saved."""
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(not (self.config.lora_rank and is_pretrained(name)))
        return self

    @classmethod
    def can_generate(cls) -> bool:
        return True

    def save_pretrained(self, save_directory: str | Path, is_main_process: bool = True, **kwargs: Any) -> None:
        if self.config.lora_rank:
            weights = kwargs.get("state_dict") or self.state_dict()
            kwargs["state_dict"] = {name: value for name, value in weights.items() if not is_pretrained(name)}
        super().save_pretrained(save_directory, is_main_process=is_main_process, **kwargs)
        if is_main_process and self.image_processor is not None:
            self.image_processor.save_pretrained(save_directory)
