import json

import pytest
import torch
from support import EXAMPLES, ROOT, TEXTS, flags, mle_flags, random_model

import hf_pcmorl
from hf_pcmorl.trainers.launch import train_mle, train_rl

CONFIGS = ROOT / "training" / "configs"

pytestmark = pytest.mark.filterwarnings("ignore::hf_pcmorl.errors.UnfinishedTextWarning")


@pytest.mark.parametrize("task", ["paraphrase", "caption"])
@pytest.mark.parametrize("config", sorted(CONFIGS.glob("baseline_*_mle.yaml")), ids=lambda path: path.stem)
def test_every_baseline_trains_reloads_and_generates(config, task, pictures, vision_model, tmp_path):
    data, source = (pictures, pictures / "0.png") if task == "caption" else (EXAMPLES, TEXTS[0])
    vision = {"vision_model": vision_model} if task == "caption" else {}
    train_mle(mle_flags(tmp_path / "mle", config=config, train_file=data, max_steps=8, **vision))
    first, last = json.loads((tmp_path / "mle" / "checkpoint-8" / "trainer_state.json").read_text())["validations"]
    assert last["objective"] > first["objective"]
    rl = {"config": CONFIGS / "baseline_cider_rl.yaml", "model_name_or_path": tmp_path / "mle", "max_steps": 1}
    train_rl(flags(tmp_path / "rl", train_file=data, **rl))
    pipe = hf_pcmorl.pipeline(tmp_path / "rl")
    assert config.stem.removeprefix("baseline_").removesuffix("_mle") in (
        pipe.model.config.backbone,
        pipe.model.config.latent,
    )
    assert len(pipe(source, strategy="top1", max_new_tokens=5, do_sample=True, seed=0)) == 5


@pytest.mark.parametrize("backbone", ["lstm_attention", "transformer", "recipe"])
def test_steps_give_what_one_pass_gives_and_padding_changes_nothing(backbone):
    model = random_model(12, backbone=backbone, line_break_token_id=7, latent="scvae", condition_on_preference=False)
    tokens, condition, net = torch.tensor([[1, 4, 5, 6]]), torch.randn(1, 4), model.backbone
    alone, padded = model.encode(torch.tensor([[4, 7, 2]])), model.encode(torch.tensor([[3] * 5, [4, 7, 2, 0, 0]]))
    hidden, state = net.decode(tokens, net.start(alone, torch.tensor([0])), alone, condition)
    expected, state = net.logits(hidden, state, alone), net.start(padded, torch.tensor([1]))
    for position, token in enumerate(tokens.split(1, dim=1)):
        hidden, state = net.decode(token, state, padded, condition)
        torch.testing.assert_close(net.logits(hidden, state, padded)[0], expected[position])


@pytest.mark.parametrize("backbone", ["xlan", "lstm_attention", "transformer", "recipe"])
def test_bfloat16_gives_about_the_same_loss(backbone):
    model, ids = random_model(12, backbone=backbone, line_break_token_id=7), torch.tensor([[4, 7, 5, 2], [6, 2, 0, 0]])
    case = {"input_ids": ids, "labels": ids, "noise": torch.randn(2, 1, 4)}
    with torch.autocast("cpu"):
        rough = model(**case).loss
        assert len(model.generate(ids, num_beams=2, max_new_tokens=3)) == 10
    rough.backward()
    torch.testing.assert_close(rough, model(**case).loss, rtol=0.03, atol=0)


@pytest.mark.parametrize("config", sorted((CONFIGS / "decoding").iterdir()), ids=lambda path: path.stem)
def test_every_decoding_baseline_gives_diverse_groups(pcmorl, trained, config):
    options = ["--model", trained, "--data", EXAMPLES, "--limit", 8, "--config", config, "--json"]
    diversity = [point["self_cider"] for point in json.loads(pcmorl("evaluate", *options))["frontier"]]
    assert diversity[-1] > max([10, *diversity[:-1][:1]])
