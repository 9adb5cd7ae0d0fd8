"""The card that is saved with a model. It holds neither the user's texts nor any path."""

from pathlib import Path

from huggingface_hub import ModelCardData

from ..metrics.display import frontier_table, markdown_table
from .arguments import TrainingArguments
from .checkpoints import TrainerState
from .objective import Objective

_CARD = """---
{metadata}
---

# {title}

An hf-pcmorl model: it turns one text into a group of texts, with a dial `r` that runs from faithful (0) to \
diverse (1). It has {parameters:,} parameters, the `{backbone}` backbone and the `{latent}` latent. Its last stage of \
training was {stage}; these are the weights of step {step:,}, the best on validation.

## Use

Install hf-pcmorl (`pip install .` in a clone of its repository), then:

```python
import hf_pcmorl

pipe = hf_pcmorl.pipeline({location!r})
pipe("How can I learn to cook?", r=0.8, group_size=5, seed=0)
```

{origin} The pipeline checks each output's numbers, names and negations{meaning_check}; it can still be wrong.

## Validation

Groups of {group_size}, strategy `top1`. These rows chose the checkpoint, so they are no test.

{validation}

## Training

{settings}
"""
_ORIGINS = {
    "xlan": "The model was trained from scratch, so it knows only the language and the kind of text in its data.",
    "pretrained": "The backbone was tuned in full, and all its weights are here.",
    "adapter": "These weights are a LoRA adapter: the backbone that `config.json` names is loaded with them.",
}


def write_training_card(
    folder: Path, objective: Objective, arguments: TrainingArguments, state: TrainerState, repo_id: str | None
) -> None:
    model, latest = objective.model, state.validations[-1]
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="text-generation",
        tags=["hf-pcmorl", "paraphrase", "diverse-generation", model.config.latent],
    )
    settings = [
        [name, str(value)] for name, value in state.settings.items() if not name.endswith(("_or_path", "_model"))
    ]
    backbone = Path(model.config.backbone_name_or_path or model.config.backbone).name
    card = _CARD.format(
        metadata=metadata.to_yaml(),
        title=objective.title,
        parameters=model.num_parameters(),
        backbone=backbone,
        origin=_ORIGINS["adapter" if model.config.lora_rank else model.config.backbone],
        meaning_check=", and has an entailment model check its meaning" if model.config.meaning_model else "",
        latent=model.config.latent,
        stage=objective.description,
        step=state.step,
        location=repo_id or "path/to/this/model",
        group_size=arguments.group_size,
        validation=frontier_table(latest["frontier"], latest.get("copy_input")),
        settings=markdown_table(["Setting", "Value"], settings),
    )
    (folder / "README.md").write_text(card, encoding="utf-8")
