import numpy as np
import pytest

from hf_pcmorl.data.rows import Row
from hf_pcmorl.reproducing.folder import TableFolder
from hf_pcmorl.reproducing.plan import top1
from hf_pcmorl.reproducing.scoring import Scored, add_bertscores
from hf_pcmorl.reproducing.tables import build_table


class LengthRatio:
    """Stands in for BERTScore, and keeps what it was asked."""

    name = "ratio"

    def __init__(self):
        self.texts = []

    def __call__(self, outputs, references):
        self.texts += outputs
        return {"bertscore": np.array([len(text) / len(own[0]) for text, own in zip(outputs, references, strict=True)])}


def test_bertscore_is_a_mean_over_groups_and_no_output_is_scored_twice(tmp_path):
    rows, model = [Row("x", ["four"]), Row("y", ["ten letter"])], LengthRatio()
    groups = {"mle_xlan": [["a", "a"], ["a", "bbb"]], "rl_xlan": [["a", "cc"], []]}
    for _ in range(2):
        results = {(name, top1()): {0: Scored(own, {}, {})} for name, own in groups.items()}
        add_bertscores(results, build_table("quora", "small", {}), TableFolder(tmp_path), rows, model, 2)
        scores = [by_seed[0].scores["bertscore"] for by_seed in results.values()]
        assert scores == pytest.approx([(25 + 20) / 2, (37.5 + 0) / 2])
    assert sorted(model.texts) == ["", "a", "a", "bbb", "cc"]


def test_a_row_that_is_trained_again_gets_a_new_bertscore(tmp_path):
    rows, table = [Row("x", ["four"])], build_table("quora", "small", {})
    for text, expected in (("a", 25), ("abc", 75)):
        scored = Scored([[text]], {}, {})
        add_bertscores({("mle_xlan", top1()): {0: scored}}, table, TableFolder(tmp_path), rows, LengthRatio(), 1)
        assert scored.scores["bertscore"] == expected
