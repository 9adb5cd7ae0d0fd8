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

The model was trained from scratch, so it knows only the language and the kind of text in its training data. Nothing \
checks that an output keeps the input's meaning, names or numbers.

## Validation

Groups of {group_size}, strategy `top1`. These rows chose the checkpoint, so they are no test.

{validation}

## Training

{settings}
"""


def write_training_card(
    folder: Path, objective: Objective, arguments: TrainingArguments, state: TrainerState, repo_id: str | None
) -> None:
    model, latest = objective.model, state.validations[-1]
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="text-generation",
        tags=["hf-pcmorl", "paraphrase", "diverse-generation", model.config.latent],
    )
    settings = [[name, str(value)] for name, value in state.settings.items() if name != "model_name_or_path"]
    card = _CARD.format(
        metadata=metadata.to_yaml(),
        title=objective.title,
        parameters=model.num_parameters(),
        backbone=model.config.backbone,
        latent=model.config.latent,
        stage=objective.description,
        step=state.step,
        location=repo_id or "path/to/this/model",
        group_size=arguments.group_size,
        validation=frontier_table(latest["frontier"], latest["copy_input"]),
        settings=markdown_table(["Setting", "Value"], settings),
    )
    (folder / "README.md").write_text(card, encoding="utf-8")
