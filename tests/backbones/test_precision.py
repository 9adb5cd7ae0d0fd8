from copy import deepcopy
from unittest.mock import patch

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from pretrained_stand_ins import tuned
from support import TEXTS
from transformers import AutoTokenizer

from hf_pcmorl import InputError
from hf_pcmorl.backbones.attention import Layout, Sight, attend
from hf_pcmorl.backbones.projections import Linear, int8, plain, projector_for, screened
from hf_pcmorl.backbones.stack import Norm
from hf_pcmorl.decoding import strategies
from hf_pcmorl.decoding.sampling import greedy

pytestmark = pytest.mark.filterwarnings("ignore:.*length limit", "ignore:.*quantized tensor creation")
needs_int8 = pytest.mark.skipif(projector_for(torch.zeros(1), "int8") is plain, reason="int8 needs an x86 processor")
sizes = st.integers(1, 5)


@given(seed=st.integers(0, 1000), rows=sizes, length=sizes, seen=sizes, heads=sizes, bias_heads=st.integers(0, 2))
def test_both_attentions_are_a_softmax_over_the_keys_in_sight(seed, rows, length, seen, heads, bias_heads):
    torch.manual_seed(seed)
    mask = torch.arange(length) < torch.randint(1, length + 1, (rows, 1))
    places = F.pad(torch.randint(-1, 7, (rows, seen - 1)), (1, 0), value=3)
    bias = torch.randn(heads if bias_heads == 2 else 1, length, seen)
    bias[..., 1:].masked_fill_(torch.rand(length, seen - 1) < 0.3, -torch.inf)
    queries, bank = torch.randn(rows, length, heads, 9), torch.randn(7, 2, heads, 9)
    scores = 0.7 * torch.einsum("rthd,rshd->rhts", queries, bank[places, 0]) + (bias if bias_heads else 0)
    weights = scores.masked_fill(places[:, None, None] < 0, -torch.inf).softmax(-1)
    expected = torch.einsum("rhts,rshd->rthd", weights, bank[places, 1])[mask].flatten(1)
    for compiled in (False, True):
        sight = Sight(Layout.of(queries, mask), places, bias if bias_heads else None, compiled)
        torch.testing.assert_close(attend(queries[mask].flatten(1), bank.flatten(1), sight, heads, 0.7), expected)


@given(seed=st.integers(0, 1000), width=st.integers(2, 70), centres=st.booleans(), is_steered=st.booleans())
def test_the_compiled_norm_is_torchs(seed, width, centres, is_steered):
    torch.manual_seed(seed)
    module = (torch.nn.LayerNorm if centres else torch.nn.RMSNorm)(width, 1e-3).requires_grad_(False)
    for parameter in module.parameters():
        parameter.normal_()
    norm, given = (
        Norm(module, torch.randn(width, 3) if is_steered else None),
        (torch.randn(4, width), torch.randn(4, 3)),
    )
    torch.testing.assert_close(norm(*given, True), norm(*given, False), atol=1e-4, rtol=1e-4)


@needs_int8
@given(seed=st.integers(0, 1000), rows=st.integers(1, 40), width=st.integers(1, 70), is_extreme=st.booleans())
def test_int8_is_the_product_of_the_rounded_numbers(seed, rows, width, is_extreme):
    torch.manual_seed(seed)
    weight, items, bias = torch.randn(6, width), torch.randn(rows, width) * 10 ** torch.randn(rows, 1), torch.randn(6)
    if is_extreme:  # these would overflow 16 bits with weights of 8
        weight, items = weight.sign(), items.sign()

    def rounded(values, levels):
        size = values.abs().amax(1, keepdim=True) / levels
        return (values * (1 / size)).round().double() * size

    found = int8(Linear(weight[:3], bias[:3]), Linear(weight[3:], bias[3:]))(items)
    expected = rounded(items, 127) @ rounded(weight, 63).T + bias
    torch.testing.assert_close(found.double(), expected, atol=1e-5 * float(expected.abs().max()), rtol=1e-4)


