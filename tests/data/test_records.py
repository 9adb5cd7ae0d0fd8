import csv
import datetime
import decimal
import gzip
import json
import tracemalloc

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from hf_pcmorl import InputError
from hf_pcmorl.data import tables
from hf_pcmorl.data.readers import input_records


def numbered(path):
    return [(record.number, record.columns) for record in input_records(path)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.csv",
            'Tickets\n,Row ID,Text\n0,007,"Two\nlines"\n\n,,\n1,NA,\n2\n',
            [
                (3, {"": "0", "Row ID": "007", "Text": "Two\nlines"}),
                (7, {"": "1", "Row ID": "NA", "Text": ""}),
                (8, {"": "2", "Row ID": "", "Text": ""}),
            ],
        ),
        ("a.csv", ",,text\n1,2,a\n", [(2, {"column 1": "1", "column 2": "2", "text": "a"})]),
        ("a.csv", 'text\n""\n\na\n', [(2, {"text": ""}), (4, {"text": "a"})]),
        ("a.csv", f"text\n{'a' * 200_000}\n", [(2, {"text": "a" * 200_000})]),
        ("a.tsv", 'text\tsize\n"Open\t5"\n', [(2, {"text": '"Open', "size": '5"'})]),
        ("a.txt", "Yes, output\n\nNA\n", [(1, {"source": "Yes, output"}), (3, {"source": "NA"})]),
        ("a.txt", "text\ttarget\na\tb\n", [(2, {"text": "a", "target": "b"})]),
        ("a.json", '[\n{"Text": null},\n\n{"Text":\n""}\n]', [(2, {"Text": None}), (4, {"Text": ""})]),
    ],
    ids=range(8),
)
def test_records_keep_their_lines_names_and_empty_cells(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert numbered(tmp_path / name) == expected


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
objects = st.dictionaries(st.text(max_size=3), scalars | st.lists(scalars, max_size=2), max_size=3)


@given(rows=st.lists(objects, max_size=4), indent=st.sampled_from([None, 1]), piece=st.integers(1, 40), array=...)
def test_json_comes_back_exact_wherever_its_pieces_end(tmp_path_factory, rows, indent, piece, array: bool):
    path = tmp_path_factory.getbasetemp() / "rows.json"
    texts = [json.dumps(row, indent=indent, ensure_ascii=False) for row in rows]
    path.write_text("[" + ",\n".join(texts) + "]" if array else "\n".join(texts), encoding="utf-8")
    lines = [1 + sum(text.count("\n") + 1 for text in texts[:at]) for at in range(len(rows))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "_JSON_PIECE", piece)
        assert repr(numbered(path)) == repr(list(zip(lines, rows, strict=True)))  # repr tells 1 from 1.0


def test_parquet_values_are_exact(tmp_path):
    rows = [
        {"Text": "", "id": 2**63 - 1, "price": decimal.Decimal("1.10"), "day": datetime.date(2020, 1, 2), "tags": []},
        {"Text": None, "id": None, "price": None, "day": None, "tags": [{"a": 1}]},
    ]
    parquet.write_table(pyarrow.Table.from_pylist(rows), path := tmp_path / "rows [1].parquet")
    (zipped := tmp_path / "rows.parquet.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert repr(numbered(path)) == repr(numbered(zipped)) == repr(list(enumerate(rows, 1)))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.txt"])
def test_memory_does_not_grow_with_the_file(tmp_path, name):
    texts = [f"{number} " + "word " * 200 for number in range(3000)]
    with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
        if name == "a.csv":
            csv.writer(file).writerows([["text"], *zip(texts)])
        elif name == "a.json":
            json.dump([{"text": text} for text in texts], file)
        else:
            file.writelines((text if name == "a.txt" else json.dumps({"text": text})) + "\n" for text in texts)
    tracemalloc.start()
    count = sum(1 for _ in input_records(tmp_path / name))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == len(texts)
    assert peak < (tmp_path / name).stat().st_size / 4


def test_a_bad_byte_far_down_is_found_on_its_line(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"A line\n" * 5000 + b"caf\xe9\n")
    with pytest.raises(InputError, match="line 5001: this is not UTF-8"):
        numbered(tmp_path / "a.txt")
