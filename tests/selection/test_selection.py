from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_pcmorl.ngrams.idf import SavedIDF, common_ngrams
from hf_pcmorl.selection.choice import Candidate, best_group
from hf_pcmorl.selection.groups import select_groups
from hf_pcmorl.selection.screening import Screen


@given(seed=st.integers(0, 1000), size=st.integers(2, 4), beta=st.sampled_from([0, 1, 5]))
def test_a_group_is_close_to_the_best_of_all_groups(seed, size, beta):
    random = np.random.default_rng(seed)
    vectors = random.random((9, 6)) ** 3
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    fidelity, similarity = random.random(9), vectors @ vectors.T

    def value(group):
        roots = np.linalg.svd(vectors[list(group)], compute_uv=False)
        return fidelity[list(group)].mean() + beta * np.log(roots.sum() / roots.max()) / np.log(size)

    group = best_group(fidelity, similarity, np.arange(1, 9), size, beta).tolist()
    assert len(set(group) - {0}) == size
    assert group == sorted(group, key=lambda at: -fidelity[at])
    values = sorted(map(value, combinations(range(1, 9), size)))
    assert value(group) >= values[-4 if beta else -1] - 1e-9


SOURCE = "Anika didn't pay the $40 fee at www.example.com in Oslo."


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("In Oslo, Anika did not pay the $40 charge at www.example.com.", None),
        ("The $40 fee at www.example.com was never paid by Anika in Oslo.", None),
        ("anika didn't pay the $40 fee at www.example.com in Oslo today", "copy"),
        ("Anika didn't.", "length"),
        ("Anika didn't pay the the $40 charge at www.example.com in Oslo.", "junk"),
        ("Anika didn't pay the $40 charge at www.example.com in Oslo in Oslo.", "junk"),
        ("Anika didn't pay the $40 \"charge at www.example.com in Oslo.", "junk"),
        ("Anika didn't settle the $40 charge at www.example.com, a charge in Oslo.", "junk"),
        ("Didn't Anika pay the $40 fee at www.example.com in Oslo?", "mood"),
        ("Anika paid the $40 fee at www.example.com in Oslo.", "facts"),
        ("Anika didn't pay the $400 fee at www.example.com in Oslo.", "facts"),
        ("Anika didn't pay the 40 charge at www.example.com in Oslo.", "facts"),
        ("Anika didn't pay two $40 fees at www.example.com in Oslo.", "facts"),
        ("Anika didn't pay the $40 fee at www.sample.com in Oslo.", "facts"),
        ("She didn't pay the $40 fee at www.example.com in Oslo.", "facts"),
        ("Anika didn't pay Tom's $40 fee at www.example.com in Oslo.", "facts"),
    ],
)
def test_the_screen(text, fault):
    assert Screen(SOURCE).fault(text) == fault


def test_a_question_that_ends_in_a_quoted_statement_is_a_question():
    assert Screen('Who wrote "Time flies."?').fault('Who said "Time flies"?') is None


def test_a_quotation_that_spans_sentences_keeps_its_mark():
    assert Screen('"We will win.').fault("We shall win.") == "junk"


def test_a_translation_is_no_paraphrase():
    screen = Screen("Je voudrais acheter un billet de train.")
    assert screen.fault("I want to buy a train ticket.") == "language"
    assert screen.fault("Je veux acheter un billet de train.") is None


def test_the_screen_holds_phrases_to_keep():
    screen = Screen("book a window seat for me", ["window seat"])
    assert screen.fault("reserve me a Window  seat") is None
    assert screen.fault("reserve me a seat by the window") == screen.fault("get me some window seats") == "keep"


def chosen(texts, r, size, meaning=None):
    pool = [Candidate(text, -1.0 - place, place) for place, text in enumerate(texts)]
    idf = SavedIDF(*common_ngrams([["a"], ["b"]]))
    [group] = select_groups(["the old dog runs home"], [pool], [r], size, [[]], idf, meaning)
    return [candidate.text for candidate in group]


POOL = ["the old dog runs back", "The old dog runs back!", "the old dog runs off", "an aged hound hurries homeward"]


def test_r_trades_fidelity_for_diversity():
    assert set(chosen(POOL, 0, 2)) == {POOL[0], POOL[2]}
    assert POOL[3] in chosen(POOL, 1, 2)


def test_r_moves_a_group_of_one_away_from_its_source():
    assert chosen(POOL, 0, 1) == [POOL[0]]
    assert chosen(POOL, 1, 1) == [POOL[3]]


def test_a_group_is_never_filled_with_repeats_copies_or_other_meanings():
    def meaning(pairs, least):
        return np.array(["off" not in text for _, text in pairs])

    assert set(chosen([*POOL, "the old dog runs home now"], 0.5, 5)) == {POOL[0], *POOL[2:]}
    assert set(chosen(POOL, 0, 2, meaning)) == {POOL[0], POOL[3]}
    assert chosen(["the old dog runs home"], 0.5, 5, meaning) == []


def test_the_saved_idf_holds_no_rare_ngram():
    table, documents = common_ngrams([[f"hello secret{number % 2 and number}"] for number in range(8)])
    assert (table[:, 1].tolist(), documents) == ([8], 8)
