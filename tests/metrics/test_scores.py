import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import Definitions, coco_scores

import hf_pcmorl
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.metrics.bootstrap import gain_at_equal_diversity, paired_bootstrap
from hf_pcmorl.metrics.scores import Scorer
from hf_pcmorl.ngrams.counts import count_ngrams, count_words
from hf_pcmorl.ngrams.overlap import copies
from hf_pcmorl.ngrams.words import is_copy, words


def texts(least):
    return st.lists(st.sampled_from(["a", "b", "c", "dé", "猫"]), min_size=least, max_size=12).map(" ".join)


def corpora(outputs):
    return st.lists(st.tuples(outputs, st.lists(texts(1), min_size=1, max_size=4)), min_size=2, max_size=6)


def assert_matches_pycocoevalcap(outputs, references):
    expected, each = coco_scores(outputs, references)
    scores, per_input = Scorer(references, tokenize=str.split).with_inputs([[text] for text in outputs])
    assert {name: scores[name] / 100 for name in expected} == pytest.approx(expected, abs=1e-6)
    assert per_input["cider"] / 100 == pytest.approx(each, abs=1e-6)


@pytest.fixture
def coco_demo(public_data):
    folder = public_data / "coco_caption_demo"
    outputs, references = (
        json.loads((folder / f"{name}_tokenized.json").read_text()) for name in ("candidates", "references")
    )
    return [outputs[key][0] for key in outputs], [references[key] for key in outputs]


def test_the_coco_demo_gives_its_published_figures(coco_demo):
    outputs, references = coco_demo
    scores = hf_pcmorl.score([[text] for text in outputs], references, tokenize=str.split)
    published = {"bleu1": 57.9, "bleu2": 40.4, "bleu3": 27.9, "bleu4": 19.1, "rouge_l": 39.6, "cider": 60.0}
    assert {name: round(scores[name], 1) for name in published} == published


def test_real_corpora_match_pycocoevalcap(coco_demo, public_data):
    assert_matches_pycocoevalcap(*coco_demo)
    rows = read_rows(public_data / "quora" / "validation.jsonl.gz")
    assert_matches_pycocoevalcap(
        [" ".join(words(row.source)) for row in rows], [[" ".join(words(row.references[0]))] for row in rows]
    )


@given(corpora(texts(0)))
def test_generated_corpora_match_pycocoevalcap(corpus):
    assert_matches_pycocoevalcap(*zip(*corpus, strict=True))


@given(corpora(st.lists(texts(0), min_size=3, max_size=3)))
def test_a_group_scores_the_mean_of_its_slots_and_self_cider_follows_its_definition(corpus):
    groups, references = zip(*corpus, strict=True)
    slots = [coco_scores(slot, references)[0] for slot in zip(*groups, strict=True)]
    expected = {name: np.mean([slot[name] for slot in slots]) for name in slots[0]}
    expected["self_cider"] = np.mean(list(map(Definitions(references).self_cider, groups)))
    scores = hf_pcmorl.score(groups, references, tokenize=str.split)
    assert {name: scores[name] / 100 for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("pattern", "expected"), [("aaaaa", 0), ("abcde", 1), ("aaaab", 0.2519), ("aaabb", 0.3709), ("aaaa-", 0)]
)
def test_self_cider_worked_values(pattern, expected):
    group = ["" if letter == "-" else " ".join(f"{letter}{at}" for at in range(6)) for letter in pattern]
    assert hf_pcmorl.score([group, group], [["x y"], ["z w"]])["self_cider"] / 100 == pytest.approx(expected, abs=5e-5)


def test_shares_and_groups_of_one():
    scores = hf_pcmorl.score([["Sit down, please"], ["..."], ["down sit"], []], [["x"]] * 4, ["sit down"] * 4)
    assert (scores["copy_share"], scores["empty_share"], scores["self_cider"]) == (25, 50, None)


def test_line_separators_in_a_text_shift_nothing():
    references = [["a b c d"], ["e f g h"]]
    assert hf_pcmorl.score([["a\rb\x0bc\nd"], ["e\u2028f\x0cg h"]], references)["cider"] == pytest.approx(1000)


@pytest.mark.parametrize(
    ("groups", "references", "cause"),
    [
        ([["a"]], [["a"]], "at least 2 inputs"),
        (["ab", "cd"], [["a"], ["b"]], "groups must hold a list"),
        ([["a"], ["b"]], ["a", "b"], "references must hold a list"),
        ([["a"]], [["a"], ["b"]], "1 groups for 2"),
        ([["a"], ["b"]], [["a"]], "2 groups for 1"),
        ([["a"], ["b"]], [["a"], []], "input 2 has no references"),
    ],
)
def test_what_cannot_be_scored_says_why(groups, references, cause):
    with pytest.raises(hf_pcmorl.InputError, match=cause):
        hf_pcmorl.score(groups, references)


def test_words():
    assert words("Don't RE-use it_2!") == ["don", "t", "re", "use", "it", "2"]
    assert words("Cafe\u0301 猫が好き हिन्दी") == ["café", "猫", "が", "好", "き", "हिन्दी"]


@given(st.text(st.characters(codec="ascii")))
def test_the_ascii_shortcut_follows_the_general_rule(text):
    assert words(text + " é") == [*words(text), "é"]


def test_a_copy_holds_every_source_word_in_order():
    assert is_copy(["a", "x", "b", "y"], ["a", "b"])
    assert not is_copy(["b", "a"], ["a", "b"])
    assert not is_copy(["a", "b"], ["a", "b", "b"])


def test_the_bootstrap_is_paired_and_matches_the_normal_interval():
    random = np.random.default_rng(0)
    theirs, gaps = random.normal(0, 100, 2000), random.normal(0.5, 1, 2000)
    half = 1.96 * gaps.std() / 2000**0.5
    expected = (gaps.mean(), gaps.mean() - half, gaps.mean() + half)
    assert paired_bootstrap(theirs + gaps, theirs) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(("diversity", "gain"), [(45, 15), (30, 20), (70, np.nan)])
def test_a_sweep_is_read_at_the_baselines_diversity(diversity, gain):
    hardness = np.random.default_rng(0).random(50)

    def system(cider, self_cider):
        return {"cider": cider * hardness, "self_cider": np.full(50, self_cider)}

    found = gain_at_equal_diversity([system(200, 60), system(240, 40)], system(200, diversity))
    assert found == pytest.approx((gain,) * 3, nan_ok=True)


@given(texts=st.lists(st.text("aAb1 ,\n\r\x1cÉé\u0301İ魚\ud800", max_size=8), min_size=2, max_size=6))
def test_counting_from_bytes_agrees_with_counting_each_texts_words(texts):
    counted = count_words(texts)
    assert [part.tolist() for part in counted] == [part.tolist() for part in count_ngrams(map(words, texts))]
    expected = [is_copy(words(text), words(texts[0])) for text in texts]
    assert copies(counted, counted, np.zeros(len(texts), int)).tolist() == expected
