import json

import numpy as np
import pytest
from support import EXAMPLES

from hf_pcmorl import InputError
from hf_pcmorl.data.predictions import read_predictions
from hf_pcmorl.data.rows import Data, Row
from hf_pcmorl.metrics.bootstrap import difference_at_equal_diversity, intervals
from hf_pcmorl.metrics.comparison import frontier_area

DATA = Data([Row("Is it on?", ["a"]), Row("Café?", ["b"])], ["7", "9"])
GROUPS = {0: ["a", "b"], 1: ["c", "d"]}


def predictions(folder, name, content):
    (folder / name).write_text(content, encoding="utf-8")
    return read_predictions(folder / name, DATA)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("order.csv", "output1,output2\na,b\nc,d\n"),
        ("ids.csv", "ID;Output 1;Output 2\n9.0;c;d\n7;a;b\n"),
        ("long.tsv", "source\toutput\nCAFÉ\tc\nIs it on?\ta\nCAFÉ\td\nIs it on?\tb\n"),
        ("coco.json", json.dumps([{"image_id": int(own), "caption": text} for own, text in ("9c", "7a", "7b", "9d")])),
    ],
)
def test_predictions_are_joined_by_id_source_or_order(tmp_path, name, content):
    assert predictions(tmp_path, name, content) == {"": GROUPS}


def test_blank_lines_and_sweeps(tmp_path):
    assert predictions(tmp_path, "a.txt", "\nb\n") == {"": {0: [], 1: ["b"]}}
    assert predictions(tmp_path, "a.csv", "r;id;output\n0,0;7;a\n1E0;7;b\n") == {
        "r = 0": {0: ["a"]},
        "r = 1": {0: ["b"]},
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "a\n", "1 predictions for 2 rows"),
        ("a.csv", "id,r,output\n7,n/a,a\n", "line 2: r must be a number"),
        ("a.csv", "id,output\n8,a\n", "line 2: no row of the data has the id '8'"),
        ("a.csv", "id,source,output\n7,Café?,a\n", "line 2: the source is 'Café"),
        ("a.csv", "id,output1,output2\n7,a,b\n7,a,b\n", "line 3: a second group"),
    ],
)
def test_predictions_that_do_not_fit_are_named(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        predictions(tmp_path, name, content)


def test_the_area_passes_over_beaten_points():
    points = [{"self_cider": x, "cider": y} for x, y in ((20, 300), (30, 100), (60, 200), (10, 250))]
    assert frontier_area(points) == pytest.approx(0.2 * 300 + 0.4 * 250)


def test_an_interval_is_two_standard_errors_wide_on_each_side():
    values = np.random.default_rng(0).normal(100, 30, 900)
    ends = intervals({"cider": values})
    assert list(ends.values()) == pytest.approx(values.mean() + np.array([-1.96, 1.96]) * values.std() / 30, abs=0.15)


@pytest.mark.parametrize(("diversity", "lead", "gap"), [(30, 25, 0), (10, 50, 10), (80, -50, -20)])
def test_the_difference_is_read_off_the_sweep(diversity, lead, gap):
    def system(cider, self_cider):
        return {"cider": cider + np.arange(50.0), "self_cider": np.full(50, self_cider)}

    found = difference_at_equal_diversity([system(200, 60), system(300, 20)], system(250, diversity))
    assert found == pytest.approx({"mean": lead, "low": lead, "high": lead, "self_cider_gap": gap})


def test_saved_outputs_are_compared_as_they_were_evaluated(pcmorl, trained, tmp_path, capsys):
    common = ["--model", trained, "--data", EXAMPLES, "--strategy", "top1", "--json"]
    sweep = json.loads(pcmorl("evaluate", *common, "--limit", 12, "--r", "0,1", "--output-dir", "sweep"))
    pcmorl("evaluate", *common, "--limit", 12, "--r", 1, "--output-dir", "end")
    files = [
        "--predictions",
        "$\\end=end/outputs.jsonl",
        "--predictions",
        "all=sweep/outputs.jsonl",
        "--data",
        EXAMPLES,
    ]
    report = json.loads(pcmorl("score", *files, "--json"))
    assert [point["cider"] for point in report["systems"]["all"].values()] == [
        one["cider"] for one in sweep["frontier"]
    ]
    assert (report["compared"], report["area"]) == ("all", {"all": sweep["area"]})
    assert report["differences"]["$\\end"]["r = 1"]["mean"] == pytest.approx(0, abs=1e-9)
    assert (tmp_path / "evaluation" / "frontier.png").read_bytes().startswith(b"\x89PNG")

    pcmorl("evaluate", *common, "--limit", 11, "--r", 1, "--output-dir", "end")
    with pytest.raises(SystemExit):
        pcmorl("score", *files)
    assert "lacks 1 rows" in capsys.readouterr().err
