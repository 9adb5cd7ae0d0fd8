import os
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from hypothesis import settings
from picture_stand_ins import save_pictures, save_vision_model
from pretrained_stand_ins import save_backbone, save_entailment_model
from recipe_stand_ins import save_recipes
from support import EXAMPLES, mle_flags, random_model, teacher_flags

from hf_pcmorl.cli import main
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.vocabulary import subword_tokenizer
from hf_pcmorl.trainers.launch import train_mle, train_teacher

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)  # tiny models gain nothing from more


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("PCMORL_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are not distributed with the project: see docs/development.md")
    return folder


@pytest.fixture(scope="session")
def rows():
    return read_rows(EXAMPLES)


@pytest.fixture(scope="session")
def tokenizer(rows):
    return subword_tokenizer([text for row in rows for text in (row.source, *row.references)], 400)


@pytest.fixture
def model(tokenizer):
    return random_model(len(tokenizer))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with a model that has learnt the example questions well enough to finish its sentences."""
    folder = tmp_path_factory.mktemp("trained")
    train_mle(mle_flags(folder, max_steps=200, batch_size=32, hidden_size=64, learning_rate=0.01, warmup_steps=10))
    return folder


@pytest.fixture(scope="session", params=["t5", "flan-t5", "bart"])
def backbone(request, tmp_path_factory, tokenizer):
    return save_backbone(request.param, tmp_path_factory.mktemp(request.param), tokenizer)


@pytest.fixture(scope="session")
def meaning_model(tmp_path_factory, tokenizer):
    return save_entailment_model(tmp_path_factory.mktemp("meaning"), tokenizer)


@pytest.fixture
def pcmorl(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session", autouse=True)
def feature_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_ASSETS_CACHE", str(folder := tmp_path_factory.mktemp("assets")))
        yield folder


@pytest.fixture(scope="session")
def vision_model(tmp_path_factory):
    return save_vision_model(tmp_path_factory.mktemp("vision"))


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """An image folder with metadata."""
    return save_pictures(tmp_path_factory.mktemp("pictures"))


@pytest.fixture(scope="session")
def captioner(tmp_path_factory, pictures, vision_model):
    """A folder with a model that has learnt to name the pictures' colours."""
    folder = tmp_path_factory.mktemp("captioner")
    sizes = {"max_steps": 120, "batch_size": 32, "hidden_size": 32, "learning_rate": 0.02, "warmup_steps": 5}
    train_mle(mle_flags(folder, train_file=pictures, vision_model=vision_model, vision_grid=2, **sizes))
    return folder


@pytest.fixture(scope="session")
def recipe_file(tmp_path_factory):
    return save_recipes(tmp_path_factory.mktemp("recipes") / "recipes.jsonl")


@pytest.fixture(scope="session")
def teacher(tmp_path_factory, recipe_file):
    folder = tmp_path_factory.mktemp("teacher")
    train_teacher(teacher_flags(folder, recipe_file, max_steps=100, batch_size=32, learning_rate=0.02))
    return folder
