"""Tiny samples of the saved format, which later code must still open.

For a new format, run `PYTHONPATH=tests python tests/saved/format_samples.py`. It never replaces a format's samples.
"""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import torch
from pretrained_stand_ins import save_backbone
from recipe_stand_ins import save_recipes
from support import EXAMPLES, flags, teacher_flags
from transformers import AutoModel, AutoTokenizer

from hf_pcmorl.rewards import TeacherReward
from hf_pcmorl.saving import FORMAT_VERSION
from hf_pcmorl.trainers.checkpoints import OutputFolder, read_state
from hf_pcmorl.trainers.launch import train_mle, train_teacher

SAMPLES = Path(__file__).resolve().parent / f"format_{FORMAT_VERSION}"
STEPS = 150
_SHARED = {"train_file": "rows.jsonl", "save_total_limit": 1, "latent_size": 4, "posterior_size": 4}
_SOURCES = ["How can I learn to cook?", "Is Oslo costly?"]


def model_flags(steps):
    """A constant rate, so that a resumed run is the unbroken one."""
    sizes = {"hidden_size": 12, "num_attention_heads": 2, "vocab_size": 300}
    schedule = {"max_steps": steps, "lr_scheduler_type": "constant", "learning_rate": 0.02}
    return flags("model", **_SHARED | sizes | schedule)


def generator_outputs(name):
    model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    batch = tokenizer(_SOURCES, text_target=_SOURCES[::-1], padding=True, return_tensors="pt")
    with torch.no_grad():
        log_probs = model(**batch, r=0.8, noise=torch.ones(2, 1, 4)).token_log_probs.sum(1)
    del batch["labels"]
    ids = model.generate(**batch, r=0.8, group_size=2, seed=0, min_new_tokens=8, max_new_tokens=8)
    return {"log_probs": log_probs.tolist(), "texts": tokenizer.batch_decode(ids)}


def teacher_outputs(steps):
    orders = ["\n".join(steps), "\n".join(steps[::-1])]
    return TeacherReward.from_pretrained("teacher")(orders, [orders[:1]] * 2)


def loss_after_resuming():
    """The mean loss of three more steps, which depends on the optimiser's state and on the order of the batches."""
    train_mle(model_flags(STEPS + 3))
    return read_state(OutputFolder("model").latest()).logs[-1]["loss"]


def _write_samples():
    Path("rows.jsonl").write_text("".join(EXAMPLES.read_text().splitlines(keepends=True)[:24]))
    train_mle(model_flags(STEPS))
    save_backbone("t5", Path("backbone"), AutoTokenizer.from_pretrained("model"))
    adapter = {"backbone_name_or_path": "backbone", "lora_rank": 1, "learning_rate": 0.02}
    train_mle(flags("adapter", max_steps=STEPS, **_SHARED | adapter))
    config = Path("adapter/config.json")
    config.write_text(config.read_text().replace(str(Path("backbone").resolve()), "backbone"))
    recipes = save_recipes(Path("recipes.jsonl"))
    train_teacher(teacher_flags("teacher", recipes, max_steps=STEPS, hidden_size=8, learning_rate=0.02))
    steps = json.loads(recipes.read_text().splitlines()[0])["directions"]
    recipes.unlink()

    expected = {name: generator_outputs(name) for name in ("model", "adapter")}
    expected["teacher"] = {"steps": steps, "rewards": teacher_outputs(steps)}
    shutil.copytree("model", "kept")
    expected["loss_after_resuming"] = loss_after_resuming()
    for folder in (Path("model"), *Path().glob("[at]*/checkpoint-*")):
        shutil.rmtree(folder)
    Path("kept").rename("model")
    for lock in Path().glob("*/.lock"):
        lock.unlink()
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    SAMPLES.mkdir()
    with chdir(SAMPLES):
        _write_samples()
