import json
from threading import Thread

import pytest
from hub_stand_in import REPO, Hub
from huggingface_hub import ModelCard
from support import ROOT, TEXTS, flags, run_python

import hf_pcmorl

DOWNLOAD = "import hf_pcmorl, json, sys; print(json.dumps(hf_pcmorl.pipeline(sys.argv[1])(sys.argv[2:], seed=0)))"


@pytest.fixture
def hub():
    with Hub() as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(hub, tmp_path):
    def run(*arguments, token="hf_dummy"):
        environment = {"HF_ENDPOINT": hub.url, "HF_HOME": tmp_path / "home", "HF_TOKEN": token, "HF_HUB_OFFLINE": 0}
        environment["HF_HUB_ETAG_TIMEOUT"] = 10  # the caller's own is meant for another server
        return run_python(*arguments, **environment, NO_PROXY="127.0.0.1", no_proxy="127.0.0.1", cwd=tmp_path)

    return run


@pytest.fixture
def training(trained, tmp_path):
    options = {"model_name_or_path": trained, "save_steps": 2, "push_to_hub": True, "hub_model_id": REPO}
    return [ROOT / "training" / "rl.py", *flags(tmp_path / "out", **options)]


def test_push_download_and_generate_the_same_texts(hub, client, training, tmp_path, rows):
    client(*training)
    assert hub.commits == [f"Best model after {step} steps" for step in (0, 2, 4)]
    assert hub.created.get("private") or hub.created.get("visibility") == "private"
    model = {"config.json", "generation_config.json", "model.safetensors", "load_pcmorl.py"}
    assert set(hub.files) == model | {"tokenizer.json", "tokenizer_config.json", "README.md"}
    for private in (tmp_path.parent, ROOT, "hf_dummy", *(row.source for row in rows)):
        assert [name for name, content in hub.files.items() if str(private).encode() in content] == []
    card = ModelCard(hub.files["README.md"].decode())
    assert "hf-pcmorl" in card.data.tags
    assert f"pipeline({REPO!r})" in card.text
    assert json.loads(client("-c", DOWNLOAD, REPO, *TEXTS)) == hf_pcmorl.pipeline(tmp_path / "out")(TEXTS, seed=0)


def test_a_refusing_hub_loses_nothing_and_the_same_command_retries(hub, client, training, tmp_path):
    hub.refusals = 3
    with pytest.raises(AssertionError, match="error: the upload .* failed"):
        client(*training)
    assert (tmp_path / "out" / "checkpoint-4").is_dir()
    client(*training)
    assert hub.files["model.safetensors"] == (tmp_path / "out" / "model.safetensors").read_bytes()


def test_a_missing_token_is_found_before_training(client, training, tmp_path):
    with pytest.raises(AssertionError, match="error: --push_to_hub needs a token"):
        client(*training, token="")
    assert not (tmp_path / "out").exists()