@torch.no_grad()
def first_scores(model, tokenizer, texts, precision):
    """The logits of three steps, for one row an input."""
    batch = tokenizer(texts, padding=True, return_tensors="pt")
    given = batch["input_ids"], batch["attention_mask"].bool()
    backbone = model.backbone
    memory = backbone.encode_for_search(*given, precision) if precision else backbone.encode(*given)
    state, found = backbone.start(memory, torch.arange(len(texts))), []
    for token in (model.config.bos_token_id, 7, 9):
        hidden, state = backbone.decode(torch.full((len(texts), 1), token), state, memory, torch.ones(len(texts), 18))
        found.append(backbone.logits(hidden, state, memory))
    return torch.stack(found, 1)


@needs_int8
@pytest.mark.parametrize("lora_rank", [0, 2])
def test_the_copies_score_as_the_model_does_and_int8_the_same_in_any_batch(backbone, lora_rank):
    model, tokenizer = tuned(backbone, lora_rank), AutoTokenizer.from_pretrained(backbone)
    own, full, rough = (first_scores(model, tokenizer, TEXTS, precision) for precision in (None, "full", "int8"))
    torch.testing.assert_close(full, own, atol=1e-4, rtol=1e-4)
    assert 0 < (rough - own).norm() < 0.15 * own.norm()
    assert torch.equal(rough, torch.cat([first_scores(model, tokenizer, [text], "int8") for text in TEXTS]))


@pytest.mark.parametrize("precision", ["full", "int8"])
@pytest.mark.parametrize("change", ["in place", "through data", "a row through data", "one value", "replaced"])
def test_generation_follows_a_change_of_weights(backbone, precision, change):
    model, tokenizer = tuned(backbone, 0), AutoTokenizer.from_pretrained(backbone)
    before = first_scores(model, tokenizer, TEXTS, precision)
    layer = next(one for one in model.backbone.network.decoder.modules() if isinstance(one, torch.nn.Linear))
    if change == "replaced":
        layer.weight = torch.nn.Parameter(-3 * layer.weight.detach())
    else:
        weight = layer.weight.data if "through data" in change else layer.weight.detach()
        {"one value": weight[1, 2], "a row through data": weight[5]}.get(change, weight).mul_(-30)
    after = first_scores(model, tokenizer, TEXTS, precision)
    assert not torch.equal(after, before)
    assert torch.equal(after, first_scores(deepcopy(model), tokenizer, TEXTS, precision))


def test_sampling_scores_every_token_in_full(backbone, monkeypatch):
    monkeypatch.setattr("hf_pcmorl.backbones.projections._SMALL_VOCABULARY", 0)
    model, ids = tuned(backbone, 0), torch.tensor([[5, 6, 7, 2]])
    model.generate(ids, max_new_tokens=2)  # leaves a screened head among the copies
    with patch.object(model, "stepper", wraps=model.stepper) as stepper:
        model.generate(ids, do_sample=True, max_new_tokens=2)
    hidden, memory = torch.randn(3, 16), stepper.call_args.args[0]
    torch.testing.assert_close(*(model.backbone.head(hidden, own) for own in (memory, model.encode(ids))))


def test_an_unknown_precision_is_refused(model):
    with pytest.raises(InputError, match="precision must be one of full, int8, got 'int4'"):
        model.generate(torch.tensor([[5, 2]]), precision="int4")


@needs_int8
@pytest.mark.parametrize("has_bias", [False, True])
def test_a_screened_head_is_exact_for_the_likeliest_tokens(has_bias):
    torch.manual_seed(0)
    head, items = Linear(torch.randn(5001, 24), torch.randn(5001) if has_bias else None), torch.randn(7, 24)
    found, expected = screened(head)(items), F.linear(items, *head)
    torch.testing.assert_close(found.topk(16), expected.topk(16))
    assert 0.01 < (found - expected).abs().max() < 0.5


@pytest.mark.parametrize("words", [6, 400], ids=["guesses are often right", "shortlists are short"])
@pytest.mark.parametrize("seed", range(3))
def test_drafts_and_shortlists_change_no_text(backbone, words, seed):
    torch.manual_seed(seed)
    model, ids = tuned(backbone, 0), torch.randint(3, 6, (3, 14))
    options = {"suppress_tokens": range(words, model.config.vocab_size), "r": 1, "seed": 0, "group_size": 2 + seed}
    options |= {"max_new_tokens": 11 + seed, "min_new_tokens": 1 + seed}
    with patch.object(strategies, "drafted_greedy", side_effect=lambda stepper, *_: greedy(stepper)) as replaced:
        expected = model.generate(ids, **options)
    replaced.assert_called_once()
    assert torch.equal(model.generate(ids, **options), expected)
