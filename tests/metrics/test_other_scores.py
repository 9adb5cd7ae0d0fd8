"""The scores beside CIDEr and Self-CIDEr, and the ways to reach them."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import coco_scores, grams

import hf_pcmorl
from hf_pcmorl.metrics.coco_kit import ptb_tokens

needs_java = pytest.mark.skipif(shutil.which("java") is None, reason="needs Java")
texts = st.lists(st.sampled_from("abc"), min_size=1, max_size=8).map(" ".join)
GROUPS = [["Dogs are running on the beach."], ["How do I learn to cook?"]]
REFERENCES = [["A dog runs along the shore.", "Two dogs play on sand."], ["Where can cooking be learnt?"]]


@given(st.lists(st.lists(texts, min_size=3, max_size=3), min_size=2, max_size=5))
def test_mbleu_and_distinct_n_follow_their_definitions(groups):
    scores = hf_pcmorl.score(groups, groups)
    slots = [coco_scores([own[at] for own in groups], [own[:at] + own[at + 1 :] for own in groups]) for at in range(3)]
    assert scores["mbleu4"] == pytest.approx(100 * np.mean([slot[0]["bleu4"] for slot in slots]), abs=1e-6)
    for n in (1, 2):
        counts = [sum((grams(text, n) for text in group[1:]), grams(group[0], n)) for group in groups]
        assert scores[f"distinct{n}"] == pytest.approx(100 * np.mean([len(own) / (own.total() or 1) for own in counts]))


def test_bertscore_is_what_bert_score_gives_under_transformers_4():
    try:
        scores = hf_pcmorl.score([*GROUPS, [""]], [*REFERENCES, ["Yes."]], bertscore="FacebookAI/roberta-base")
    except hf_pcmorl.InputError as error:
        if not isinstance(error.__cause__, OSError):
            raise
        pytest.skip(f"roberta-base cannot be downloaded: {error}")
    # From bert_score.score(model_type="roberta-base", lang="en") under transformers 4.57.6; an empty text scores 0.
    assert scores["bertscore"] == pytest.approx((93.79778 + 91.06611) / 3, abs=1e-3)
    assert scores["bertscore_rescaled"] == pytest.approx((66.57151 + 51.84847) / 3, abs=1e-3)


@needs_java
def test_no_character_shifts_the_ptb_tokens():
    tokens = ptb_tokens(["Don't\rstop,\x0bZoë!", "", "a\u2028b\nc\x85d", "The 3.5-inch end."])
    assert tokens == [["do", "n't", "stop", "zoë"], [], ["a", "b", "c", "d"], ["the", "3.5-inch", "end"]]


@needs_java
def test_ptb_gives_the_coco_demos_published_figures(public_data, pcmorl, tmp_path):
    folder = public_data / "coco_caption_demo"
    references = json.loads((folder / "references_tokenized.json").read_text())
    rows = [{"id": own, "image": f"{own}.jpg", "references": captions} for own, captions in references.items()]
    (tmp_path / "data.json").write_text(json.dumps(rows))
    results = folder / "captions_val2014_fakecap_results.json"
    scores = json.loads(pcmorl("score", "--predictions", results, "--data", "data.json", "--ptb", "--json"))
    published = {"bleu4": 19.1, "meteor": 19.5, "rouge_l": 39.6, "cider": 60.0}
    assert {name: round(scores[name], 1) for name in published} == published


def test_without_java_ptb_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(hf_pcmorl.InputError, match="apt install default-jre"):
        hf_pcmorl.score(GROUPS, REFERENCES, ptb=True)


def test_the_evaluate_library_loads_our_scores(tmp_path):
    import evaluate

    metric = evaluate.load(hf_pcmorl.EVALUATE_MODULE, cache_dir=tmp_path)
    expected = hf_pcmorl.score(GROUPS, REFERENCES)
    assert metric.compute(predictions=GROUPS, references=REFERENCES) == expected
    assert metric.compute(predictions=[GROUPS[0], *GROUPS[1]], references=REFERENCES) == expected
