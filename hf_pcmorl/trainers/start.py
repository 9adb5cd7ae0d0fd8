"""The model that a run starts from."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from ..configuration_pcmorl import DEFAULT_VISION_MODEL, PCMORLConfig
from ..data.rows import Row
from ..data.vocabulary import subword_tokenizer, word_tokenizer
from ..errors import InputError, require
from ..fetching import pinned
from ..modeling_pcmorl import PCMORLModel
from ..ngrams.idf import common_ngrams
from ..pictures.features import given_features
from ..pictures.picture import Picture
from ..pictures.vision import load_image_processor, pixel_values, vision_encoder
from ..teachers import TeacherConfig, TeacherModel
from .arguments import GeneratorArguments, TrainingArguments
from .mle import MLEArguments
from .teacher import TeacherArguments, documents

Loaded = tuple[PCMORLModel, PreTrainedTokenizerBase]


def saved_start(
    load: Callable[..., Any], checkpoint: Path | None, arguments: TrainingArguments, model_fields: dict[str, Any]
) -> Any:
    """The checkpoint's model and tokenizer, else those that the arguments name, else None."""
    if checkpoint is not None:
        return load(checkpoint)
    if arguments.model_name_or_path is not None:
        return load(arguments.model_name_or_path, model_fields, revision=arguments.model_revision)
    if arguments.model_revision and "backbone_name_or_path" not in model_fields:
        raise InputError("--model_revision needs --model_name_or_path or --backbone_name_or_path")
    return None


def task_of(arguments: GeneratorArguments, model_fields: dict[str, Any], saved: Loaded | None) -> str:
    """How to read the data. A saved model or a vision model decides it, and a pretrained backbone reads no pictures."""
    allowed = ["caption"] if "vision_model" in model_fields else []
    if saved is not None:
        allowed = [saved[0].config.task]
    elif "backbone_name_or_path" in model_fields:
        allowed = ["paraphrase", "recipe"]
    if not allowed:
        return arguments.task
    require(arguments.task in ("auto", *allowed), "task", f"{' or '.join(allowed)} for this model", arguments.task)
    return allowed[0] if arguments.task == "auto" else arguments.task


def new_model(arguments: GeneratorArguments, model_fields: dict[str, Any], rows: Sequence[Row]) -> Loaded:
    """A model on a pretrained backbone, or from scratch with a vocabulary of the rows' own."""
    assert isinstance(arguments, MLEArguments)
    torch.manual_seed(arguments.seed)
    fields = dict(model_fields)
    if (backbone := fields.pop("backbone_name_or_path", None)) is not None:
        model = PCMORLModel.from_backbone(backbone, revision=arguments.model_revision, **fields)
        tokenizer = AutoTokenizer.from_pretrained(
            backbone, split_special_tokens=True, **pinned(backbone, revision=arguments.model_revision)
        )
    else:
        config = PCMORLConfig(**fields)
        texts = [text for row in rows for text in row.texts]
        if arguments.vocabulary == "word":
            tokenizer = word_tokenizer(texts, config.vocab_size, arguments.min_word_count)
        else:
            tokenizer = subword_tokenizer(texts, config.vocab_size)
        config.vocab_size = len(tokenizer)
        if config.backbone == "recipe":
            require(arguments.vocabulary == "subword", "vocabulary", "subword for the recipe backbone", "word")
            config.line_break_token_id = tokenizer("a\n", add_special_tokens=False)["input_ids"][-1]
        model = _captioner(config, first) if isinstance(first := rows[0].source, Picture) else PCMORLModel(config)
    model.generation_config.suppress_tokens = _unwritable_tokens(model.config, tokenizer) or None
    model.set_idf(*common_ngrams([row.references for row in rows]))
    return model, tokenizer


def new_teacher(
    arguments: TeacherArguments, model_fields: dict[str, Any], rows: Sequence[Row]
) -> tuple[TeacherModel, PreTrainedTokenizerBase]:
    torch.manual_seed(arguments.seed)
    config = TeacherConfig(**model_fields)
    tokenizer = word_tokenizer(documents(rows), config.vocab_size, arguments.min_word_count)
    config.vocab_size = len(tokenizer)
    return TeacherModel(config), tokenizer


def _captioner(config: PCMORLConfig, picture: Picture) -> PCMORLModel:
    """A model for features of the size that this picture has, or that the vision model gives it."""
    processor = None
    if picture.has_features:
        config.vision_model, config.feature_size = None, given_features(picture, cached=True).shape[1]
    else:
        config.vision_model = config.vision_model or DEFAULT_VISION_MODEL
        processor = load_image_processor(config.vision_model)
        with torch.random.fork_rng([]):  # loading draws numbers, but only the first time in a process
            encoder = vision_encoder(config.vision_model, torch.device("cpu"))
        config.feature_size = encoder(pixel_values(processor, picture), config.vision_grid).shape[-1]
    model = PCMORLModel(config)
    model.image_processor = processor
    return model


def _unwritable_tokens(config: PCMORLConfig, tokenizer: PreTrainedTokenizerBase) -> list[int]:
    """Ids that decode to nothing: the unknown token, T5's sentinels, and outputs that have no token at all."""
    own = {config.pad_token_id, config.bos_token_id, config.eos_token_id}
    return sorted({*tokenizer.all_special_ids, *range(len(tokenizer), config.vocab_size)} - own)
