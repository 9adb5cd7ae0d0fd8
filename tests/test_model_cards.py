import json

import pytest
from huggingface_hub import ModelCard
from support import ROOT

CARDS = [path for path in sorted((ROOT / "model_cards").glob("*.md")) if "model-index" in path.read_text("utf-8")]


@pytest.mark.parametrize("path", CARDS, ids=lambda path: path.stem)
def test_the_hubs_client_reads_a_cards_measured_scores(path):
    frontier = json.loads((ROOT / "benchmarks" / "results" / f"{path.stem}.json").read_bytes())["rl"]["test"][
        "frontier"
    ]
    stated = [(result.metric_type, result.metric_value) for result in ModelCard.load(path).data.eval_results]
    assert stated == [(name, round(point[name], 1)) for point in frontier for name in ("cider", "self_cider")]
