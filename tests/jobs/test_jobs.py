"""`pcmorl generate --output`, against the pipeline's own groups and other libraries' readers."""

import csv
import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import datasets
import pyarrow as pa
import pytest
from picture_stand_ins import picture_of
from pyarrow import parquet
from recipe_stand_ins import recipes
from safetensors.torch import load_file, save_file
from support import TEXTS, random_model

import hf_pcmorl
from hf_pcmorl.cli import main
from hf_pcmorl.jobs import running
from hf_pcmorl.jobs.answering import Answerer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FAST = ("--strategy", "top1", "--seed", 0)


@pytest.fixture(scope="module")
def pipe(trained):
    return hf_pcmorl.pipeline(trained, seed=0, group_size=2)


@pytest.fixture
def job(pcmorl, trained, monkeypatch):
    monkeypatch.setattr(running, "CHUNK_ROWS", 4)

    def run(source, output, *more):
        assert (
            pcmorl("generate", "--model", trained, "--group-size=2", "--input", source, "--output", output, *more) == ""
        )
        return Path(output)

    return run


@pytest.fixture
def refusal(job, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit, match="2"):
            job(*arguments)
        return capsys.readouterr().err

    return run


@pytest.fixture
def questions(job, rows):
    return save("in.jsonl", [{"id": at, "text": row.source} for at, row in enumerate(rows[:10])])


def save(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return Path(name)


def load(path):
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, dialect="excel" if path.suffix == ".csv" else "excel-tab"))


class Killed(BaseException):
    pass


def killed(run, owner, name, call):
    """Whether `run` got as far as that call of a function, and was stopped just before it."""
    calls, original = iter(range(1, 1000)), getattr(owner, name)

    def dying(*arguments):
        if next(calls) == call:
            raise Killed
        return original(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, dying)
        try:
            run()
        except Killed:
            return True
    return False


def test_every_row_comes_out_in_order_with_a_status(job, pipe, rows, trained, capsys):
    good = [row.source for row in rows[:6]]
    bad = [("  ", "empty"), (None, "empty"), ("a b " * 600, "too_long"), ("x" * 200_000, "too_long"), (7, "invalid")]
    bad += [("half a pair \udc80", "invalid"), ("https://example.com", "short")]
    texts = [*good[:2], *(text for text, _ in bad), *good[2:]]
    given = [{"n": 2**70 + at, "Text": text, "More": {"a": [0.1, "\u2028"]}} for at, text in enumerate(texts)]
    groups = dict(zip(good, pipe(good), strict=True))
    statuses = {text: "ok" if len(group) == 2 else "short" for text, group in groups.items()} | dict(bad)
    assert "ok" in statuses.values()
    save("in.jsonl", given)
    main(["generate", f"--model={trained}", "--input=in.jsonl", "--output=out.jsonl", "--seed=0", "--group-size=2"])
    expected = [row | {"outputs": groups.get(row["Text"], []), "status": statuses[row["Text"]]} for row in given]
    assert load(Path("out.jsonl")) == expected
    summary = capsys.readouterr().err
    assert all(part in summary for part in ("13 input rows", "2 empty (first: in.jsonl, line 3", "2 too_long", "2 inv"))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_in_delimited_text_no_text_is_a_formula_and_numbers_stay(job, pipe, name):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1e5+cmd|x"]
    safe = [-3, -0.25, "-3", "+4.5", "-1,5", "-2e-3", "-5%", "007", 'a "b",\tc\rd\ne', "NA"]
    save("in.jsonl", [{"text": TEXTS[0], "=cell": cell} for cell in risky + safe])
    written = load(job("in.jsonl", name, *FAST))
    assert list(written[0]) == ["text", "'=cell", "output1", "output2", "status"]
    assert [row["'=cell"] for row in written] == [f"'{cell}" for cell in risky] + list(map(str, safe))
    assert [written[0]["output1"], written[0]["output2"]] == pipe(TEXTS[0], strategy="top1")


