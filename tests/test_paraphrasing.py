"""What the default pipeline promises, on the bundled paraphraser. Its backbone downloads on first use."""

import re

import pytest
from rapidfuzz.distance import Levenshtein
from support import TEXTS

import hf_pcmorl
from hf_pcmorl.cli import main
from hf_pcmorl.defaults import BUNDLED_FOLDER
from hf_pcmorl.errors import ShortGroupWarning

pytestmark = pytest.mark.filterwarnings("ignore::hf_pcmorl.errors.ShortGroupWarning")


@pytest.fixture(scope="module")
def pipe():
    try:
        return hf_pcmorl.pipeline(device="cpu", seed=0, group_size=3)
    except hf_pcmorl.InputError as error:
        if not isinstance(error.__cause__, OSError):
            raise
        pytest.skip(f"the bundled model's backbone cannot be downloaded: {error}")


def spoken(text):
    return re.findall(r"\w+", text.lower())


def test_the_bundled_folder_is_at_most_ten_megabytes():
    assert 10**6 < sum(path.stat().st_size for path in BUNDLED_FOLDER.iterdir()) <= 10**7


def test_a_group_is_distinct_and_holds_no_copy(pipe):
    source = "The shop closes early on public holidays."
    group = pipe(source, group_size=5)
    assert len({tuple(spoken(text)) for text in [source, *group]}) == 6
    assert all(text[0].isupper() and text.endswith(".") for text in group)


def test_r_moves_the_texts_from_their_source(pipe):
    def distance(r):
        return sum(Levenshtein.distance(spoken(text), spoken(TEXTS[1])) for text in pipe(TEXTS[1], r=r, strict=True))

    assert distance(0) < distance(0.5) < distance(1)


@pytest.mark.parametrize(
    ("source", "keep", "parts"),
    [
        ("Zoë paid $1,250 for the piano in 2021.", None, ["Zoë", "$1,250", "2021"]),
        (
            "Dear {name}, please visit https://example.com/a?b=1 to finish.",
            None,
            ["{name}", "https://example.com/a?b=1"],
        ),
        ("We really enjoyed the 寿司 at that restaurant 🎉", None, ["寿司", "🎉"]),
        (
            "I want to buy a cheap {item} at [Nando's](shop name).",
            ["buy a cheap {item}"],
            ["buy a cheap {item}", "[Nando's](shop name)"],
        ),
        ("I want to buy a cheap used car.", ["buy", "cheap used"], ["buy", "cheap used"]),
    ],
)
def test_what_must_survive_does(pipe, source, keep, parts):
    group = pipe(source, r=0.8, keep=keep)
    assert group
    assert all(part in text for text in group for part in parts)


def test_an_utterance_is_answered_in_its_style(pipe):
    group = pipe("dont wake me up before the sun rises", r=0.8)
    assert group
    assert all(re.fullmatch(r"[a-z' -]+", text) and re.search(r"n'?t\b|\bno\b|not\b|never", text) for text in group)


def test_a_paragraph_is_paraphrased_whole_and_whatever_its_batch(pipe):
    first, second = "The train was late again.", "Can you pick me up at the station?"
    alone = [pipe(first), pipe(second)]
    assert pipe([second, f"{first}\n\n{second}"]) == [alone[1], [f"{a}\n\n{b}" for a, b in zip(*alone, strict=True)]]


def test_too_few_paraphrases_give_a_short_list_and_one_warning(pipe):
    texts = ["https://example.com", "The train was late again.", "🎉"]
    with pytest.warns(ShortGroupWarning, match="2 of 3 inputs") as caught:
        assert [len(group) for group in pipe(texts)] == [0, 3, 0]
    assert len(caught) == 1
    with pytest.raises(hf_pcmorl.InputError, match="input 1 .* got 0"):
        pipe(texts[0], strict=True)


def test_the_command_line_runs_it_by_default(pipe, capsys):
    main(["generate", TEXTS[2], "--seed", "0", "--group-size", "3", "--device", "cpu"])
    assert [line.strip() for line in capsys.readouterr().out.splitlines()] == [TEXTS[2], *pipe(TEXTS[2])]
