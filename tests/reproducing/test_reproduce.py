import json
import lzma
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import torch
import yaml
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from recipe_stand_ins import recipes
from support import EXAMPLES

from hf_pcmorl.ngrams.words import words
from hf_pcmorl.reproducing.folder import TableFolder
from hf_pcmorl.reproducing.job import Job
from hf_pcmorl.reproducing.published import PUBLISHED
from hf_pcmorl.reproducing.tables import SIZES, build_table
from hf_pcmorl.reproducing.workers import worker_gpus
from hf_pcmorl.trainers.checkpoints import OutputFolder, read_state

QUICK = ("--max-steps", 3, "--config", "tiny.yaml", "--no-ptb", "--bertscore", "none", "--output-dir", "out")
EVERY_TABLE = pytest.mark.parametrize(("name", "size"), [(name, size) for name in PUBLISHED for size in SIZES])


@pytest.fixture
def tiny(tmp_path):
    def write(**more):
        shared = {"batch_size": 4, "max_validation_rows": 2, "mixed_precision": "no"}
        mle = shared | {"hidden_size": 16, "vocab_size": 400, "max_output_tokens": 12}
        stages = {"mle": mle, "rl": shared, "teacher": shared | {"hidden_size": 8}}
        (tmp_path / "tiny.yaml").write_text(
            yaml.safe_dump({key: own | more.get(key, {}) for key, own in stages.items()})
        )

    write()
    return write


def refusal(pcmorl, capsys, *arguments):
    with pytest.raises(SystemExit):
        pcmorl("reproduce", *arguments)
    return capsys.readouterr().err.strip().splitlines()[-1]


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def saved_groups(path):
    return json.loads(lzma.decompress(path.read_bytes()))["groups"]


def as_corpus(lists):
    return {at: [" ".join(words(text)) for text in texts] for at, texts in enumerate(lists)}


@EVERY_TABLE
def test_a_dry_run_lists_a_row_for_each_published_line(pcmorl, name, size):
    listing, table = pcmorl("reproduce", name, "--dry-run", "--size", size), build_table(name, size, {})
    lines = {line.label: line.model for section in table.sections for line in section.lines}
    assert all(f"| {lines[label]} " in listing for label in PUBLISHED[name])
    assert "takes about" in listing


@EVERY_TABLE
def test_every_row_is_a_command_that_its_trainer_takes(tmp_path, name, size):
    table = build_table(name, size, {})
    for model in table.models.values():
        arguments, _ = Job(model, 1, TableFolder(tmp_path), {"train_file": EXAMPLES}, [], [], 5).parsed()
        assert arguments.seed == 1
        if model.stage == "rl" and not model.name.startswith("default"):
            assert arguments.temperature == 1
            if name != "recipes":
                assert (arguments.reward_copies, arguments.mle_weight) == (True, 0)
                assert {how.strategy for how in table.decodings(model.name)} <= {"top1", "distinct"}


def test_a_row_brings_the_rows_that_it_needs(pcmorl):
    listing = pcmorl("reproduce", "recipes", "--dry-run", "--seeds", 2, "--rows", "absolute", "bleu1,rouge")
    named = [line.split()[1] for line in listing.splitlines()[2:] if line.startswith("|")]
    assert named == ["absolute_teacher", "mle", "rouge", "bleu1", "absolute"]
    assert "Runs left: 10." in listing


def test_a_table_is_trained_once_and_scored_as_the_coco_kit_would(pcmorl, capsys, tmp_path, tiny):
    (data := tmp_path / "questions.jsonl").write_text("".join(EXAMPLES.read_text().splitlines(keepends=True)[::10]))
    command = ("quora", "--data", data, *QUICK)
    tiny(rl={"mle_weight": "nan"})
    failure = refusal(pcmorl, capsys, *command, "--rows", "pacvae,rl_xlan")
    assert "mle_weight" in failure
    assert not (tmp_path / "out/seed-0").exists()

    tiny()
    text = pcmorl("reproduce", *command, "--rows", "pcmorl", "--seeds", 2, "--jobs", 2)
    assert "PCMORL, r = 0.9 (2 seeds)" in text and "(235.9)" in text and "questions.jsonl" in text
    report, test = json.loads((tmp_path / "out/quora.json").read_text()), read_lines(tmp_path / "out/data/test.jsonl")
    references, ciders = as_corpus(row["references"] for row in test), []
    for seed in (0, 1):
        groups = saved_groups(tmp_path / f"out/seed-{seed}/pcmorl.json.xz")["top1, r = 0.9"]
        ciders += [Cider().compute_score(references, as_corpus([own[at]] for own in groups))[0] for at in range(5)]
    lines = {line["label"]: line["scores"] for line in next(iter(report["sections"].values()))}
    assert lines["PCMORL, r = 0.9"]["cider"] == pytest.approx(100 * np.mean(ciders), abs=0.01)
    copying = Cider().compute_score(references, as_corpus([row["source"]] for row in test))[0]
    assert lines["Copying the input"]["cider"] == pytest.approx(100 * copying, abs=0.01)
    assert [run["seed"] for run in report["rows"]["pcmorl"]["runs"]] == [0, 1]
    assert report["rows"]["pcmorl"]["config"]["alpha"] == 0.5
    assert sum(report["data"][split]["rows"] for split in ("train", "validation", "test")) == len(read_lines(data))
    assert (tmp_path / "out/quora.png").read_bytes().startswith(b"\x89PNG")

    for seed in (0, 1):
        shutil.rmtree(tmp_path / f"out/seed-{seed}/pacvae")
    assert pcmorl("reproduce", *command, "--rows", "pacvae") == text
    assert not (tmp_path / "out/seed-0/pacvae").exists()
    assert "Runs left: 2." in pcmorl("reproduce", *command, "--rows", "pcmorl", "--seeds", 3, "--dry-run")
    for dry_run in ([], ["--dry-run"]):
        assert "for pacvae, max_steps 3, not 4" in refusal(pcmorl, capsys, *command, "--max-steps", 4, *dry_run)
    assert "with --limit 7, not 5" in refusal(pcmorl, capsys, *command, "--limit", 5)


