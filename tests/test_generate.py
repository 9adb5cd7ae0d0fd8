import math

import pytest
import torch
from support import BOS, EOS, TEXTS, random_model, unpadded
from transformers import GenerationConfig

from hf_pcmorl import InputError
from hf_pcmorl.errors import UnfinishedTextWarning

pytestmark = pytest.mark.filterwarnings("ignore::hf_pcmorl.errors.UnfinishedTextWarning")
SEARCHES = [{}, {"num_beams": 3}, {"do_sample": True}, {"strategy": "distinct"}]


@pytest.fixture
def batch(tokenizer):
    return tokenizer(TEXTS, padding=True, return_tensors="pt")


@pytest.mark.parametrize("search", SEARCHES, ids=str)
@pytest.mark.parametrize("side", ["left", "right"])
def test_neither_padding_nor_neighbours_change_an_output(model, tokenizer, search, side):
    batch = tokenizer(TEXTS, padding="max_length", max_length=60, padding_side=side, return_tensors="pt")
    batch["input_ids"][batch["attention_mask"] == 0] = 17
    all_r = [0.1, 0.6, 1.0]
    alone = [
        unpadded(model.generate(**tokenizer([text], return_tensors="pt"), r=r, group_size=3, seed=1, **search))
        for text, r in zip(TEXTS, all_r, strict=True)
    ]
    assert unpadded(model.generate(**batch, r=all_r, group_size=3, seed=1, **search)) == sum(alone, [])


@pytest.mark.parametrize("fields", [{}, {"input_feeding": True, "copy_gate": False, "num_encoder_layers": 2}], ids=str)
def test_padding_changes_no_loss(fields):
    model, noise = random_model(9, **fields), torch.randn(2, 1, 4)
    alone = model(torch.tensor([[4, 5, 2]]), labels=torch.tensor([[4, 2]]), noise=noise[:1])
    ids, labels = torch.tensor([[4, 5, 2, 0, 0], [3, 4, 5, 6, 2]]), torch.tensor([[4, 2, 0, 0], [8, 7, 6, 2]])
    padded = model(ids, labels=labels, noise=noise)
    torch.testing.assert_close(padded.token_log_probs[:1, :2], alone.token_log_probs)
    torch.testing.assert_close(padded.latent_terms["kl"][:1], alone.latent_terms["kl"])


@pytest.mark.parametrize("latent", ["deterministic", "cvae", "scvae", "pacvae"])
@pytest.mark.parametrize("group_size", [1, 7])
def test_the_input_is_encoded_once_for_its_whole_group(tokenizer, batch, latent, group_size):
    model, encoded = random_model(len(tokenizer), latent=latent), []
    model.backbone.reader.register_forward_hook(lambda module, inputs, output: encoded.append(len(output)))
    ids = model.generate(**batch, group_size=group_size, num_beams=2, max_new_tokens=4)
    assert (len(ids), encoded) == (3 * group_size, [3])
    assert (ids[:, 0] == BOS).all()


def test_a_seed_fixes_the_group_and_leaves_the_global_generator_alone(model, batch):
    before = torch.get_rng_state()
    first, again, other = (unpadded(model.generate(**batch, r=1, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(before, torch.get_rng_state())


def test_distinct_gives_distinct_texts_even_without_a_latent(tokenizer, batch):
    ids = random_model(len(tokenizer), latent="deterministic").generate(**batch, strategy="distinct", group_size=7)
    assert [len(group.unique(dim=0)) for group in ids.split(7)] == [7, 7, 7]


def test_generation_fields_are_honoured(model, batch):
    def texts(**fields):
        return [row[1:] for row in unpadded(model.generate(**batch, seed=0, **fields))]

    plain = texts()
    assert any(len(set(text)) < len(text) for text in plain)
    assert all(len(set(text)) == len(text) for text in texts(no_repeat_ngram_size=1))
    assert (
        texts(generation_config=GenerationConfig(max_new_tokens=3))
        == texts(max_length=4)
        == [text[:3] for text in plain]
    )
    assert texts(do_sample=True, top_k=1) == texts(do_sample=True, top_p=1e-6) == plain != texts(do_sample=True)
    assert plain[0][0] not in sum(texts(suppress_tokens=plain[0][:1]), [])
    model.backbone.output_bias.data[EOS] = 100
    assert {len(text) for text in texts()} == {2}  # never empty
    assert {len(text) for text in texts(min_new_tokens=4)} == {5}


def test_no_generation_field_is_ignored(model, batch):
    honoured = {"do_sample", "transformers_version"}  # any value is true, and a version asks for nothing
    for name in GenerationConfig().to_dict().keys() - honoured:
        if not name.startswith("_"):
            with pytest.raises(InputError, match=name):
                model.generate(**batch, **{name: "nonsense"})


def test_reaching_the_limit_is_reported(model, batch):
    with pytest.warns(UnfinishedTextWarning, match="15 of 15"):
        model.generate(**batch, max_new_tokens=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"r": 1.1}, r"r must be in \[0, 1\]"),
        ({"r": -0.1}, r"r must be in \[0, 1\]"),
        ({"r": math.nan}, "got nan"),
        ({"r": "high"}, "r must be a number"),
        ({"r": [0.1, 0.2]}, "2 values for 3 inputs"),
        ({"group_size": 0}, "group_size"),
        ({"group_size": 2.5}, "group_size"),
        ({"strategy": "best"}, "strategy must be one of"),
        ({"groupsize": 2}, "did you mean 'group_size'"),
        ({"temperature": 0.5}, "temperature needs do_sample"),
        ({"num_return_sequences": 3}, "use group_size"),
    ],
)
def test_bad_options_are_named(model, batch, options, cause):
    with pytest.raises(InputError, match=cause):
        model.generate(**batch, **options)


@pytest.mark.parametrize(
    ("text", "cause"), [("", "input 2 is empty"), ("a b " * 600, "input 2 has .* the limit is 512")]
)
def test_empty_and_overlong_inputs_are_refused(model, tokenizer, text, cause):
    with pytest.raises(InputError, match=cause):
        model.generate(**tokenizer(["Fine", text], padding=True, return_tensors="pt"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("search", SEARCHES, ids=str)
def test_a_gpu_gives_the_same_texts(model, batch, search):
    expected = model.double().generate(**batch, seed=0, **search)
    assert torch.equal(model.cuda().generate(**batch.to("cuda"), seed=0, **search).cpu(), expected)
