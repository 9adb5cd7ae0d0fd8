import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import datasets
import pytest
from PIL import Image
from support import TEXTS
from transformers import Pipeline

import hf_pcmorl
from hf_pcmorl.errors import RepeatedTextWarning, ShortGroupWarning, UnfinishedTextWarning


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


def test_repeats_are_counted_once_a_call_and_not_once_a_batch(pipe):
    with pytest.warns(RepeatedTextWarning) as caught:
        groups = pipe(TEXTS, strategy="distinct", r=0, num_beams=1, group_size=16, batch_size=1, seed=0)
    assert all(len(set(group)) < 16 for group in groups)
    [message] = [str(warning.message) for warning in caught if warning.category is RepeatedTextWarning]
    assert message.startswith(f"{len(TEXTS)} of {len(TEXTS)} inputs gave fewer than 16")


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


def test_eight_threads_get_the_groups_and_warnings_of_serial_calls(trained, rows):
    def call(number):
        return shared([rows[number].source, "https://example.com"], r=number / 16, seed=number, group_size=2)

    shared, interval = hf_pcmorl.pipeline(trained), sys.getswitchinterval()
    with warnings.catch_warnings(record=True, action="always") as caught, ThreadPoolExecutor(8) as threads:
        sys.setswitchinterval(1e-4)
        try:
            groups = list(threads.map(call, range(16)))
        finally:
            sys.setswitchinterval(interval)
        assert groups == list(map(call, range(16)))
    messages = [str(warning.message) for warning in caught if warning.category is ShortGroupWarning]
    assert (len(messages), sorted(messages[:16])) == (32, sorted(messages[16:]))
    assert any(first for first, _ in groups)


def test_datasets_can_map_it_and_cache_the_result(pipe, tmp_path):
    def mapped(r):
        def add(batch):
            return {"paraphrases": pipe(batch["text"], r=r, seed=0)}

        return datasets.load_from_disk(tmp_path).map(add, batched=True, batch_size=2)

    datasets.Dataset.from_dict({"text": TEXTS}).save_to_disk(tmp_path)
    first, again, other = mapped(0.8), mapped(0.8), mapped(0.1)
    assert list(first["paraphrases"]) == pipe(first["text"], r=0.8, seed=0)
    assert first.cache_files == again.cache_files != other.cache_files


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strategy": "distinct", "group_size": 65}, "4225 beams, .* the limit is 4096"),
        ({"strategy": "select", "group_size": 50, "num_beams": 50}, "5000 beams, .* the limit is 4096"),
        ({"group_size": 257}, "from 1 to 256"),
    ],
    ids=str,
)
def test_too_large_a_search_is_refused_before_any_work(pipe, options, cause, monkeypatch):
    monkeypatch.setattr(pipe.model, "generate", None)
    with pytest.raises(hf_pcmorl.InputError, match=cause):
        pipe(TEXTS, **options)


def test_a_captioner_has_limits_too(captioner):
    captioning = hf_pcmorl.pipeline(captioner)
    with pytest.raises(hf_pcmorl.InputError, match="from 1 to 50"):
        captioning(Image.new("RGB", (8, 8)), group_size=51)
    with pytest.raises(hf_pcmorl.InputError, match="14000 × 13000; the limit is 178,956,970 pixels"):
        captioning(Image.new("1", (14_000, 13_000), None))


@pytest.mark.filterwarnings("ignore::hf_pcmorl.errors.ShortGroupWarning")
def test_longer_inputs_and_outputs_make_smaller_batches(pipe, monkeypatch):
    def largest_batch(text, **options):
        sizes = []

        def generate(input_ids, group_size, **_):
            sizes.append(len(input_ids))
            return input_ids[:, -1:].repeat_interleave(group_size, 0)

        monkeypatch.setattr(pipe.model, "generate", generate)
        assert len(pipe([text] * 1000, **options)) == sum(sizes) == 1000
        return max(sizes)

    short, long = largest_batch(TEXTS[0]), largest_batch(TEXTS[0] * 30)
    assert 1000 > short > 10 * max(long, largest_batch(TEXTS[0], max_new_tokens=1000))
