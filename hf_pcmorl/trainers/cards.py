"""The card that is saved with a model. It holds neither the user's texts nor any path."""

from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

from ..configuration_pcmorl import PCMORLConfig
from ..metrics.display import frontier_table, markdown_table
from ..modeling_pcmorl import PCMORLModel
from ..teachers import TeacherModel
from .checkpoints import TrainerState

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
_TEACHER_CARD = """---
{metadata}
---

# Teacher of {order} sentence order

An hf-pcmorl reward model: it scores how far a text's sentences run in the order of a reference's.

## Use

Install hf-pcmorl (`pip install .` in a clone of its repository), then:

```python
from hf_pcmorl.rewards import TeacherReward

reward = TeacherReward.from_pretrained({location!r})
reward(outputs=["Mix the batter. Bake it. Serve."], references=[["Beat the eggs. Fry them. Serve hot."]])
```

It knows only the words and the kind of text in its data.

## Validation

These are the weights of step {step:,}. Against an unrelated reference, {share:.1f}% of the validation texts earn more \
than their reverse; at step 0, {untrained:.1f}% did. These texts chose the checkpoint, so they are no test.

## Training

{settings}
"""
_SOME_FOLDER = "path/to/this/model"
# What a model of each task reads, an example of that, and its two tags on the Hub.
_TASKS: dict[str, tuple[str, Any, str, str]] = {
    "paraphrase": ("text", "How can I learn to cook?", "text-generation", "paraphrase"),
    "caption": ("picture", "photo.jpg", "image-to-text", "image-captioning"),
    "recipe": ("recipe", {"title": "Omelette", "ingredients": ["2 eggs", "butter"]}, "text-generation", "recipes"),
}
_ORIGINS = {
    "scratch": "The model was trained from scratch, so it knows only the language and the kind of text in its data.",
    "pretrained": "The backbone was tuned in full, and all its weights are here.",
    "adapter": "These weights are a LoRA adapter: the backbone that `config.json` names is loaded with them.",
}


def _checks(config: PCMORLConfig) -> str:
    if config.task == "caption":
        seen = f"pictures through `{Path(config.vision_model).name}`" if config.vision_model else "region features"
        return f"It reads {seen}. Nothing checks a caption against its picture."
    if config.task == "recipe":
        return "Nothing checks that its directions work, or are safe."
    meaning = ", and has an entailment model check its meaning" if config.meaning_model else ""
    return f"The pipeline checks each output's numbers, names and negations{meaning}; it can still be wrong."


def generator_card(model: PCMORLModel, title: str, stage: str, state: TrainerState, repo_id: str | None) -> str:
    config, latest = model.config, state.validations[-1]
    kind, example, pipeline_tag, tag = _TASKS[config.task]
    resolved = {"task": config.task, "fidelity": config.reward_names[0], "rewards": ", ".join(config.reward_names)}
    has_listed_rewards = bool(state.settings.get("rewards"))
    unused = ["fidelity", "alpha", "beta"] * has_listed_rewards + ["both_directions"] * (kind != "text")
    settings = {name: resolved.get(name, value) for name, value in state.settings.items() if name not in unused}
    steering = f" `preference=` takes weights for {resolved['rewards']}." * bool(config.reward_scales)
    return _CARD.format(
        metadata=_metadata(pipeline_tag, tag, "diverse-generation", config.latent),
        title=title,
        parameters=model.num_parameters(),
        backbone=Path(config.backbone_name_or_path or config.backbone).name,
        kind=kind,
        example="regions.npy" if config.feature_size and not config.vision_model else example,
        origin=_ORIGINS["adapter" if config.lora_rank else "pretrained" if config.backbone_config else "scratch"],
        checks=_checks(config) + steering,
        latent=config.latent,
        stage=stage,
        step=state.step,
        location=repo_id or _SOME_FOLDER,
        group_size=state.settings["group_size"],
        validation=frontier_table(latest["frontier"], latest.get("copy_input")),
        settings=_settings(settings),
    )


def teacher_card(model: TeacherModel, state: TrainerState, repo_id: str | None) -> str:
    return _TEACHER_CARD.format(
        metadata=_metadata(None, "reward-model", "sentence-order"),
        order=model.config.order,
        location=repo_id or _SOME_FOLDER,
        step=state.step,
        share=state.validations[-1]["objective"],
        untrained=state.validations[0]["objective"],
        settings=_settings(state.settings),
    )


def _metadata(pipeline_tag: str | None, *tags: str) -> str:
    return ModelCardData(library_name="transformers", pipeline_tag=pipeline_tag, tags=["hf-pcmorl", *tags]).to_yaml()


def _settings(settings: dict[str, Any]) -> str:
    shown = {name: value for name, value in settings.items() if not name.endswith(("_or_path", "_model", "_revision"))}
    rows = [[name, "default" if value is None else str(value)] for name, value in shown.items()]
    return markdown_table(["Setting", "Value"], rows)
