import csv
import gzip
import json
import threading

import datasets
import hub_stand_in
import pytest
from support import run_python

from hf_pcmorl import InputError
from hf_pcmorl.data.readers import Reading, data_set_at, read_data, read_rows
from hf_pcmorl.data.rows import Row
from hf_pcmorl.trainers.arguments import TrainingArguments
from hf_pcmorl.trainers.splits import read_splits

PAIRS = [("NA", "null"), ("Why study law?", "Why learn law?"), ("007", "Is Oslo costly?"), ("Why, then?", "So why?")]
ROWS = [Row(source, [reference]) for source, reference in PAIRS]
QUORA = [{"anchor": source, "positive": reference} for source, reference in PAIRS]
CARD = """---
configs:
- config_name: pair
  data_files: pair/train*
- config_name: quintets
  data_files: quintets/train*
---
"""


@pytest.fixture(autouse=True)
def offline_with_own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    """The same pairs in each form that a command takes."""
    folder, table = tmp_path_factory.mktemp("forms"), datasets.Dataset.from_list(QUORA)
    table.to_parquet(folder / "rows.parquet")
    table.to_parquet(folder / "hub" / "pair" / "train-00000-of-00001.parquet")
    sets = datasets.Dataset.from_dict({"set": [list(pair) for pair in PAIRS]})
    sets.to_parquet(folder / "hub" / "quintets" / "train-00000-of-00001.parquet")
    (folder / "hub" / "README.md").write_text(CARD)
    table.save_to_disk(folder / "saved")
    (folder / "typed").mkdir()
    for name, delimiter in {"rows.csv": ",", "rows.tsv": "\t", "rows.txt": "\t", "typed/train.csv": ";"}.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows([("anchor", "positive"), *PAIRS])
    (folder / "rows.json").write_text(json.dumps(QUORA))
    (folder / "rows.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, QUORA)).encode()))
    (folder / "answers.txt").write_text("".join(f"{reference}\n" for _, reference in PAIRS))
    return folder


FORMS = [f"rows.{kind}" for kind in ("parquet", "csv", "tsv", "txt", "json", "jsonl.gz")]
FORMS += ["hub:pair", "hub:quintets", "saved", "typed"]


@pytest.mark.parametrize("form", FORMS)
def test_every_command_reads_every_form(forms, form, pcmorl, model, tokenizer, tmp_path):
    data, sources = forms / form, [source for source, _ in PAIRS]
    scores = json.loads(pcmorl("score", "--data", data, "--predictions", forms / "answers.txt", "--json"))
    assert (scores["inputs"], scores["rouge_l"]) == (4, pytest.approx(100))

    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    quick = ["--model", tmp_path / "model", "--strategy", "top1", "--group-size", 2, "--max-new-tokens", 2]
    lines = pcmorl("generate", "--input", data, "--json", *quick).splitlines()
    assert [json.loads(line)["source"] for line in lines] == sources

    splits = read_splits(TrainingArguments("-", train_file=str(data), validation_file=str(data)), Reading())
    assert splits.train == splits.validation == ROWS


def test_evaluate_reads_a_data_set(forms, pcmorl, model, tokenizer, tmp_path):
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    quick = ["--model", tmp_path / "model", "--strategy", "top1", "--r", 0, "--max-new-tokens", 2]
    pcmorl("evaluate", "--data", forms / "hub:quintets", "--output-dir", tmp_path, *quick)
    lines = (tmp_path / "outputs.jsonl").read_text().splitlines()
    assert [json.loads(line)["source"] for line in lines] == [source for source, _ in PAIRS]


def test_only_the_splits_in_use_are_read(tmp_path):
    (folder := tmp_path / "glue").mkdir()
    for name, text in {"train": "a\tb\nc\td", "dev": "e\tf\ng\th", "test": "i\t"}.items():
        (folder / f"{name}.tsv").write_text(f"question1\tquestion2\n{text}\n")
    splits = read_splits(TrainingArguments("-", dataset_name=str(folder)), Reading())
    assert [row.source for row in splits.train + splits.validation] == list("aceg")
    assert read_data(folder, Reading(split="validation")).rows == splits.validation
    with pytest.raises(InputError, match="test.tsv, line 2: the reference is empty"):
        read_rows(folder)


def test_a_mistyped_path_is_not_a_hub_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    assert data_set_at("owner/name:pair@refs/pr/1")[:3] == ("owner/name", "pair", "refs/pr/1")
    for path in ("data/pairs", "other/pairs.csv.gz", "pairs", "a/b/c"):
        with pytest.raises(InputError, match=f"^no such file: {path}$"):
            read_rows(path)
    with pytest.raises(InputError, match="no such file: owner/name, and cannot load the data set"):
        read_rows("owner/name")


def test_a_folder_has_no_revision(forms):
    with pytest.raises(InputError, match="a revision is for a data set on the Hub"):
        read_rows(forms / "saved", Reading(revision="v2"))


class PrivateDataSet(hub_stand_in.Handler):
    """Answers one token only, with the files of the tag that was last asked for."""

    def do_GET(self):
        hub = self.server
        if self.headers["Authorization"] != "Bearer dummy":
            return self.answer({}, 401, **{"X-Error-Code": "RepoNotFound"})
        if tag := next((tag for tag in hub.tags if f"/{tag}/" in self.path), None):
            hub.files, hub.commits = {"README.md": b"Pairs\n"} | hub.tags[tag], [tag] * int(tag[1:])
        super().do_GET()

    do_HEAD = do_GET


SCRIPT = """
import hf_pcmorl_command, json  # the first spares the import of torch
from hf_pcmorl.data.readers import Reading, read_rows
first = read_rows("tester/pairs", Reading(revision="v1", token="dummy"))
print(json.dumps([first, *(read_rows(f"tester/pairs@{tag}", Reading(token="dummy")) for tag in ("v2", "v3"))]))
"""


def test_revisions_of_a_private_hub_data_set_online_and_then_offline(forms, tmp_path):
    hub = hub_stand_in.Hub()
    hub.RequestHandlerClass, hub.tags = PrivateDataSet, {"v3": {"train.csv": (forms / "rows.csv").read_bytes()}}
    for tag, rows in {"v1": QUORA[:1], "v2": QUORA[1:]}.items():
        datasets.Dataset.from_list(rows).to_parquet(tmp_path / tag)
        hub.tags[tag] = {"train.parquet": (tmp_path / tag).read_bytes()}
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    environment = {"HF_ENDPOINT": hub.url, "HF_HOME": tmp_path / "home", "HF_UPDATE_DOWNLOAD_COUNTS": 0}
    environment["HF_HUB_ETAG_TIMEOUT"] = 10  # the caller's own is meant for another server
    try:
        online = run_python("-c", SCRIPT, HF_HUB_OFFLINE=0, **environment)
    finally:
        hub.shutdown()
        hub.server_close()
    offline = run_python("-c", SCRIPT, HF_HUB_OFFLINE=1, **environment)
    assert online.strip() == offline.strip() == json.dumps([ROWS[:1], ROWS[1:], ROWS])
