import json

import pytest
from hub_stand_in import REPO
from huggingface_hub import ModelCard
from support import EXAMPLES, ROOT, TEXTS, flags, teacher_flags

import hf_pcmorl
from hf_pcmorl.cli import main
from hf_pcmorl.trainers.launch import train_mle, train_rl, train_teacher

from .forking import forked, succeed
from .stages import state, weights

PUSH = {"push_to_hub": True, "hub_model_id": REPO, "save_steps": 2}


@pytest.fixture
def training(trained, tmp_path):
    return flags(tmp_path / "out", model_name_or_path=trained, **PUSH)


def download_and_generate():
    print(json.dumps(hf_pcmorl.pipeline(REPO)(TEXTS, seed=0)))


def holding(hub, *secrets):
    return [(name, one) for name, content in hub.files.items() for one in secrets if str(one).encode() in content]


def test_one_of_two_processes_pushes_and_the_download_generates_the_same_texts(hub, training, tmp_path, rows):
    succeed(train_rl, training, count=2)
    assert hub.commits == [f"Best model after {step} steps" for step in (0, 2, 4)]
    assert hub.created.get("private") or hub.created.get("visibility") == "private"
    model = {"config.json", "generation_config.json", "model.safetensors", "load_pcmorl.py"}
    assert set(hub.files) == model | {"tokenizer.json", "tokenizer_config.json", "README.md"}
    assert holding(hub, tmp_path.parent, ROOT, "hf_dummy", *(row.source for row in rows)) == []
    card = ModelCard(hub.files["README.md"].decode())
    assert "hf-pcmorl" in card.data.tags
    assert f"pipeline({REPO!r})" in card.text
    [printed] = succeed(download_and_generate)
    assert json.dumps(hf_pcmorl.pipeline(tmp_path / "out")(TEXTS, seed=0)) in printed


@pytest.mark.parametrize("backbone", ["t5"], indirect=True)
def test_the_folders_of_other_models_are_not_uploaded(hub, backbone, meaning_model, tmp_path):
    local = {"backbone_name_or_path": backbone, "meaning_model": meaning_model, "lora_rank": 2}
    [printed] = succeed(
        train_mle, flags(tmp_path, max_steps=1, max_validation_rows=2, hub_private_repo=False, **local | PUSH)
    )
    assert "backbone_name_or_path is a local folder" in printed
    assert json.loads(hub.files["config.json"])["lora_rank"] == 2
    assert holding(hub, tmp_path.parent) == []
    assert str(backbone) in (tmp_path / "config.json").read_text()
    assert not hub.created.get("private") and hub.created.get("visibility") != "private"


def test_a_refusing_hub_loses_nothing_and_the_same_command_retries(hub, recipe_file, tmp_path):
    hub.refusals, training = 3, teacher_flags(tmp_path, recipe_file, **PUSH)
    [(status, printed)] = forked(train_teacher, training)
    assert status == 2
    assert f"error: the upload to {REPO} failed" in printed
    assert state(tmp_path, 4)["validations"][-1]["step"] == 4
    succeed(train_teacher, training)
    assert hub.files["model.safetensors"] == (tmp_path / "model.safetensors").read_bytes()


def test_a_missing_token_stops_every_process_before_training(training, tmp_path):
    for status, printed in forked(train_rl, training, count=2, HF_TOKEN=""):
        assert status == 2
        assert "error: --push_to_hub needs a token" in printed
    assert not (tmp_path / "out").exists()


def test_a_trainer_and_evaluate_open_the_revision_that_is_named(hub, trained, tmp_path):
    hub.branches["older"] = {path.name: path.read_bytes() for path in (trained / "checkpoint-0").iterdir()}
    hub.files = {path.name: path.read_bytes() for path in trained.iterdir() if path.is_file()}
    succeed(train_mle, flags(tmp_path, model_name_or_path=REPO, model_revision="older", max_steps=1))
    assert all(value.equal(weights(trained, 0)[name]) for name, value in weights(tmp_path, 0).items())

    options = [f"--data={EXAMPLES}", "--limit=2", "--r=0", "--strategy=top1", f"--output-dir={tmp_path / 'scores'}"]
    hub.files = {}
    succeed(main, ["evaluate", f"--model={REPO}", "--revision=older", *options])
    assert json.loads((tmp_path / "scores" / "evaluation.json").read_text())["revision"] == "older"
