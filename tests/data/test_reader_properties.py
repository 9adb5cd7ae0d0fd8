import csv
import gzip
import io
import json
from contextlib import suppress

import pyarrow
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pyarrow import parquet

from hf_pcmorl import InputError
from hf_pcmorl.data.predictions import read_predictions
from hf_pcmorl.data.readers import Reading, read_data, read_rows, read_sources
from hf_pcmorl.data.rows import Data, Row, hold_out


def texts_of(alphabet):
    return st.text(alphabet, min_size=1, max_size=8).map(str.strip).filter(bool)


texts = texts_of("ab ,;\"'|\n\u2028é") | st.sampled_from(["NA", "null", "None", "1.10", "2020-01-02", "#N/A"])
pairs = st.lists(st.tuples(texts, texts), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@st.composite
def saved(draw, header, rows):
    """A table as the name and bytes of a file, in any format and with any of a spreadsheet's habits."""
    header = [draw(st.sampled_from([str, str.upper, str.title]))(name) for name in header]
    objects = [dict(zip(header, row, strict=True)) for row in rows]
    kind = draw(st.sampled_from(["csv", "tsv", "jsonl", "json", "parquet"]))
    if kind == "parquet":
        parquet.write_table(pyarrow.Table.from_pylist(objects), buffer := io.BytesIO())
        content = buffer.getvalue()
    else:
        if kind == "json":
            text = json.dumps(objects, indent=draw(st.sampled_from([None, 2])), ensure_ascii=False)
        elif kind == "jsonl":
            text = "".join(json.dumps(one, ensure_ascii=False) + "\n" * draw(st.integers(1, 2)) for one in objects)
        else:
            blanks = st.lists(st.sampled_from([[], [""] * len(header)]), max_size=2)
            title = draw(st.lists(st.just(["My rows"]), max_size=1))
            table = [*title, *(line for row in (header, *rows) for line in (*draw(blanks), row))]
            quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
            delimiter = draw(st.sampled_from(",;\t|"))
            csv.writer(page := io.StringIO(), delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(
                table
            )
            text = page.getvalue()
        text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r"])))
        content = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))
    return (f"rows.{kind}.gz", gzip.compress(content)) if draw(st.booleans()) else (f"rows.{kind}", content)


def drawn_file(folder, data, header, rows):
    name, content = data.draw(saved(header, rows))
    (folder / name).write_bytes(content)
    return folder / name


@given(rows=st.lists(st.tuples(texts, texts, st.integers(0, 1)), max_size=5), data=st.data())
def test_pairs_come_back_however_they_are_saved(folder, rows, data):
    rows = [*rows, ("Why?", "How so?", 1)]
    path = drawn_file(folder, data, ["question1", "question2", "is_duplicate"], rows)
    assert read_rows(path) == [Row(source, [reference]) for source, reference, label in rows if label]
    assert read_sources(path) == [source for source, *_ in rows]


@given(rows=st.lists(st.tuples(st.sampled_from(["a.jpg", "b c.png"]), texts), min_size=1, max_size=5), data=st.data())
def test_captions_gather_under_their_pictures(folder, rows, data):
    found = read_rows(drawn_file(folder, data, ["image", "caption"], rows))
    expected = {name: [text for own, text in rows if own == name] for name, _ in rows}
    assert [(str(row.source), row.references) for row in found] == list(expected.items())


@given(recipes=st.lists(st.tuples(*[texts_of('ab,;"')] * 4), min_size=1, max_size=3), data=st.data())
def test_recipes_come_back_however_they_are_saved(folder, recipes, data):
    rows = [(title, f"{first}\n{second}", directions) for title, first, second, directions in recipes]
    found = read_data(drawn_file(folder, data, ["title", "ingredients", "directions"], rows), Reading())
    assert found.are_recipes
    assert found.rows == [Row("\n".join(recipe[:3]), [recipe[3]]) for recipe in recipes]


@given(outputs=st.lists(texts, min_size=1, max_size=5), data=st.data())
def test_predictions_find_their_rows_in_any_order(folder, outputs, data):
    known = Data([Row("a", ["b"])] * len(outputs), [str(10 + at) for at in range(len(outputs))])
    rows = data.draw(st.permutations([(10 + at, output) for at, output in enumerate(outputs)]))
    found = read_predictions(drawn_file(folder, data, ["id", "output"], rows), known)
    assert found == {"": {at: [output] for at, output in enumerate(outputs)}}


@given(rows=pairs, at=st.integers(0, 5), delimiter=st.sampled_from(",;\t"))
def test_an_error_names_the_line_where_its_row_starts(folder, rows, at, delimiter):
    writer = csv.writer(page := io.StringIO(), delimiter=delimiter, lineterminator="\n")
    writer.writerows([("source", "target"), *rows[:at]])
    line = page.getvalue().count("\n") + 1
    writer.writerows([("Two\nlines", ""), *rows[at:]])
    (folder / "bad.csv").write_text(page.getvalue(), encoding="utf-8")
    with pytest.raises(InputError, match=f"line {line}: the reference is empty"):
        read_rows(folder / "bad.csv")


@given(rows=st.lists(st.tuples(*[texts_of('a"').map("{}b".format) | texts_of('a"').map("b{}".format)] * 2), min_size=1))
def test_unquoted_tab_separated_text_keeps_every_row(folder, rows):
    (folder / "bare.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in [("source", "target"), *rows]))
    assert read_rows(folder / "bare.tsv") == [Row(source, [reference]) for source, reference in rows]


@given(rows=pairs, data=st.data(), cut=st.integers(0, 60), junk=st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(folder, rows, data, cut, junk):
    path = drawn_file(folder, data, ["source", "target"], rows)
    content = path.read_bytes()
    path.write_bytes(content[:cut] + junk + content[cut + 2 :])
    with suppress(InputError):
        assert all(row.source and all(row.references) for row in read_rows(path))


@given(links=st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40)), min_size=4, max_size=20), seed=st.integers(0))
def test_held_out_rows_share_no_sentence_with_training(links, seed):
    rows = [Row(f"Sentence {first}?", [f"sentence {second}"]) for first, second in links]
    try:
        train, held = hold_out(rows, 3, seed)
    except InputError:
        assume(False)
    ours, theirs = ({text.lower().strip("?") for row in part for text in row.texts} for part in (train, held))
    assert held and train and not ours & theirs
    assert sorted(train + held) == sorted(rows)
    assert hold_out(rows, 3, seed) == (train, held)
