"""A pretrained model's weights under our names, and the LoRA adapter that is saved without them."""

from pathlib import Path
from typing import Any

import transformers
from torch import Tensor, nn

from ..errors import InputError
from ..fetching import cached_revision, pinned, pretrained
from ..quiet import quiet_transformers
from .families import FAMILIES
from .pretrained import Network

PREFIX = "backbone.network."


def read_pretrained(name: str, with_lora: bool, **hub_options: Any) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The config fields that a pretrained model fixes, and its weights as they are named in a `PCMORLModel`."""
    is_versioned, hub_options = hub_options.get("revision") is not None, pinned(name, **hub_options)
    try:
        config = transformers.AutoConfig.from_pretrained(name, **hub_options)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot open the backbone {name}: {error}") from error
    if config.model_type not in FAMILIES:
        raise InputError(f"the backbone must be a T5, FLAN-T5 or BART model, but {name} is {config.model_type}")
    with quiet_transformers():
        model, report = pretrained(
            transformers.AutoModelForSeq2SeqLM, name, hub_options, config=config, output_loading_info=True
        )
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"the backbone {name} lacks {len(missing)} weights, such as {missing[0]}")
    # T5's config says "tied" even where the checkpoint, like FLAN-T5's, has a head of its own.
    is_tied = model.lm_head.weight is model.get_input_embeddings().weight
    network = Network(model, is_tied)
    wrapped = {name for name, module in network.named_modules() if with_lora and isinstance(module, nn.Linear)}

    def renamed(key: str) -> str:
        module, _, leaf = key.rpartition(".")
        return PREFIX + (f"{module}.base_layer.{leaf}" if module in wrapped else key)

    described = {key: value for key, value in config.to_diff_dict().items() if key != "task_specific_params"}
    if config.model_type == "t5":  # T5Config reads the output's scaling from this key
        described["tie_word_embeddings"] = described.pop("scale_decoder_outputs")
    if is_versioned and not Path(name).is_dir():  # an adapter fits these weights, wherever the branch moves
        described["revision"] = cached_revision(name, **hub_options).resolved
    fields = {
        "backbone": "pretrained",
        "backbone_name_or_path": str(Path(name).resolve()) if Path(name).is_dir() else name,
        "backbone_config": described,
        "hidden_size": config.d_model,
        "vocab_size": config.vocab_size,
        "tie_word_embeddings": is_tied,
        "pad_token_id": config.pad_token_id,
        "bos_token_id": FAMILIES[config.model_type].start_token(config),
        "eos_token_id": config.eos_token_id,
    }
    return fields, {renamed(key): value for key, value in network.state_dict().items()}


def is_pretrained(name: str) -> bool:
    """Whether a `PCMORLModel`'s weight of this name came from the pretrained model."""
    return name.startswith(PREFIX) and ".lora_" not in name


def lora_layers(model: nn.Module) -> list[Any]:
    return [module for module in model.modules() if hasattr(module, "lora_A")]