def test_the_recipe_table_goes_on_past_a_row_that_fails(pcmorl, capsys, tmp_path, tiny):
    for seed, (split, count) in enumerate({"train": 60, "Dev": 4, "test": 5}.items()):
        (tmp_path / f"{split}.jsonl").write_text("".join(json.dumps(one) + "\n" for one in recipes(count, seed)))
    command = ("recipes", "--data", tmp_path, *QUICK, "--rows", "relative_bleu4,bleu1")
    assert "--lexicon" in refusal(pcmorl, capsys, *command)
    (tmp_path / "action_lexicon.json").write_text('["wash"]')
    assert "action_lexicon.json must be JSON such as" in refusal(pcmorl, capsys, *command)
    (tmp_path / "action_lexicon.json").write_text(json.dumps({"wash": ["cleanliness"], "chop": ["shape"]}))
    tiny(teacher={"min_window": 50, "max_window": 50})
    failure = refusal(pcmorl, capsys, *command)
    assert "relative_teacher, seed 0 failed: no training text has 50 sentences" in failure
    assert list(json.loads((tmp_path / "out/recipes.json").read_text())["rows"]) == ["mle", "bleu1"]

    tiny()
    pcmorl("reproduce", *command)
    [lines] = json.loads((tmp_path / "out/recipes.json").read_text())["sections"].values()
    outputs = saved_groups(tmp_path / "out/seed-0/relative_bleu4.json.xz")["top1, r = 0"]
    references = as_corpus([" ".join(one["directions"])] for one in read_lines(tmp_path / "test.jsonl"))
    expected = Bleu().compute_score(references, as_corpus(outputs), verbose=0)[0][0]
    assert lines[-1]["scores"]["bleu1"] == pytest.approx(100 * expected, abs=0.01)
    assert lines[-1]["published"]["state_bleu4"] == 29.2


def test_captioning_runs_on_a_sample_of_karpathys_split(pcmorl, public_data, tmp_path, tiny):
    folder = public_data / "formats/karpathy_bottom_up"
    pcmorl(
        "reproduce", "coco_caption", "--data", folder, "--features", folder / "bu/cocobu_att", *QUICK, "--rows=rl_cvae"
    )
    report = json.loads((tmp_path / "out/coco_caption.json").read_text())
    assert list(report["rows"]) == ["mle_cvae", "rl_cvae"]
    assert report["data"]["test"]["rows_borrowed_from_validation"] == 1


def test_faults_are_found_before_training(pcmorl, capsys, tmp_path, tiny, monkeypatch, recipe_file):
    def refused(*arguments):
        return refusal(pcmorl, capsys, *arguments, *QUICK)

    assert "--data is required" in refused("recipes")
    assert "pacvae, pcmorl, " in refused("quora", "--rows", "pcmrl")
    assert "one of quora" in refused("qoura")
    assert "holds recipes" in refused("quora", "--data", recipe_file)
    assert "holds texts, not pictures" in refused("flickr8k", "--data", EXAMPLES)
    assert "Flickr8k.token.txt" in refused("flickr8k", "--data", tmp_path)
    assert "lexicon" not in refused("recipes", "--data", tmp_path / "misspelt")
    for split in ("train", "validation"):
        shutil.copy(EXAMPLES, tmp_path / f"{split}.jsonl")
    assert "must hold one test split" in refused("quora", "--data", tmp_path)
    shutil.copy(EXAMPLES, tmp_path / "test.jsonl")
    assert "are also in its train split" in refused("quora", "--data", tmp_path)
    monkeypatch.setenv("PATH", "")
    assert "need Java" in refusal(pcmorl, capsys, "quora", "--data", EXAMPLES)
    assert not list(tmp_path.rglob("seed-*"))


def test_each_visible_gpu_gets_a_worker(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    assert worker_gpus(None) == ["3", "5"]
    assert worker_gpus(3) == ["3", "5", "3"]


def test_a_killed_command_leaves_no_worker_and_its_row_saves_first(tmp_path, tiny, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    flags = [*map(str, QUICK), "--max-steps=1000000", "--rows=mle_xlan", f"--data={EXAMPLES}"]
    line = [sys.executable, "-c", "from hf_pcmorl_command import main; main()", "reproduce", "quora", *flags]
    command, log = psutil.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL), tmp_path / "out/seed-0/mle_xlan.log"
    while not (log.exists() and "step 50/" in log.read_text()):
        assert command.poll() is None
        time.sleep(0.1)
    workers = command.children()
    command.kill()
    command.wait()
    deadline = time.monotonic() + 60
    while left := [one for one in workers if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]:
        if time.monotonic() > deadline:
            for worker in left:
                worker.kill()
            pytest.fail("a worker outlived its command")
        time.sleep(0.1)
    assert read_state(OutputFolder(log.with_suffix("")).latest()).step >= 50
