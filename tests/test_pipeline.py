import pytest
from support import TEXTS
from transformers import Pipeline

import hf_pcmorl
from hf_pcmorl.errors import UnfinishedTextWarning


@pytest.fixture(scope="module")
def pipe(trained):
    return hf_pcmorl.pipeline(trained, device="cpu", strategy="top1")


def test_it_gives_the_models_own_groups_in_order(pipe):
    ids = pipe.model.generate(**pipe.tokenizer(TEXTS, padding=True, return_tensors="pt"), r=0.8, group_size=3, seed=0)
    expected = [pipe.tokenizer.batch_decode(group, skip_special_tokens=True) for group in ids.split(3)]
    options = {"r": 0.8, "group_size": 3, "seed": 0}
    assert isinstance(pipe, Pipeline)
    assert pipe(TEXTS, **options) == pipe(iter(TEXTS), batch_size=1, **options) == expected
    assert pipe(TEXTS[1], **options) == expected[1]
    assert pipe([]) == []


def test_r_turns_diversity_up(pipe, rows):
    sources, references = zip(*rows[:60], strict=True)
    low, middle, high = (hf_pcmorl.score(pipe(sources, r=r, seed=0), references)["self_cider"] for r in (0, 0.5, 1))
    assert low < middle < high


def test_defaults_yield_to_a_call(trained):
    pipe = hf_pcmorl.pipeline(trained, group_size=2, strategy="top1")
    assert (len(pipe("Why?")), len(pipe("Why?", group_size=3))) == (2, 3)


def test_unfinished_texts_get_one_counted_warning(pipe):
    with pytest.warns(UnfinishedTextWarning, match="15 of 15") as caught:
        pipe(TEXTS, max_new_tokens=1, batch_size=1)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["Fine", " \n"], "input 2 is empty"),
        (["Fine", None], "input 2 must be a string"),
        (None, "must be a text or a list"),
        ("bad \udcff byte", "not valid Unicode"),
        ("x" * 10**6, "1000000 characters; the limit is"),
        ("a b " * 600, "input 1 .* the limit is 512"),
    ],
    ids=["blank", "none in a list", "none", "surrogate", "huge", "long"],
)
@pytest.mark.parametrize("strategy", ["top1", "select"])
def test_bad_inputs_are_named(pipe, texts, cause, strategy):
    with pytest.raises(hf_pcmorl.InputError, match=cause):
        pipe(texts, strategy=strategy)


def test_a_pipeline_can_be_printed(trained):
    assert "PCMORLModel" in repr(hf_pcmorl.pipeline(trained))
