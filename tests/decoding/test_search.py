from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import EOS, TEXTS, all_texts, random_model, text_log_probs
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import T5Config, T5ForConditionalGeneration

from hf_pcmorl import PCMORLModel
from hf_pcmorl.decoding.beam import beam_search
from hf_pcmorl.decoding.pool import pool_search
from hf_pcmorl.decoding.sampling import diverse_greedy, greedy, greedy_and_sample, sample
from hf_pcmorl.decoding.stepper import Decoded, Stepper
from hf_pcmorl.decoding.strategies import first_distinct

TOKENS = [0, 1, 3, 4]  # all but EOS


@pytest.fixture(autouse=True, scope="module")
def no_gradients():
    with torch.no_grad():
        yield


def enumerable(seed, slots, **fields):
    model = random_model(5, seed, **fields)
    memory = model.encode(torch.tensor([[3, 4, 3, 2]]))
    return model, memory, model.group_conditions(memory, torch.tensor([[0.2, 0.8]]), torch.randn(1, slots, 4))


def as_texts(tokens, lengths):
    return [tuple(text[:length]) for text, length in zip(tokens.tolist(), lengths.tolist(), strict=True)]


@given(seed=st.integers(0, 1000), penalty=st.sampled_from([0.0, 1.0, 2.0, -1.0]), input_feeding=st.booleans())
def test_a_wide_beam_finds_the_exact_best_texts(seed, penalty, input_feeding):
    model, memory, conditions = enumerable(seed, 2, input_feeding=input_feeding)
    texts = all_texts(TOKENS, 4)
    found = beam_search(model.stepper(memory, conditions, torch.tensor([4])), 80, penalty)
    for slot in range(2):
        lengths = torch.tensor([len(text) for text in texts])
        scores = text_log_probs(model, memory, conditions[0, slot], texts) / lengths**penalty
        assert as_texts(found.tokens[slot, :3], found.lengths[slot, :3]) == [texts[at] for at in scores.topk(3).indices]


@given(seed=st.integers(0, 1000), slots=st.integers(1, 4), beams=st.integers(1, 5))
def test_a_pool_holds_each_latents_greedy_text_and_otherwise_no_text_twice(seed, slots, beams):
    model, memory, conditions = enumerable(seed, slots)
    stepper = model.stepper(memory, conditions, torch.tensor([4]))
    found, own = pool_search(stepper, beams), greedy(stepper)
    texts = [text for text in as_texts(found.tokens[0], found.lengths[0]) if text]
    greedy_texts = Counter(as_texts(own.tokens, own.lengths))
    assert len(texts) == slots * beams
    assert Counter(texts) == Counter(set(texts)) | greedy_texts
    under_each = torch.stack([text_log_probs(model, memory, condition, texts) for condition in conditions[0]])
    assert ((under_each - found.scores[0]).abs().amin(0) < 1e-4).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(4))
def test_beams_stop_where_transformers_stops_them(seed, tmp_path):
    torch.manual_seed(seed)
    sizes = {"vocab_size": 7, "d_model": 16, "d_ff": 16, "d_kv": 4, "num_heads": 2, "num_layers": 1}
    theirs = T5ForConditionalGeneration(T5Config(**sizes, decoder_start_token_id=0, initializer_factor=1.5)).eval()
    theirs.save_pretrained(tmp_path)
    ours = PCMORLModel.from_backbone(tmp_path, latent="deterministic").eval()
    ids = torch.cat([torch.randint(2, 7, (6, 4)), torch.ones(6, 1, dtype=torch.long)], dim=1)
    search = {"num_beams": 3, "length_penalty": 1.0, "max_new_tokens": 12, "min_new_tokens": 1, "suppress_tokens": [0]}
    for rule in (False, "never"):
        expected = theirs.generate(ids, num_return_sequences=3, early_stopping=rule, **search)
        found = ours.generate(ids, strategy="distinct", group_size=3, early_stopping=rule, **search)
        assert list(map(up_to_end, found.tolist())) == list(map(up_to_end, expected.tolist()))


def up_to_end(ids, eos=1):
    return ids[: ids.index(eos)] if eos in ids else ids


def test_a_pool_with_room_holds_every_text():
    model, memory, conditions = enumerable(0, 2)
    found = pool_search(model.stepper(memory, conditions, torch.tensor([3])), 50)
    assert set(as_texts(found.tokens[0], found.lengths[0])) - {()} == set(all_texts(TOKENS, 3))


@given(seed=st.integers(0, 1000))
def test_greedy_takes_the_likeliest_token_each_time(seed):
    model, memory, conditions = enumerable(seed, 1)
    expected = ()
    while len(expected) < 5 and EOS not in expected:
        options = [(*expected, token) for token in range(5)]
        expected = options[text_log_probs(model, memory, conditions[0, 0], options).argmax()]
    found = greedy(model.stepper(memory, conditions, torch.tensor([5])))
    assert as_texts(found.tokens, found.lengths) == [expected]


@given(seed=st.integers(0, 1000), penalty=st.sampled_from([0.0, 0.5, 1e6]))
def test_diverse_search_charges_for_tokens_that_earlier_slots_took(seed, penalty):
    model, memory, conditions = enumerable(seed, 3)
    expected = []
    for condition in conditions[0]:
        text = ()
        while len(text) < 4 and EOS not in text:
            options = [(*text, token) for token in range(5)]
            taken = [sum(other[len(text) :][:1] == (token,) for other in expected) for token in range(5)]
            text = options[(text_log_probs(model, memory, condition, options) - penalty * torch.tensor(taken)).argmax()]
        expected.append(text)
    found = diverse_greedy(model.stepper(memory, conditions, torch.tensor([4])), penalty)
    assert as_texts(found.tokens, found.lengths) == expected


