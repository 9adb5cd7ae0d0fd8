import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import random_model, text_log_probs
from torch.distributions import Normal
from torch.distributions import kl_divergence as normal_kl

from hf_pcmorl.latent.gaussian import spread_apart


@pytest.mark.parametrize("precision", ["float32", "bfloat16 weights", "bfloat16 autocast"])
@given(seed=st.integers(0, 1000), scale=st.sampled_from([0.1, 1, 10, 100]))
def test_sigma_starts_at_one_and_never_falls(precision, seed, scale):
    latent = random_model(8, seed).latent
    for parameter in latent.monotonic.parameters():
        parameter.data *= scale
    if precision == "bfloat16 weights":
        latent.bfloat16()
    r = torch.cat([torch.linspace(0, 1, 257), torch.rand(500)]).sort().values
    with torch.autocast("cpu", enabled=precision == "bfloat16 autocast"):
        sigma = latent.prior(None, r).sigma
    assert (sigma[0] == 1).all()
    assert (sigma[1:] >= sigma[:-1]).all()


def test_the_loss_is_the_papers_three_terms():
    model = random_model(9, free_nats=0, sigma_slope=5)
    ids, labels, r = (
        torch.tensor([[4, 5, 2], [6, 2, 0]]),
        torch.tensor([[7, 2, -100], [3, 8, 2]]),
        torch.tensor([0.3, 0.9]),
    )
    output = model(ids, labels=labels, r=r)
    summary, latent = model.encode(ids).summary, model.latent
    q = latent.widen(latent.posterior(summary, model.backbone.embed(labels.clamp(min=0)), labels > 0), r)
    sigma = latent.prior(summary, r).sigma
    kl = normal_kl(Normal(q.mean, q.sigma), Normal(0, sigma)).sum(1).mean()
    regularization = torch.relu(1 + 5 * r[:, None] - sigma).mean()
    assert regularization > 0
    torch.testing.assert_close(output.loss, -output.token_log_probs.sum() / 5 + kl + regularization)
    assert (output.token_log_probs != 0).tolist() == [[True, True, False], [True, True, True]]


def test_a_dropped_latent_scores_a_text_as_the_centre_of_the_prior_does():
    model, ids, text = random_model(9, condition_on_preference=False), torch.tensor([[4, 5, 2]]), (7, 3, 2)
    output = model(ids.expand(2, -1), labels=torch.tensor([text] * 2), dropped=torch.tensor([True, False]))
    centre = text_log_probs(model, model.encode(ids), torch.zeros(4), [text])
    assert torch.isclose(output.token_log_probs.sum(1), centre).tolist() == [True, False]


@pytest.mark.parametrize("latent", ["deterministic", "cvae", "scvae", "pacvae"])
def test_every_variant_trains_all_its_weights(latent):
    model = random_model(9, latent=latent, free_nats=0)
    model(torch.tensor([[4, 5, 6, 2]]), labels=torch.tensor([[4, 7, 2]])).loss.backward()
    assert [name for name, weight in model.named_parameters() if weight.grad is None or not weight.grad.any()] == []


def test_spread_latents_are_equally_far_apart_with_unit_variance():
    spread = spread_apart(torch.randn(3, 5, 8, generator=torch.Generator().manual_seed(0)))
    torch.testing.assert_close(torch.cdist(spread, spread), (20**0.5 * (1 - torch.eye(5))).expand(3, 5, 5))
    torch.testing.assert_close(spread.square().mean((1, 2)), torch.ones(3))
