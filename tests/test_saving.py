import json

import pytest
import torch
from support import TEXTS, random_model, run_python
from transformers import AutoModel, AutoTokenizer

from hf_pcmorl import InputError, PCMORLConfig
from hf_pcmorl.loading import load_model


@pytest.mark.parametrize(
    "fields", [{}, {"tie_word_embeddings": False, "latent": "cvae"}, {"latent": "deterministic"}], ids=str
)
def test_a_model_reloads_whole(tmp_path, fields):
    model = random_model(9, **fields)
    model.generation_config.num_beams = 3
    model.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert loaded.generation_config.num_beams == 3


REMOTE = """
import json, sys
from transformers import AutoModel, AutoTokenizer

folder, again, *texts = sys.argv[1:]
model, tokenizer = AutoModel.from_pretrained(folder, trust_remote_code=True), AutoTokenizer.from_pretrained(folder)
ids = model.generate(**tokenizer(texts, padding=True, return_tensors="pt"), r=0.8, seed=0)
model.save_pretrained(again), tokenizer.save_pretrained(again)
heavy = {"datasets", "evaluate", "bert_score", "pycocoevalcap", "matplotlib", "gradio", "numba"}
print(json.dumps([ids.tolist(), sorted(heavy & set(sys.modules))]))
"""


def test_remote_code_loads_a_folder_and_that_folder_saved_again(trained, tmp_path):
    batch = AutoTokenizer.from_pretrained(trained)(TEXTS, padding=True, return_tensors="pt")
    expected = AutoModel.from_pretrained(trained).generate(**batch, r=0.8, seed=0).tolist()
    for folder, again in [(trained, tmp_path / "second"), (tmp_path / "second", tmp_path / "third")]:
        printed = run_python("-c", REMOTE, folder, again, *TEXTS, HF_HOME=tmp_path / "home", cwd=tmp_path)
        assert json.loads(printed) == [expected, []]


def test_configs_compare_by_value_and_refuse_what_they_do_not_know():
    assert PCMORLConfig(hidden_size=64) == PCMORLConfig(hidden_size=64) != PCMORLConfig(hidden_size=128)
    with pytest.raises(InputError, match="did you mean 'hidden_size'"):
        PCMORLConfig(hiden_size=64)
    with pytest.raises(InputError, match="upgrade"):
        PCMORLConfig(format_version=2)


def test_overrides_are_checked(trained):
    with pytest.raises(InputError, match="latent must be one of"):
        AutoModel.from_pretrained(trained, latent="vae")
    with pytest.raises(InputError, match="do not fit.*hidden_size"):
        load_model(trained, {"hidden_size": 32})
