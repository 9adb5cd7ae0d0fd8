import csv
import gzip
import json

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_pcmorl import InputError
from hf_pcmorl.data.readers import Reading, read_rows, read_sources
from hf_pcmorl.data.rows import Row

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


cells = st.text("ab ,;\"'|\n\u2028é", min_size=1).map(str.strip).filter(bool)


@given(pairs=st.lists(st.tuples(cells, cells), min_size=1, max_size=5), delimiter=st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_writes_comes_back(tmp_path_factory, pairs, delimiter):
    path = tmp_path_factory.getbasetemp() / "pairs.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("source", "reference"), *pairs])
    assert read_rows(path) == [Row(source, [reference]) for source, reference in pairs]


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
