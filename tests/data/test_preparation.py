from hypothesis import given
from hypothesis import strategies as st

from hf_pcmorl.data.rows import Row, hold_out, with_all_paraphrases
from hf_pcmorl.data.vocabulary import word_tokenizer


@given(st.text() | st.sampled_from(["a </s> <pad> b", "  two  spaces ", "猫 🙂 {x}\n"]))
def test_the_subword_vocabulary_round_trips_any_text(tokenizer, text):
    assert tokenizer.decode(tokenizer(text)["input_ids"], skip_special_tokens=True) == text


def test_the_word_vocabulary_keeps_frequent_lower_case_words():
    tokenizer = word_tokenizer(["The cat.", "the cat, the dog"], 100, min_count=2)
    assert tokenizer.convert_ids_to_tokens(tokenizer("THE dog, cat!")["input_ids"]) == ["the", "<unk>", "cat", "</s>"]
    assert tokenizer.convert_ids_to_tokens(tokenizer("?")["input_ids"]) == ["<unk>", "</s>"]


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), max_size=30), st.integers(0, 99))
def test_held_out_rows_share_no_sentence_with_training(links, seed):
    rows = [Row(f"Q{a}?", [f"q{b}"]) for a, b in [*links, *((100 + at, 200 + at) for at in range(6))]]
    train, held = hold_out(rows, 4, seed)
    seen, unseen = (
        {text.lower().strip("?") for row in part for text in (row.source, *row.references)} for part in (train, held)
    )
    assert not seen & unseen
    assert sorted(train + held) == sorted(rows)


def test_a_text_gets_every_partner_as_a_reference():
    found = with_all_paraphrases([Row("a", ["b"]), Row("c", ["a"])], most=5, seed=0)
    assert found == [Row("a", ["b", "c"]), Row("b", ["a"]), Row("c", ["a"]), Row("a", ["b", "c"])]
