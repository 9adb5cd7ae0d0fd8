import torch
from hypothesis import given
from hypothesis import strategies as st

from hf_pcmorl.choosing import best_tokens, drawn_tokens
from hf_pcmorl.layers import chosen_log_probs


def some_scores(seed, vocabulary):
    torch.manual_seed(seed)
    scores = 3 * torch.randn(6, vocabulary, dtype=torch.float64)
    scores[:, 1:].masked_fill_(torch.rand(6, vocabulary - 1) < torch.rand(6, 1), -torch.inf)
    return scores


@given(seed=st.integers(0, 1000), vocabulary=st.integers(1, 700), count=st.integers(1, 9))
def test_the_best_tokens_are_those_of_a_full_sort(seed, vocabulary, count):
    scores = some_scores(seed, vocabulary)
    (values, tokens), expected = best_tokens(scores, count), scores.sort(descending=True)
    assert torch.equal(values, expected.values[:, :count])
    assert torch.equal(tokens[values.isfinite()], expected.indices[:, :count][values.isfinite()])
    assert tokens.max() < vocabulary


@given(seed=st.integers(0, 1000), vocabulary=st.integers(1, 300))
def test_a_draw_inverts_the_whole_distribution(seed, vocabulary):
    scores, uniforms = some_scores(seed, vocabulary), torch.rand(6, 1, dtype=torch.float64)
    assert torch.equal(drawn_tokens(scores, uniforms), (scores.softmax(1).cumsum(1) < 1 - uniforms).sum(1, True))
    for edge in (0, 1 - 2**-24):
        assert scores.gather(1, drawn_tokens(scores.float(), torch.full((6, 1), float(edge)))).isfinite().all()


@given(seed=st.integers(0, 1000), temperature=st.sampled_from([1, 0.6]))
def test_chosen_log_probs_and_their_gradient_are_cross_entropys(seed, temperature):
    torch.manual_seed(seed)
    logits, targets, weights = torch.randn(5, 9, requires_grad=True), torch.randint(9, (5,)), torch.randn(5)
    found = chosen_log_probs(logits, targets, temperature)
    expected = -torch.nn.functional.cross_entropy(logits / temperature, targets, reduction="none")
    torch.testing.assert_close(*((one, torch.autograd.grad(one, logits, weights)) for one in (found, expected)))
