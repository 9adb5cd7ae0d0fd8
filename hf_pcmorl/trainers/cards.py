"""The card that is saved with a model. It holds neither the user's texts nor any path."""

from pathlib import Path

from huggingface_hub import ModelCardData

from ..configuration_pcmorl import PCMORLConfig
from ..metrics.display import frontier_table, markdown_table
from .arguments import TrainingArguments
from .checkpoints import TrainerState
from .objective import Objective

_CARD = """---
{metadata}
---

# {title}

An hf-pcmorl model: it turns one {kind} into a group of texts, with a dial `r` that runs from faithful (0) to \
diverse (1). It has {parameters:,} parameters, the `{backbone}` backbone and the `{latent}` latent. Its last stage of \
training was {stage}; these are the weights of step {step:,}, the best on validation.

## Use

Install hf-pcmorl (`pip install .` in a clone of its repository), then:

```python
import hf_pcmorl

pipe = hf_pcmorl.pipeline({location!r})
pipe({example!r}, r=0.8, group_size=5, seed=0)
```

{origin} {checks}

## Validation

Groups of {group_size}, strategy `top1`. These rows chose the checkpoint, so they are no test.

{validation}

## Training

{settings}
"""
_ORIGINS = {
    "scratch": "The model was trained from scratch, so it knows only the language and the kind of text in its data.",
    "pretrained": "The backbone was tuned in full, and all its weights are here.",
    "adapter": "These weights are a LoRA adapter: the backbone that `config.json` names is loaded with them.",
}


def _checks(config: PCMORLConfig) -> str:
    if config.task == "caption":
        seen = f"pictures through `{Path(config.vision_model).name}`" if config.vision_model else "region features"
        return f"It reads {seen}. Nothing checks a caption against its picture."
    meaning = ", and has an entailment model check its meaning" if config.meaning_model else ""
    return f"The pipeline checks each output's numbers, names and negations{meaning}; it can still be wrong."


def write_training_card(
    folder: Path, objective: Objective, arguments: TrainingArguments, state: TrainerState, repo_id: str | None
) -> None:
    model, latest = objective.model, state.validations[-1]
    config, captions = model.config, model.config.task == "caption"
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="image-to-text" if captions else "text-generation",
        tags=["hf-pcmorl", "image-captioning" if captions else "paraphrase", "diverse-generation", config.latent],
    )
    resolved = {"task": config.task, "reward": config.reward_names[0]}
    settings = [
        [name, str(resolved.get(name, "default" if value is None else value))]
        for name, value in state.settings.items()
        if not name.endswith(("_or_path", "_model"))
    ]
    backbone = Path(model.config.backbone_name_or_path or model.config.backbone).name
    card = _CARD.format(
        metadata=metadata.to_yaml(),
        title=objective.title,
        parameters=model.num_parameters(),
        backbone=backbone,
        kind="picture" if captions else "text",
        example=("photo.jpg" if config.vision_model else "regions.npy") if captions else "How can I learn to cook?",
        origin=_ORIGINS["adapter" if config.lora_rank else "pretrained" if config.backbone_config else "scratch"],
        checks=_checks(config),
        latent=model.config.latent,
        stage=objective.description,
        step=state.step,
        location=repo_id or "path/to/this/model",
        group_size=arguments.group_size,
        validation=frontier_table(latest["frontier"], latest.get("copy_input")),
        settings=markdown_table(["Setting", "Value"], settings),
    )
    (folder / "README.md").write_text(card, encoding="utf-8")