def test_samples_follow_the_models_distribution():
    model, memory, condition = enumerable(0, 1)
    draws, texts = 20_000, all_texts(TOKENS, 3)
    found = sample(model.stepper(memory, condition.expand(1, draws, -1), torch.tensor([3])), torch.rand(1, draws, 3))
    counts = Counter(as_texts(found.tokens, found.lengths))
    expected = text_log_probs(model, memory, condition[0, 0], texts).exp()
    assert expected.sum() == pytest.approx(1, abs=1e-5)
    shares = torch.tensor([counts[text] / draws for text in texts])
    assert ((shares - expected).abs() < 4 * (expected / draws).sqrt() + 1e-4).all()


@pytest.mark.parametrize("input_feeding", [False, True])
def test_rollout_and_teacher_forcing_agree_on_a_mixed_length_batch(tokenizer, input_feeding):
    model = random_model(len(tokenizer), input_feeding=input_feeding)
    memory = model.encode(**tokenizer(TEXTS, padding=True, return_tensors="pt"))
    conditions = model.group_conditions(memory, torch.full((3, 2), 0.5), torch.randn(3, 2, 4))
    steps = []
    stepper = model.stepper(
        memory, conditions, torch.tensor([6, 6, 6]), [lambda _, scores: steps.append(scores) or scores]
    )
    found = sample(stepper, torch.rand(3, 2, 6))
    rolled = torch.stack(steps, 1).log_softmax(-1).gather(2, found.tokens[..., None])[..., 0]
    forced = model.token_log_probs(memory, torch.arange(6) // 2, conditions.flatten(0, 1), found.tokens, found.mask)
    torch.testing.assert_close(rolled, forced)


def transformer_stepper(seed, limits, vocabulary=6):
    model = random_model(vocabulary, seed, backbone="transformer")
    memory = model.encode(torch.tensor([[3, 4, 3, 2], [5, 2, 0, 0]]))
    conditions = model.group_conditions(memory, torch.full((2, 2), 0.5), torch.randn(2, 3, 4))
    return model.stepper(memory, conditions, torch.tensor(limits))


SEARCHES = {
    "greedy": lambda stepper, draws: [greedy(stepper)],
    "both": lambda stepper, draws: greedy_and_sample(stepper, draws, 1.0),
    "beam": lambda stepper, draws: [beam_search(stepper, 3, 1.0, is_exact=False)],
    "pool": lambda stepper, draws: [pool_search(stepper, 3)],
}


@given(seed=st.integers(0, 1000))
def test_samples_that_share_rows_with_greedy_texts_are_those_written_apart(seed):
    stepper, draws = transformer_stepper(seed, [7, 4]), torch.rand(2, 3, 7)
    together, apart = greedy_and_sample(stepper, draws, 0.5), [greedy(stepper)]
    stepper.processors = [lambda _, scores: scores / 0.5]
    for found, expected in zip(together, [*apart, sample(stepper, draws)], strict=True):
        assert as_texts(found.tokens, found.lengths) == as_texts(expected.tokens, expected.lengths)


@given(seed=st.integers(0, 1000), search=st.sampled_from(list(SEARCHES)))
def test_looking_less_often_or_scoring_fewer_rows_at_once_changes_no_text(seed, search):
    stepper, draws = transformer_stepper(seed, [9, 4]), torch.rand(2, 3, 9)
    expected = SEARCHES[search](stepper, draws)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Stepper, "patience", 4)
        patch.setattr("hf_pcmorl.decoding.stepper._ROWS_AT_ONCE", 4)
        for one, other in zip(SEARCHES[search](stepper, draws), expected, strict=True):
            assert torch.equal(one.tokens, other.tokens) and torch.equal(one.lengths, other.lengths)


class HostWaits(TorchDispatchMode):
    """Counts the operations whose result or shape the host must read from a GPU."""

    count = 0

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        name = operation.__name__
        indices = arguments[1] if name.startswith(("index.", "index_put")) else []
        by_mask = any(index is not None and index.dtype == torch.bool for index in indices)
        self.count += by_mask or name.startswith(("nonzero", "_local_scalar", "unique", "masked_select", "equal"))
        return operation(*arguments, **keywords or {})


@pytest.mark.parametrize("search", SEARCHES)
def test_between_looks_no_token_makes_the_host_wait(search, monkeypatch):
    monkeypatch.setattr(Stepper, "patience", 100)
    counts = []
    for limit in (3, 12):
        stepper = transformer_stepper(0, [limit, limit])
        with HostWaits() as waits:
            SEARCHES[search](stepper, torch.rand(2, 3, limit))
        counts.append(waits.count)
    assert 0 < counts[0] == counts[1]


def test_the_mask_includes_eos():
    assert Decoded(torch.tensor([[5, EOS, 0]]), torch.tensor([2])).mask.tolist() == [[True, True, False]]


def test_strategy_two_takes_distinct_texts_in_rank_order():
    by_rank = [["a", "a", None, "b", "a", "c", "d"]]
    assert first_distinct(by_rank, 3) == [[0, 3, 5]]
    with pytest.warns(UserWarning, match="1 of 1 inputs gave fewer than 5"):
        first_distinct(by_rank, 5)
