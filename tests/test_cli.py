import json
import shutil

import pytest
from huggingface_hub import constants
from support import EXAMPLES, TEXTS, run_python

import hf_pcmorl


def test_generate_prints_one_json_line_an_input(pcmorl, trained, tmp_path):
    (tmp_path / "more.txt").write_text(f"{TEXTS[1]}\r\n\r\n{TEXTS[2]}")
    printed = pcmorl("generate", TEXTS[0], "--input", "more.txt", "--model", trained, "--r", 0.8, "--seed", 0, "--json")
    groups = hf_pcmorl.pipeline(trained)(TEXTS, r=0.8, seed=0)
    expected = [{"source": source, "outputs": outputs} for source, outputs in zip(TEXTS, groups, strict=True)]
    assert [json.loads(line) for line in printed.splitlines()] == expected


def test_evaluate_agrees_with_generate_then_score(pcmorl, trained, tmp_path):
    (tmp_path / "data.jsonl").write_text("".join(EXAMPLES.read_text().splitlines(keepends=True)[:30]))
    (tmp_path / "out.jsonl").write_text(
        pcmorl("generate", "--input", "data.jsonl", "--model", trained, "--seed", 0, "--json")
    )
    scores = json.loads(pcmorl("score", "--predictions", "out.jsonl", "--data", "data.jsonl", "--json"))
    table = pcmorl("evaluate", "--model", trained, "--data", "data.jsonl", "--r", "0,0.5")
    report = json.loads((tmp_path / "evaluation" / "evaluation.json").read_text())
    assert report["copy_input"] == scores.pop("copy_input")
    assert report["copy_input"]["copy_share"] == 100
    assert scores.pop("inputs") == 30
    assert {name: report["frontier"][1][name] for name in scores} == scores
    assert f"{scores['cider']:.1f}" in next(line for line in table.splitlines() if "r = 0.5" in line)
    assert (tmp_path / "evaluation" / "frontier.png").read_bytes().startswith(b"\x89PNG")

    pcmorl("evaluate", "--model", trained, "--data", "data.jsonl", "--r", 1, "--limit", 4, "--group-size", 1)
    assert json.loads((tmp_path / "evaluation" / "evaluation.json").read_text()) == report
    assert json.loads((tmp_path / "evaluation-2" / "evaluation.json").read_text())["inputs"] == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["generate", "Hi", "--r", "nan"], "r must be in [0, 1]"),
        (["generate", "Hi", "--r", "high"], "--r"),
        (["generate", "Hi", "--group-size", "0"], "group_size"),
        (["generate", "Hi", "--groupsize", "2"], "--groupsize"),
        (["generate", " "], "input 1 is empty"),
        (["generate"], "no input"),
        (["generate", "photo.JPG"], "no such picture: photo.JPG"),
        (["generate", "--input", "absent.txt"], "no such file: absent.txt"),
        (["generate", "Hi", "--model", "./absent"], "no such model folder"),
        (["generate", "Hi", "--model", "./absent", "--device", "gpu"], "cannot use the device"),
        (["generate", "Hi", "--model", "./absent", "--precision", "half"], "precision must be one of full, int8"),
        (["generate", "Hi", "--model", "./absent", "--strategy", "best"], "strategy must be one of"),
        (["generate", "Hi", "--model", "./absent", "--group-size", "51"], "from 1 to 50"),
        (["generate", "Hi", "--model", "./absent", "--r", "2"], "r must be in [0, 1]"),
        (["generate", "Hi", "--revision", "v1"], "a revision is for a model on the Hub"),
        (["generate", "Hi", "--explode"], "--explode needs --output"),
        (["generate", "Hi", "--output", "out.csv"], "--output needs --input"),
        (["evaluate", "--data", EXAMPLES, "--references-column", "gold"], "looked for gold"),
        (["evaluate", "--data", EXAMPLES, "--split", "validation"], "has no splits"),
        (["evaluate", "--data", EXAMPLES, "--r", "0,2"], "r must be in [0, 1]"),
    ],
    ids=str,
)
def test_bad_input_gets_one_line(pcmorl, trained, capsys, arguments, cause):
    with pytest.raises(SystemExit, match="2"):
        pcmorl(arguments[0], "--model", trained, *arguments[1:])
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert cause in printed.err


def test_revision_names_the_commit_to_load(pcmorl, trained, tmp_path, monkeypatch):
    repository = tmp_path / "cache" / "models--tester--paraphraser"
    shutil.copytree(trained, repository / "snapshots" / ("1" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "v1").write_text("1" * 40)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    line = ["generate", TEXTS[0], "--seed", 0, "--strategy", "top1", "--model"]
    assert pcmorl(*line, "tester/paraphraser", "--revision", "v1") == pcmorl(*line, trained)
    with pytest.raises(SystemExit, match="2"):
        pcmorl(*line, "tester/paraphraser")


def test_help_and_scores_import_no_torch(tmp_path):
    script = "import sys, hf_pcmorl_command; hf_pcmorl_command.main(); print('torch' in sys.modules)"
    rows = [{"source": text, "references": TEXTS[:1], "outputs": TEXTS} for text in TEXTS]
    (file := tmp_path / "rows.json").write_text(json.dumps(rows))
    for line in (["--help"], ["generate", "--help"], ["score", "--predictions", file, "--data", file]):
        assert run_python("-c", script, *line).endswith("False\n")


def test_the_command_loads_a_model_in_a_process_of_its_own(trained):
    script = "import hf_pcmorl_command; hf_pcmorl_command.main()"
    printed = run_python("-c", script, "generate", "Why study law?", "--model", trained, "--strategy=top1", "--json")
    assert len(json.loads(printed)["outputs"]) == 5
