import csv
import gzip
import json

import datasets
import pytest

from hf_pcmorl import InputError
from hf_pcmorl.data.readers import Reading, read_rows, read_sources
from hf_pcmorl.data.rows import Row
from hf_pcmorl.data.tables import read_settings

ROWS = [Row("Is it NA?", ["NA"]), Row("Café, anyone?", ["Coffee; tea?"])]
LINES = "".join(json.dumps(row._asdict()) + "\n" for row in ROWS)
FORMS = {
    "clean.jsonl": LINES,
    "windows.JSONL": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "array.json": json.dumps([row._asdict() for row in ROWS], indent=2),
    "lines.json": LINES,
    "sets.jsonl": "".join(json.dumps({"set": [row.source, *row.references]}) + "\n" for row in ROWS),
    "clean.csv": 'source,reference\nIs it NA?,NA\n"Café, anyone?",Coffee; tea?\n',
    "excel.csv": '\ufeffPairs;;\r\n Source ;REFERENCE;\r\nIs it NA?;NA;\r\n;;\r\nCafé, anyone?;"Coffee; tea?";\r\n',
    "titled.csv": 'Text\nsource, target\nIs it NA?, NA\n"Café, anyone?", Coffee; tea?',
    "pandas.csv": ",source,references\n0,Is it NA?,['NA']\n1,\"Café, anyone?\",['Coffee; tea?']\n",
    "numbered.tsv": "source\treference 1\treference_2\nIs it NA?\t\tNA\nCafé, anyone?\tCoffee; tea?\n",
    "simple.csv": 'input_text,target_text\nIs it NA?,NA\n"Café, anyone?",Coffee; tea?\n',
    "quora.txt": "question1\tquestion2\tis_duplicate\nIs it NA?\tNA\t1\nNo\t\t0\nCafé, anyone?\tCoffee; tea?\t1\n",
}


def written(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, name):
    assert read_rows(written(tmp_path, name, FORMS[name])) == ROWS
    assert read_rows(written(tmp_path, f"{name}.gz", gzip.compress(FORMS[name].encode()))) == ROWS


def test_parquet_and_named_columns(tmp_path):
    datasets.Dataset.from_list([{"Old": a, "new one": b} for a, b in ROWS]).to_parquet(tmp_path / "rows.parquet")
    assert read_rows(tmp_path / "rows.parquet", Reading("old", "New one")) == ROWS


def test_stray_quotes_in_tab_separated_text_merge_no_rows(tmp_path):
    path = written(tmp_path, "rows.tsv", 'source\ttarget\n"Open\ta\nshut"\tb\n"Hi" means?\tc\n')
    assert read_rows(path) == [Row('"Open', ["a"]), Row('shut"', ["b"]), Row('"Hi" means?', ["c"])]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "source,target\n", "has no rows"),
        ("a.csv", "left,right\na,b\n", "no column named source.*--source-column"),
        ("a.csv", "source,right\na,b\n", "no column of references.*found source, right"),
        ("a.csv", "source,target\na,b\nc, d,e\n", "line 3: more cells"),
        ("a.csv", 'source,target\n"a,b\nc,d\n', "line 2: a stray or unclosed quote"),
        ("a.csv", "source,target\na,\n", "line 2: the reference is empty"),
        ("a.csv", "source,target,Target\na,b,c\n", "two columns are named 'target'"),
        ("a.csv", "source,target\né,b\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ("a.jsonl", LINES + "{oops}\n", "line 3: not valid JSON"),
        ("a.jsonl", LINES + '{"source": " ", "references": ["a"]}', "line 3: the source is empty"),
        ("a.jsonl", '{"source": "a", "references": [3]}', "references must be text"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())[:-9], "not a whole gzip file"),
        ("a.json", '[{"source": "a", "target": "b"},\n', "line 1: the array has no closing"),
        ("a.json", '[{"source": "a", "target": "b"}, {"source": "a", "target": ""}]', "line 1, item 2: the reference"),
        ("a.csv", "text,target\nGood,1\nBad,0\n", "references are all numbers"),
        ("a.csv", "source,target,is_duplicate\na,b,2\n", "line 2: is_duplicate must be 0 or 1"),
        ("a.csv", "Text\nleft,right\na,b\n", "line 2: more cells"),
        ("a.csv", "set,left\ntrain,a\n", "no column of sources"),
        ("a.csv", "source,target\n".encode("utf-16-le"), "line 1: NUL bytes"),
        ("a.xlsx", "PK", "is a workbook"),
        ("a.parquet", "text", "not a Parquet file"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_names_its_fault(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_rows(written(tmp_path, name, content))


@pytest.mark.parametrize("name", ["quora_duplicate_questions.tsv", "quora_kaggle_train.csv", "glue_qqp_dev.tsv"])
def test_published_quora_files(public_data, capsys, name):
    path = public_data / "formats" / name
    with path.open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file, delimiter="," if name.endswith("csv") else "\t"))
    kept = [Row(row["question1"].strip(), [row["question2"].strip()]) for row in records if row["is_duplicate"] == "1"]
    assert read_rows(path) == kept
    assert f"left out {len(records) - len(kept)} pairs" in capsys.readouterr().err


def test_sources(tmp_path):
    assert read_sources(written(tmp_path, "a.txt", "text\n\na, b\u2028c\n")) == ["text", "a, b\u2028c"]
    assert read_sources(written(tmp_path, "a.csv", "id,Text\n1,One\n")) == ["One"]
    assert read_sources(written(tmp_path, "a.csv", "text\nOne, two,\nThree\n")) == ["One, two,", "Three"]


def test_a_label_filters_only_when_named(tmp_path, capsys):
    path = written(tmp_path, "a.csv", "source,target,Label\na,b,0\nc,d,1E+00\ne,f,No\n")
    assert len(read_rows(path)) == 3
    assert read_rows(path, Reading(label_column="label")) == [Row("c", ["d"])]
    assert "left out 2 pairs whose label is 0, and kept 1" in capsys.readouterr().err
    with pytest.raises(InputError, match="line 2: no column quality among source, target, Label"):
        read_rows(path, Reading(label_column="quality"))


def test_a_source_is_never_its_own_reference(tmp_path):
    path = written(tmp_path, "a.csv", "question1,question2\na,b\n")
    assert read_rows(path, Reading("question2", "question")) == [Row("b", ["a"])]
    with pytest.raises(InputError, match="no column of references"):
        read_rows(path, Reading("question2"))


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("a.csv", "a,b\ntext,target\nc,d\n", "took line 2 for the header, and passed over ['a,b']"),
        ("a.csv", 'source,target\n"Open,a\nshut",b\n', "line 2: quotes join it and line 3"),
        (
            "a.json",
            '{"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [{"image_id": 2, "caption": "A"}]}',
            "left out 1 captions",
        ),
    ],
    ids=["above the header", "two stray quotes", "captions of no picture"],
)
def test_what_may_be_a_lost_row_is_told(tmp_path, capsys, name, content, note):
    assert len(read_rows(written(tmp_path, name, content), Reading(needs_references=False))) == 1
    assert note in capsys.readouterr().err


def test_settings_have_exponents_and_no_field_twice(tmp_path):
    settings = written(tmp_path, "a.yaml", "\ufeffrate: 1e-4\r\nname: 1e-4x\r\nsteps: 10\r\n")
    assert repr(read_settings(settings)) == repr({"rate": 0.0001, "name": "1e-4x", "steps": 10})
    with pytest.raises(InputError, match="line 3 sets r again"):
        read_settings(written(tmp_path, "b.yaml", "r: 0\nseed: 1\nr: 1\n"))