def test_parquet_keeps_its_types_and_the_names_of_its_labels(job, pipe):
    labels = datasets.Features({"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["no", "yes"])})
    table = pa.table({"text": [None] * 4 + TEXTS, "label": [0, 1, 1, 0, 1, 0, 0]}, schema=labels.arrow_schema)
    others = {
        "small": pa.array([1, None, 3, 4, 5, 6, 7], pa.int8()),
        "price": pa.array([Decimal("-1.10")] * 7),
        "when": pa.array([datetime(2020, 1, 2, tzinfo=UTC)] * 7),
        "kind": pa.array(list("aaaabca")).dictionary_encode(),
        "raw": pa.array([b"\0\xff"] * 7),
    }
    for name, column in others.items():
        table = table.append_column(name, column)
    parquet.write_table(table, "in.parquet")
    written = parquet.read_table(job("in.parquet", "out.parquet", *FAST))
    kept = written.drop_columns(["outputs", "status"])
    assert (kept.schema, kept.to_pylist()) == (table.schema, table.to_pylist())
    assert written["outputs"].to_pylist() == [[]] * 4 + pipe(TEXTS, strategy="top1")
    assert datasets.Features.from_arrow_schema(written.schema)["label"].names == ["no", "yes"]
    first = load(job("in.parquet", "out.jsonl", *FAST))[0]
    assert [first["price"], first["when"], first["raw"]] == ["-1.10", "2020-01-02T00:00:00+00:00", "AP8="]


def test_a_split_of_a_data_set_keeps_its_columns(job, refusal, pipe):
    test = datasets.Dataset.from_dict({"text": ["", *TEXTS], "label": [3, 2, 1, 0]})
    datasets.DatasetDict({"train": test.select([2, 1]), "test": test}).save_to_disk("set")
    groups = [[], *pipe(TEXTS, strategy="top1")]
    written = load(job("set", "train.parquet", "--split=train", *FAST))
    assert [(row["label"], row["outputs"]) for row in written] == [(1, groups[2]), (2, groups[1])]
    assert [row["outputs"] for row in load(job("set", "test.jsonl", *FAST))] == groups
    assert "would become part of the data set" in refusal("set", "set/out.jsonl")


def test_a_column_that_comes_late_is_kept_and_one_of_two_types_is_refused(job, refusal):
    given = [{"text": ""}] * 300 + [{"text": "", "late": [1, 2]}]
    assert load(job(save("in.jsonl", given), "out.parquet"))[-1]["late"] == [1, 2]
    assert load(job("in.jsonl", "out.csv"))[-1]["late"] == "[1, 2]"
    assert "late has values of several types" in refusal(save("in.jsonl", [*given, {"late": "a"}]), "mixed.parquet")


def test_explode_writes_a_row_a_paraphrase_with_its_id_and_labels(job, pipe):
    Path("in.csv").write_text(f"Sentence;Label;status\n{TEXTS[0]};a;old\n;b;old\n{TEXTS[2]};c;old\n")
    first, last = pipe([TEXTS[0], TEXTS[2]], strategy="top1")
    written = load(job("in.csv", "out.jsonl", "--explode", *FAST))
    assert list(written[0]) == ["Sentence", "Label", "status", "source_id", "output", "generated_status"]
    assert [tuple(row.values())[1:] for row in written] == [
        *(("a", "old", 1, text, "ok") for text in first),
        ("b", "old", 2, None, "empty"),
        *(("c", "old", 3, text, "ok") for text in last),
    ]
    with_ids = load(job(save("in.jsonl", [{"id": "q7", "text": TEXTS[0]}]), "ids.jsonl", "--explode", *FAST))
    assert with_ids == [{"id": "q7", "text": TEXTS[0], "output": text, "status": "ok"} for text in first]


def test_keep_column_protects_its_own_row_alone(job, pipe, rows):
    groups = zip(rows, pipe([row.source for row in rows[:20]]), strict=False)
    text, word = next(
        (row.source, word)
        for row, group in groups
        for word in row.source.split()[1:-1]
        if word not in f"{group}" and group
    )
    cells = [word, None, [word], json.dumps([word]), 5]
    written = load(
        job(
            save("in.jsonl", [{"text": text, "Slot": one} for one in cells]),
            "out.jsonl",
            "--seed=0",
            "--keep-column=slot",
        )
    )
    kept, free = pipe(text, keep=[word]), pipe(text)
    assert kept != free
    assert [row["outputs"] for row in written] == [kept, free, kept, kept, free]


def test_an_unchecked_text_that_breaks_an_annotation_is_left_out(job, pipe):
    text = "Why study [law](subject)?"
    assert not any("[law](subject)" in output for output in pipe(text, strategy="top1"))
    assert load(job(save("in.jsonl", [{"text": text}]), "out.jsonl", *FAST))[0] == {
        "text": text,
        "outputs": [],
        "status": "short",
    }


def test_a_text_that_the_length_limit_stops_is_unfinished(job, questions):
    assert {row["status"] for row in load(job(questions, "out.jsonl", *FAST, "--max-new-tokens=1"))} == {"unfinished"}


def test_pictures_from_a_table_or_a_folder(job, refusal, captioner):
    Path("images").mkdir()
    for colour in ("red", "blue"):
        picture_of(colour).save(f"images/{colour}.png")
    Path("images/torn.png").write_bytes(b"not a picture")
    red, blue = hf_pcmorl.pipeline(captioner)(["images/red.png", "images/blue.png"], seed=0, group_size=2)
    names, options = (
        [None, "red.png", "absent.png", "torn.png", "blue.png", "red.png"],
        ["--model", captioner, "--seed=0"],
    )
    written = load(job(save("in.jsonl", [{"image": name, "text": 1} for name in names]), "out.jsonl", *options))
    assert [row["outputs"] for row in written] == [[], red, [], [], blue, red]
    assert [row["status"] for row in written] == ["empty", "ok", "invalid", "invalid", "ok", "ok"]
    listed = load(job("images", "folder.jsonl", *options))
    assert [(row["id"], row["outputs"]) for row in listed] == [("blue.png", blue), ("red.png", red), ("torn.png", [])]

    picture_of("green").save("images/red.png")
    assert "another input" in refusal("in.jsonl", "out.jsonl", *options)
    shutil.rmtree("images")
    assert "no such picture: red.png" in refusal("in.jsonl", "new.jsonl", *options)


def test_recipes(job, tokenizer):
    random_model(len(tokenizer), writes_recipes=True, max_output_tokens=6).save_pretrained("cook")
    tokenizer.save_pretrained("cook")
    given = list(recipes(3, 0))
    written = load(job(save("in.jsonl", [{"title": ""}, *given]), "out.jsonl", "--model=cook", *FAST))
    groups = hf_pcmorl.pipeline("cook")(given, strategy="top1", seed=0, group_size=2)
    assert [row["outputs"] for row in written] == [[], *groups]
    assert [row["directions"] for row in written[1:]] == [recipe["directions"] for recipe in given]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_job_stopped_at_any_step_resumes_to_the_same_bytes(job, suffix):
    save("in.jsonl", [{"text": text} for text in ["", *TEXTS, TEXTS[0]]])
    whole, step = job("in.jsonl", f"whole{suffix}", *FAST).read_bytes(), 1
    while killed(lambda: job("in.jsonl", f"{step}{suffix}", *FAST), Path, "replace", step):  # noqa: B023
        assert job("in.jsonl", f"{step}{suffix}", *FAST).read_bytes() == whole
        step += 1
    assert step > 4
    assert not [*Path().glob("*.partial"), *Path().glob(".*.new")]


DIES_IN_ITS_SECOND_CHUNK = """
import os, signal, sys
from hf_pcmorl.cli import main
from hf_pcmorl.jobs import output, running

def append(self, content, progress, whole=output.Output.append):
    if progress.size:
        with self.path.open("ab") as file:
            file.write(content[:50])
        print("halfway", flush=True)
        signal.pause()
    whole(self, content, progress)

running.CHUNK_ROWS, output.Output.append = 4, append
main(sys.argv[1:])
"""


def test_a_running_job_bars_another_and_resumes_after_kill_9(job, refusal, questions, trained):
    flags = ["--input", questions, "--output=out.jsonl", "--model", trained, "--group-size=2", "--strategy=top1"]
    command = [sys.executable, "-c", DIES_IN_ITS_SECOND_CHUNK, "generate", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"OMP_NUM_THREADS": "1"}) as first:
        try:
            assert first.stdout.readline() == b"halfway\n"
            assert "another job is writing out.jsonl" in refusal(questions, "out.jsonl", "--strategy=top1")
        finally:
            first.kill()
    assert (first.returncode, Path("out.jsonl").read_text().count("\n")) == (-signal.SIGKILL, 4)
    # Two chunks are left, so a third call would be one done again.
    assert not killed(lambda: job(questions, "out.jsonl", "--strategy=top1"), Answerer, "__call__", 3)
    seed = json.loads(Path("out.jsonl.progress").read_text())["seed"]
    whole = job(questions, "whole.jsonl", "--strategy=top1", "--seed", seed)
    assert Path("out.jsonl").read_bytes() == whole.read_bytes()


def test_a_resume_notices_what_changed(job, refusal, questions, trained):
    assert killed(lambda: job(questions, "out.jsonl", *FAST), Answerer, "__call__", 2)
    begun = Path("out.jsonl").read_bytes()
    for flag, name in {"--r=0.9": "r", "--seed=1": "seed", "--explode": "explode"}.items():
        assert f"another {name}:" in refusal(questions, "out.jsonl", *FAST, flag)
    shutil.copytree(trained, "moved")
    weights = load_file(Path(shutil.copytree(trained, "tuned"), "model.safetensors"))
    next(weight for weight in weights.values() if weight.is_floating_point()).view(-1)[0] += 1
    save_file(weights, "tuned/changed", {"format": "pt"})
    Path("tuned/changed").replace("tuned/model.safetensors")
    assert "another model:" in refusal(questions, "out.jsonl", *FAST, "--model=tuned")
    Path("other.jsonl").write_text(questions.read_text().replace('"id": 9', '"id": 0'))
    assert "another input:" in refusal("other.jsonl", "out.jsonl", *FAST)
    assert Path("out.jsonl").read_bytes() == begun

    Path("out.jsonl").write_bytes(begun.replace(b"ok", b"OK"))
    assert "has been changed" in refusal(questions, "out.jsonl", *FAST)
    Path("out.jsonl").write_bytes(begun)
    assert len(load(job(questions.rename("renamed.jsonl"), "out.jsonl", *FAST, "--model=moved"))) == 10


def test_an_input_edited_during_the_job_stops_it(refusal, questions, monkeypatch):
    def editing(*arguments, answer=Answerer.__call__):
        questions.write_text(questions.read_text().upper())
        return answer(*arguments)

    monkeypatch.setattr(Answerer, "__call__", editing)
    assert "changed while it was being read" in refusal(questions, "out.jsonl", *FAST)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_finished_output_is_left_alone(job, refusal, questions, name):
    whole = job(questions, name, *FAST).read_bytes()
    assert not killed(lambda: job(questions, name, *FAST), Answerer, "__call__", 1)
    Path(name).write_bytes(whole + b"my own row")
    assert "has been changed" in refusal(questions, name, *FAST)
    assert Path(name).read_bytes() == whole + b"my own row"
    Path(name).unlink()
    assert job(questions, name, *FAST, "--r=1").read_bytes() != whole


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in.jsonl"], "would overwrite the input"),
        (["link.jsonl"], "would overwrite the input"),
        (["mine.csv"], "mine.csv exists"),
        (["out.xlsx"], "--output must end in"),
        (["absent/out.csv"], "no such folder: absent"),
        (["out.csv", "--strict"], "--strict cannot"),
        (["out.csv", "--keep-column=slot"], "no column slot, only id, text"),
        (["out.csv", "--keep-column=id", "--strategy=top1"], "keep needs strategy='select'"),
        (["out.csv", "--source-column=body"], "looked for body"),
        (["out.csv", "--preference=wit=1"], "one of this model's rewards"),
        (["out.csv", "--input=torn.jsonl"], "line 11: not valid JSON"),
    ],
    ids=str,
)
def test_a_refusal_is_one_line_and_touches_no_file(refusal, questions, arguments, cause):
    Path("link.jsonl").hardlink_to(questions)
    Path("mine.csv").write_text("precious")
    Path("torn.jsonl").write_text(questions.read_text() + "{]\n")
    before = {path: path.read_bytes() for path in Path().glob("[!.]*")}
    [line] = refusal(questions, *arguments).splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in Path().glob("[!.]*")} == before


@pytest.mark.parametrize(("name", "packed"), [("excel.csv", bytes), ("excel.csv.gz", gzip.compress)])
def test_a_spreadsheets_semicolons_and_mark_come_back(job, name, packed):
    Path(name).write_bytes(packed("text;price\r\nWhy study law?;3,5\r\n".encode("utf-8-sig")))
    job(name, "out.csv")
    header, row = Path("out.csv").read_text(encoding="utf-8").splitlines()
    assert header.startswith("\ufefftext;price;output1;")
    assert row.startswith("Why study law?;3,5;")
