"""The model that a run starts from."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from ..configuration_pcmorl import PCMORLConfig
from ..data.rows import Row
from ..data.vocabulary import subword_tokenizer, word_tokenizer
from ..loading import load_model
from ..modeling_pcmorl import PCMORLModel
from ..ngrams.idf import common_ngrams
from .arguments import TrainingArguments
from .mle import MLEArguments


def starting_model(
    arguments: TrainingArguments, model_fields: dict[str, Any], rows: Sequence[Row]
) -> tuple[PCMORLModel, PreTrainedTokenizerBase]:
    """A saved model, or a new one: on a pretrained backbone, or from scratch with a vocabulary of the rows' own."""
    if arguments.model_name_or_path is not None:
        return load_model(arguments.model_name_or_path, model_fields)
    assert isinstance(arguments, MLEArguments)
    torch.manual_seed(arguments.seed)
    fields = dict(model_fields)
    if (backbone := fields.pop("backbone_name_or_path", None)) is not None:
        model = PCMORLModel.from_backbone(backbone, **fields)
        tokenizer = AutoTokenizer.from_pretrained(backbone, split_special_tokens=True)
    else:
        config = PCMORLConfig(**fields)
        texts = [text for row in rows for text in (row.source, *row.references)]
        if arguments.vocabulary == "word":
            tokenizer = word_tokenizer(texts, config.vocab_size, arguments.min_word_count)
        else:
            tokenizer = subword_tokenizer(texts, config.vocab_size)
        config.vocab_size = len(tokenizer)
        model = PCMORLModel(config)
    model.generation_config.suppress_tokens = _unwritable_tokens(model.config, tokenizer) or None
    model.set_idf(*common_ngrams([row.references for row in rows]))
    return model, tokenizer


def _unwritable_tokens(config: PCMORLConfig, tokenizer: PreTrainedTokenizerBase) -> list[int]:
    """Ids that decode to nothing: the unknown token, T5's sentinels, and outputs that have no token at all."""
    own = {config.pad_token_id, config.bos_token_id, config.eos_token_id}
    return sorted({*tokenizer.all_special_ids, *range(len(tokenizer), config.vocab_size)} - own)
