import json

import pytest
import torch
from pretrained_stand_ins import tuned
from safetensors.torch import load_file
from support import TEXTS, flags
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer

import hf_pcmorl
from hf_pcmorl import InputError, PCMORLModel
from hf_pcmorl.data.representable import representable_rows
from hf_pcmorl.data.rows import Row
from hf_pcmorl.data.vocabulary import word_tokenizer
from hf_pcmorl.decoding.sampling import sample
from hf_pcmorl.trainers.launch import train_mle, train_rl

RANKS = pytest.mark.parametrize("lora_rank", [0, 2])


def batch_for(backbone):
    return AutoTokenizer.from_pretrained(backbone)(TEXTS, text_target=TEXTS[::-1], padding=True, return_tensors="pt")


@RANKS
def test_a_new_model_scores_texts_as_its_backbone_does(backbone, lora_rank):
    batch = batch_for(backbone)
    labels = batch["labels"]
    logits = AutoModelForSeq2SeqLM.from_pretrained(backbone)(**batch).logits
    expected = logits.log_softmax(-1).gather(2, labels[..., None])[..., 0] * (labels != 0)
    found = PCMORLModel.from_backbone(backbone, lora_rank=lora_rank).eval()(**batch).token_log_probs
    torch.testing.assert_close(found, expected[:, -found.shape[1] :], atol=1e-4, rtol=1e-4)


def test_a_new_models_gradients_are_its_backbones(backbone):
    batch, stock = batch_for(backbone), AutoModelForSeq2SeqLM.from_pretrained(backbone)
    model = PCMORLModel.from_backbone(backbone, latent="deterministic").eval()
    model(**batch).token_log_probs.sum().backward()
    labels, logits = batch["labels"], stock(**batch).logits
    chosen = logits.log_softmax(-1).gather(2, labels[..., None])[..., 0]
    chosen[(labels != 0) & (labels != model.config.bos_token_id)].sum().backward()
    theirs = {name.removeprefix("model.").replace("shared", "embedding"): one for name, one in stock.named_parameters()}
    for name, weight in model.backbone.network.named_parameters():
        torch.testing.assert_close(weight.grad, theirs.get(name, stock.lm_head.weight).grad, atol=1e-3, rtol=1e-3)


@torch.no_grad()
def test_rollout_and_teacher_forcing_agree_on_a_mixed_length_batch(backbone):
    model, steps = tuned(backbone, 2), []
    memory = model.encode(batch_for(backbone)["input_ids"])
    conditions = model.group_conditions(memory, torch.full((3, 2), 0.5), torch.randn(3, 2, 8))
    stepper = model.stepper(
        memory, conditions, torch.tensor([6] * 3), [lambda _, scores: steps.append(scores) or scores]
    )
    found = sample(stepper, torch.full((3, 2, 6), 0.4))
    rolled = torch.stack(steps, 1).log_softmax(-1).gather(2, found.tokens[..., None])[..., 0]
    forced = model.token_log_probs(memory, torch.arange(6) // 2, conditions.flatten(0, 1), found.tokens, found.mask)
    torch.testing.assert_close(rolled, forced, atol=1e-4, rtol=1e-4)


def test_a_group_does_not_depend_on_its_batch(backbone):
    model, tokenizer = tuned(backbone, 0).double(), AutoTokenizer.from_pretrained(backbone)

    def groups(texts):
        with pytest.warns(UserWarning, match="length limit"):
            ids = model.generate(**tokenizer(texts, padding=True, return_tensors="pt"), r=1, seed=0, num_beams=2)
        return tokenizer.batch_decode(ids, skip_special_tokens=True)

    assert groups(TEXTS) == [text for one in TEXTS for text in groups([one])]


@RANKS
def test_a_saved_model_gives_the_same_logits(backbone, lora_rank, tmp_path):
    model, batch = tuned(backbone, lora_rank), batch_for(backbone)
    model.generation_config.num_beams = 2
    model.save_pretrained(tmp_path / "first")
    AutoModel.from_pretrained(tmp_path / "first").save_pretrained(tmp_path / "second")
    loaded, noise = AutoModel.from_pretrained(tmp_path / "second"), torch.randn(3, 1, 8)
    assert torch.equal(loaded(**batch, noise=noise).token_log_probs, model(**batch, noise=noise).token_log_probs)
    assert loaded.generation_config.num_beams == 2
    trainable = {name for name, parameter in loaded.named_parameters() if parameter.requires_grad}
    assert (len(trainable) < len(list(loaded.parameters()))) == bool(lora_rank)
    assert set(load_file(tmp_path / "second" / "model.safetensors")) - {"backbone.network.head_bias"} == trainable


@RANKS
def test_both_trainers_take_it(backbone, lora_rank, tmp_path):
    mle, rl = tmp_path / "mle", tmp_path / "rl"
    train_mle(flags(mle, backbone_name_or_path=backbone, lora_rank=lora_rank, max_steps=6, learning_rate=0.01))
    train_rl(flags(rl, model_name_or_path=mle, max_steps=1, batch_size=2, max_validation_rows=2))
    losses = [
        -entry["objective"]
        for entry in json.loads((mle / "checkpoint-6/trainer_state.json").read_text())["validations"]
    ]
    assert losses[1] < losses[0]
    before, after = (load_file(path / "model.safetensors") for path in (mle, rl / "checkpoint-1"))
    assert any(not torch.equal(before[name], after[name]) for name in before if ".network." in name)

    batch, noise = batch_for(backbone), torch.randn(3, 1, 8)
    merged, apart = hf_pcmorl.pipeline(mle, device="cpu").model, AutoModel.from_pretrained(mle)
    torch.testing.assert_close(merged(**batch, noise=noise).loss, apart(**batch, noise=noise).loss)


def test_other_kinds_of_model_are_refused(meaning_model, tmp_path):
    with pytest.raises(InputError, match="must be a T5, FLAN-T5 or BART model, but .* is bert"):
        PCMORLModel.from_backbone(meaning_model)
    with pytest.raises(InputError, match="cannot open the backbone"):
        PCMORLModel.from_backbone(tmp_path)


def test_rows_that_the_tokenizer_cannot_represent_are_named(capsys):
    tokenizer = word_tokenizer(["red fish"], 20, 1)
    good, bad = Row("red fish", ["fish red"]), Row("red fish", ["red 魚"])
    assert representable_rows(tokenizer, [good] * 99 + [bad], range(1, 101), "training") == [good] * 99
    assert "1 of the 100 training rows: row 100 ('魚' in 'red 魚')" in capsys.readouterr().err
    with pytest.raises(InputError, match="row 99 .* over 1%"):
        representable_rows(tokenizer, [good] * 98 + [bad], range(1, 100), "training")
