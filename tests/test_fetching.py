"""The real Hub client, in a process of its own, against private repositories on a loopback port."""

import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from hashlib import sha1
from multiprocessing import get_context
from threading import Event, Thread
from unittest.mock import patch
from urllib.parse import unquote, urlsplit

import pytest
import torch
from hub_stand_in import Handler, Hub
from huggingface_hub import constants
from pretrained_stand_ins import save_backbone, tuned
from support import TEXTS
from transformers import AutoModel, AutoModelForSeq2SeqLM

import hf_pcmorl
from hf_pcmorl import InputError, PCMORLModel
from hf_pcmorl.rewards import MeaningReward, TeacherReward
from hf_pcmorl.rewards.meaning import entailment_model

TOKEN = "hf_dummy"
STEPS = ["Mix the flour. Bake it. Serve."], [["Bake it. Mix the flour. Serve."]]


class PrivateRepositories(Handler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.asked.append(path)
        if hub.fault == "silent":
            return hub.ended.wait()
        if hub.fault == "failing":
            return self.answer({}, 503)
        repo, kind, revision, name = re.match(r"(?:/api/models)?/(\w+/\w+)/?(\w*)/?(\w*)/?(.*)", path).groups()
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.answer({}, 401, **{"X-Error-Code": "RepoNotFound"})
        commits = {sha1(str(folder).encode()).hexdigest(): folder for folder in hub.repos[repo].values()}
        if (folder := (commits | hub.repos[repo]).get(revision or "main")) is None:
            return self.answer({}, 404, **{"X-Error-Code": "RevisionNotFound"})
        commit = sha1(str(folder).encode()).hexdigest()
        if kind == "resolve" and (folder / name).is_file():
            content = (folder / name).read_bytes()
            return self.answer(content, ETag=f'"{sha1(content).hexdigest()}"', **{"X-Repo-Commit": commit})
        if name:
            return self.answer({}, 404, **{"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        files = [{"type": "file", "path": file.name, "size": 1, "oid": "0"} for file in folder.iterdir()]
        return self.answer(files if kind == "tree" else {"id": repo, "sha": commit})

    do_HEAD = do_GET


class ReadOnlyHub(Hub):
    fault = None

    def __init__(self, repos):
        super().__init__()
        self.RequestHandlerClass, self.repos, self.asked, self.ended = PrivateRepositories, repos, [], Event()
        Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.ended.set()
        self.shutdown()
        self.server_close()


@pytest.fixture(scope="module")
def folders(tmp_path_factory, tokenizer, meaning_model):
    """A backbone, another one, and an adapter on the first as it is on the disk and as it is on the Hub."""
    first, other = (save_backbone(kind, tmp_path_factory.mktemp(kind), tokenizer) for kind in ("t5", "flan-t5"))
    model, found = tuned(first, 2), {"first": first, "other": other}
    for place, names in {"local": (first, meaning_model), "published": ("me/backbone", "me/meaning")}.items():
        model.config.backbone_name_or_path, model.config.meaning_model = map(str, names)
        found[place] = tmp_path_factory.mktemp(place)
        for part in (model, tokenizer):
            part.save_pretrained(found[place])
    return found


@pytest.fixture(scope="module")
def hub(folders, meaning_model, teacher):
    server = ReadOnlyHub(
        {
            "me/backbone": {"main": folders["first"], "other": folders["other"]},
            "me/adapter": {"tuned": folders["published"]},
            "me/meaning": {"main": meaning_model},
            "me/judge": {"second": meaning_model},
            "me/teacher": {"second": teacher},
        }
    )
    yield server
    server.close()


@pytest.fixture(scope="module")
def client(hub, tmp_path_factory):
    """Calls a function in the client's process."""
    environment = {"HF_ENDPOINT": hub.url, "HF_HOME": tmp_path_factory.mktemp("home"), "HF_HUB_OFFLINE": 0}
    environment |= {"HF_HUB_CACHE": environment["HF_HOME"], "HF_TOKEN": "", "HF_HUB_ETAG_TIMEOUT": 30}
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        with pytest.MonkeyPatch.context() as patched:
            for name, value in (environment | dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1")).items():
                patched.setenv(name, str(value))
            process.submit(torch.set_num_threads, 1).result()
        yield lambda function, *given, **options: process.submit(function, *given, **options).result()


def paraphrased(name, **options):
    """A loss of a pipeline's model, and what its meaning model makes of a pair."""
    entailment_model.cache_clear()
    model = hf_pcmorl.pipeline(name, "cpu", **options).model
    loss = model(torch.tensor([[5, 6, 2]]), labels=torch.tensor([[7, 2]]), noise=torch.ones(1, 1, 8)).loss
    return [loss.item(), *model.entailment()([(TEXTS[0], TEXTS[1])])]


def rewarded(judge, teacher, **options):
    order = TeacherReward.from_pretrained(teacher, **options)
    return [*MeaningReward(judge, **options)(TEXTS[:1], TEXTS[1:2]), *order(*STEPS)]


def reloaded_head(folder):
    PCMORLModel.from_backbone("me/backbone", lora_rank=2, token=TOKEN, revision="other").save_pretrained(folder)
    return AutoModel.from_pretrained(folder, token=TOKEN).backbone.network.head.tolist()


def paraphrased_without_retries(name, settings, **options):
    with patch.multiple(constants, **settings), patch("time.sleep", side_effect=AssertionError("it retried")):
        return paraphrased(name, **options)


def test_a_token_opens_backbone_and_meaning_model_and_a_revision_stays_with_its_repository(client, folders):
    expected = paraphrased(folders["local"])
    assert client(paraphrased, "me/adapter", token=TOKEN, revision="tuned") == pytest.approx(expected)


def test_a_missing_token_or_revision_is_named(client):
    with pytest.raises(InputError, match="pass a token"):
        client(paraphrased, "me/teacher")
    with pytest.raises(InputError, match="absent is not a valid git identifier"):
        client(paraphrased, "me/adapter", token=TOKEN, revision="absent")


def test_rewards_take_a_token_and_a_revision(client, meaning_model, teacher):
    found = client(rewarded, "me/judge", "me/teacher", token=TOKEN, revision="second")
    assert found == pytest.approx(rewarded(str(meaning_model), teacher))


def test_an_adapter_reopens_on_the_revision_that_it_was_made_on(client, folders, tmp_path):
    expected = AutoModelForSeq2SeqLM.from_pretrained(folders["other"]).lm_head.weight.tolist()
    assert client(reloaded_head, tmp_path) == expected


def test_after_one_download_the_hub_is_not_needed(client, hub, tmp_path):
    options = {"token": TOKEN, "revision": "tuned", "cache_dir": tmp_path}
    expected = client(paraphrased, "me/adapter", **options)
    for absent_files in list(tmp_path.glob("*/.no_exist")):  # behind a mirror, the client may keep no such record
        shutil.rmtree(absent_files)
    for fault, settings, requests in [
        (None, {"HF_HUB_OFFLINE": True}, 0),
        ("failing", {"HF_HUB_OFFLINE": False}, 1),
        ("silent", {"HF_HUB_ETAG_TIMEOUT": 0.3}, 1),
    ]:
        hub.fault, hub.asked = fault, []
        assert client(paraphrased_without_retries, "me/adapter", settings, **options) == expected
        assert len(hub.asked) <= requests
    hub.close()
    assert client(paraphrased_without_retries, "me/adapter", {"HF_HUB_OFFLINE": False}, **options) == expected
    with pytest.raises(InputError, match="couldn't connect"):
        client(paraphrased_without_retries, "me/unseen", {"HF_HUB_OFFLINE": False})
