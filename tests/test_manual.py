"""Every `python` and `sh` example of the manual runs, in one folder, with tiny stand-ins for the downloads."""

import json
import re
import shlex
import shutil
from contextlib import nullcontext, redirect_stdout
from pathlib import Path

import pytest
from pretrained_stand_ins import save_backbone
from recipe_stand_ins import recipes
from support import EXAMPLES, ROOT, flags

import hf_pcmorl
from hf_pcmorl import cli, loading, train

PAGES = ["../README", "generating", "training", "captioning", "rewards", "augmenting", "evaluating", "data"]
PAGES += ["reproducing", "long_runs", "scaling_out", "architecture", "development"]
RUN_ELSEWHERE = ["demo", "results"]  # tests/demo runs the first; the second's commands are the benchmarks
TINY = {"max_steps": 1, "batch_size": 4, "warmup_steps": 1, "max_validation_rows": 2, "mixed_precision": "no"}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def examples(page):
    return re.findall(r"```(python|sh)\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"), re.S)


def write_lines(path, lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines))


def lay_out_users_files(pictures):
    Path("training").symlink_to(ROOT / "training")
    for name in ("examples/questions.jsonl", "pairs.jsonl"):
        write_lines(Path(name), EXAMPLES.read_text().splitlines()[::70])
    write_lines(Path("sentences.txt"), ["book me a window seat to Oslo"])
    write_lines(Path("train.csv"), ["id,text,intent,city", "7,book a seat to Oslo,book,Oslo"])
    for name, count in (("train", 6), ("test", 2), ("new", 1)):
        write_lines(Path(f"recipes/{name}.jsonl"), recipes(count, seed=count))
    Path("verbs.json").write_text('{"chop": ["shape"]}')
    for folder in ("holiday_folder", "photos", "flickr8k"):
        shutil.copytree(pictures, folder, ignore=lambda _, names: [n for n in names if not re.match(r"\d\.png", n)])
    shutil.copy(pictures / "0.png", "photo.jpg")
    write_lines(Path("photos/metadata.csv"), ["file_name", "0.png"])
    write_lines(Path("flickr8k/Flickr8k.token.txt"), [f"{at}.png#0\tA wall, number {at}." for at in range(10)])
    for split, numbers in (("train", range(6)), ("dev", (6, 7)), ("test", (8, 9))):
        write_lines(Path(f"flickr8k/Flickr_8k.{split}Images.txt"), [f"{at}.png" for at in numbers])


def run_command(line, vision_model):
    words, _, redirected = line.partition(" > ")
    program, *arguments = shlex.split(words, comments=True)
    if program == "accelerate":
        is_module = arguments[1] == "-m"
        stage, *given = arguments[3:] if is_module else [Path(arguments[1]).stem, *arguments[2:]]
        tiny = TINY | ({"max_output_tokens": 8} if stage == "mle" else {})
        tiny |= {"vision_model": vision_model} if "quick_caption_mle" in line else {}
        train.main([stage, *given, *(f"--{name}={value}" for name, value in tiny.items())])
    elif program == "pcmorl":
        output = Path(redirected).open("w") if redirected else nullcontext()  # noqa: SIM115
        with output, redirect_stdout(output) if redirected else nullcontext():
            cli.main(arguments + ["--dry-run"] * (arguments[0] == "reproduce"))
    elif program == "head":
        shutil.copy(arguments[-1], redirected)  # which is shorter than that already
    else:
        assert program == "pip" or (ROOT / (arguments[0] if program == "python" else program)).is_file(), line


def test_no_page_is_left_out():
    assert {path.stem for path in (ROOT / "docs").glob("*.md")} == {*PAGES[1:], *RUN_ELSEWHERE}


def test_the_examples_run(tmp_path, monkeypatch, tokenizer, meaning_model, vision_model, pictures):
    backbone, bundled = save_backbone("flan-t5", tmp_path / "backbone", tokenizer), tmp_path / "bundled_stand_in"
    adapter = {"backbone_name_or_path": backbone, "lora_rank": 2, "meaning_model": meaning_model}
    train.main(["mle", *flags(bundled, **TINY, **adapter, max_output_tokens=8)])
    for module in (hf_pcmorl, loading):
        monkeypatch.setattr(module, "BUNDLED_FOLDER", str(bundled))
    monkeypatch.chdir(tmp_path)
    lay_out_users_files(pictures)
    downloads = {"google/flan-t5-small": str(backbone), "sentence-transformers/quora-duplicates:pair": "pairs.jsonl"}

    for page in PAGES:
        names = {"__name__": "example"}
        for language, code in examples(page):
            for name, stand_in in downloads.items():
                code = code.replace(name, stand_in)
            if language == "sh":
                for line in code.replace("\\\n", "").splitlines():
                    run_command(line, vision_model)
            elif file := re.match(r"# (\w+\.py)\n", code):
                Path(file[1]).write_text(code)
            else:
                exec(compile(code, f"docs/{page}.md", "exec"), names)

    assert "status" in json.loads(Path("augmented.jsonl").read_text())
    assert hf_pcmorl.pipeline("runs/brief").model.config.reward_names == ["cider", "brevity", "self_cider"]
