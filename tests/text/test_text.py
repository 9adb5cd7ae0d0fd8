from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_pcmorl.text.facts import names
from hf_pcmorl.text.sentences import sentence_ends, split_sentences
from hf_pcmorl.text.stand_ins import fragile_spans, mask
from hf_pcmorl.text.style import in_style_of, plain

PARTS = [
    "Dr.",
    "Zoë",
    "went",
    "X1",
    "x2",
    "3.5",
    ".",
    "?",
    "!",
    ",",
    "\n",
    "\r\n",
    "- ",
    "🎉",
    "{a. B}",
    "東京",
    '"',
    "a.io",
]
TEXTS = st.lists(st.sampled_from([*PARTS, *[" "] * 10]), max_size=25).map("".join) | st.text(max_size=40)


@given(TEXTS)
def test_the_pieces_add_up_to_the_text(text):
    pieces = split_sentences(text)
    assert "".join(pieces) == text
    assert len(pieces) % 2 == 1


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Dr. Rao paid $3.50 today. Was it enough?  Yes!", ["Dr. Rao paid $3.50 today.", "Was it enough?", "Yes!"]),
        ("- Buy milk\n- Call home 🎉\n\nThanks.", ["Buy milk", "Call home", "Thanks."]),
        ("This line was\nwrapped by hand.", ["This line was\nwrapped by hand."]),
        ("Say {one. Two} now.", ["Say {one. Two} now."]),
    ],
)
def test_sentences(text, sentences):
    assert split_sentences(text)[1::2] == sentences


def ascii_only(texts):
    return [text.encode("ascii", "ignore").decode() for text in texts]


@given(TEXTS)
def test_stand_ins_give_back_what_they_hide(text):
    masked = mask(text, fragile_spans(text, ascii_only))
    assert masked.restore(masked.text) == text


def test_what_a_model_cannot_copy_is_hidden():
    text = "Send Zoë's {{ order.id }} to bo@example.com, or see https://example.com/a_(b)?c=1."
    masked = mask(text, fragile_spans(text, ascii_only))
    assert masked.text == "Send X1's X2 to X3, or see X4."
    assert masked.restore("x3 gets X2") == "bo@example.com gets {{ order.id }}"


@pytest.mark.parametrize(
    "annotation",
    ["[St. Ives](city)", "[NYC](city:New York)", '[Oslo]{"entity": "city"}', '[it][{"entity": "a"}, {"entity": "b"}]'],
)
def test_an_annotation_is_hidden_whole(annotation):
    [sentence] = split_sentences(f"fly to {annotation} today")[1::2]
    assert mask(sentence, fragile_spans(sentence, list)).text == "fly to x1 today"


def test_a_stand_in_keeps_the_case_that_its_sentence_opens_with():
    assert (mask("Tom slept.", [(0, 3)]).text, mask("call Tom", [(5, 8)]).text) == ("X1 slept.", "call x1")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Bake the bread in Lisbon.", ("Lisbon",)),
        ("Anika baked the bread, and I ate it.", ("Anika",)),
        ("play some music by radiohead", ("radiohead",)),
        ("Is C++ faster on an iPhone?", ("C++", "iPhone")),
    ],
)
def test_names(text, expected):
    assert names(text) == expected


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("turn off the lights", "Please, switch the lights off.", "please switch the lights off"),
        ("Where is it?!", "where can it be?", "Where can it be?!"),
        ("SHUT THE DOOR NOW", "close the door now.", "CLOSE THE DOOR NOW"),
        ("She said “no”, didn’t she?", 'Didn\'t she say "no" then?', "Didn’t she say “no” then?"),
        ("The café is shut.", "The cafe is closed.", "The café is closed."),
        ("We met Anika today.", "today we saw anika", "Today we saw Anika."),
    ],
)
def test_an_output_takes_its_sources_style(source, output, expected):
    assert in_style_of(source, output) == expected


def test_a_model_sees_plain_text():
    assert (plain("It’s  “fine”\nnow"), plain("SHUT THE DOOR")) == ('It\'s "fine" now', "shut the door")


@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_steps_number_or_measure_ends_no_sentence(gap):
    steps = ["1. Heat the oven.", "2. Mix 1 tsp. flour and 2 Tbsp. milk.", "3. Bake it.", "Serve."]
    text = gap.join(steps)
    assert [text[start:end].strip() for start, end in pairwise([0, *sentence_ends(text)])] == steps


@pytest.mark.parametrize("filler", [" ", "\r", "!", "a+"])
def test_a_long_run_of_one_mark_is_read_whole(filler):
    """Patterns that start again at each of its characters would take minutes."""
    text = f"Zoë{filler * (99_000 // len(filler))}b"
    masked = mask(text, fragile_spans(text, ascii_only))
    assert "".join(split_sentences(text)) == masked.restore(masked.text) == text
