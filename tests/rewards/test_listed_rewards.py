import json
import re
import shlex

import numpy as np
import pytest
import torch
from oracles import coco_scores
from support import ROOT, TEXTS, flags, mle_flags, random_model

import hf_pcmorl
from hf_pcmorl.preference import drawn_preference
from hf_pcmorl.rewards import BleuReward, RougeReward
from hf_pcmorl.trainers.launch import train_mle, train_rl

NAMES = ["cider", "self_cider", "order"]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def state(folder, step):
    return json.loads((folder / f"checkpoint-{step}" / "trainer_state.json").read_text())


def test_the_manuals_custom_reward_trains_and_steers(trained, pcmorl, tmp_path):
    manual = (ROOT / "docs" / "rewards.md").read_text(encoding="utf-8")
    module, commands = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)[:2]
    assert len((module + commands).splitlines()) < 20
    (tmp_path / "my_rewards.py").write_text(module)
    (tmp_path / "runs").mkdir()
    for link, target in (("runs/mle", trained), ("training", ROOT / "training"), ("examples", ROOT / "examples")):
        (tmp_path / link).symlink_to(target)
    training, generating = map(shlex.split, commands.replace("\\\n", "").splitlines())
    train_rl([*training[3:], "--max_steps=40", "--learning_rate=3e-3", "--mixed_precision=no"])
    assert pcmorl(*generating[1:]).startswith("How can I learn to cook?\n  ")
    pipe = hf_pcmorl.pipeline(tmp_path / "runs" / "brief", strategy="top1", seed=0)
    sources = [json.loads(line)["source"] for line in (ROOT / "examples" / "questions.jsonl").open()][::8]
    brief, faithful = (len(str(pipe(sources, preference={name: 1})).split()) for name in ("brevity", "cider"))
    assert brief < faithful


def test_built_in_rewards_are_logged_raw_and_a_rewards_unit_changes_nothing(trained, meaning_model, tmp_path):
    (tmp_path / "own.py").write_text("def size(outputs): return [UNIT * len(text) for text in outputs]\nUNIT = 1")
    (tmp_path / "big.py").write_text((tmp_path / "own.py").read_text() + "024")
    logs = []
    for file in ("own", "big"):
        listed = f"rouge_l,unigrams=bleu:1,length:9,distance,meaning:{meaning_model},{tmp_path / file}.py:size"
        train_rl(flags(tmp_path / file, model_name_or_path=trained, rewards=listed, max_steps=2))
        logs += state(tmp_path / file, 2)["logs"]
    assert list(logs[0])[2:9] == ["rouge_l", "unigrams", "length", "distance", "meaning", "size", "self_cider"]
    assert logs[1] == pytest.approx(logs[0] | {"size": 1024 * logs[0]["size"]}, rel=1e-4)
    assert str(tmp_path) not in (tmp_path / "own" / "README.md").read_text()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("1 / 0", "ZeroDivisionError"), ("[float('nan')] * len(outputs)", "finite"), ("[1.0]", "an entry for each")],
)
def test_a_failing_reward_is_named_after_a_checkpoint(trained, tmp_path, capsys, fault, cause):
    reward = "import itertools\ncalls = itertools.count()\ndef fragile(outputs):\n    return {}"
    (tmp_path / "own.py").write_text(reward.format(f"list(map(len, outputs)) if next(calls) < 13 else {fault}"))
    arguments = flags(tmp_path / "out", model_name_or_path=trained, rewards=f"{tmp_path}/own.py:fragile")
    with pytest.raises(SystemExit):
        train_rl(arguments)
    assert re.search(f"the reward fragile failed: .*{cause}.* Step 2 is saved", capsys.readouterr().err)
    (tmp_path / "own.py").write_text(reward.format("list(map(len, outputs))"))
    train_rl(arguments)
    assert "Resuming from" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ("rouge", "did you mean 'rouge_l'"),
        ("absent.f", "cannot import"),
        ("teacher", "teacher:FOLDER"),
        ("bleu,bleu:1", "NAME="),
    ],
)
def test_a_bad_entry_is_named(trained, tmp_path, capsys, listed, cause):
    with pytest.raises(SystemExit):
        train_rl(flags(tmp_path, model_name_or_path=trained, rewards=listed))
    assert cause in capsys.readouterr().err


def test_rouge_and_bleu_agree_with_the_coco_kit_and_pay_no_copy():
    outputs, references = ["a dog runs far", "the cat"], [["a dog runs", "dogs run far off"], ["the small cat sleeps"]]
    for at in range(2):
        expected = coco_scores(outputs[at : at + 1], references[at : at + 1])[0]
        assert RougeReward()(outputs, references)[at] == pytest.approx(expected["rouge_l"])
        assert BleuReward(order=1)(outputs, references)[at] == pytest.approx(expected["bleu1"], abs=1e-6)
    assert RougeReward()(outputs, references, sources=["a dog", "a cat"]).astype(bool).tolist() == [False, True]


def test_drawn_preferences_are_uniform_over_the_simplex_and_r_for_two():
    uniform = torch.rand(20_000, 2, generator=torch.Generator().manual_seed(0))
    weights = drawn_preference(uniform).numpy()
    np.testing.assert_allclose(weights.sum(1), 1, atol=1e-6)
    np.testing.assert_allclose((weights > 0.5).mean(0), 0.25, atol=0.01)  # a corner's share of the triangle
    assert torch.equal(drawn_preference(uniform[:, :1]), torch.cat([1 - uniform[:, :1], uniform[:, :1]], 1))


def test_a_preference_and_r_say_the_same_thing(tokenizer):
    model, batch = random_model(len(tokenizer), reward_names=NAMES), tokenizer(TEXTS, padding=True, return_tensors="pt")

    def texts(**options):
        return model.generate(**batch, seed=0, max_new_tokens=6, **options).tolist()

    assert texts(preference={"cider": 2, "order": 1, "self_cider": 1}) == texts(
        preference={"cider": 2, "order": 1}, r=0.25
    )
    assert texts(r=0.5) == texts(preference={"cider": 1, "order": 1, "self_cider": 2})
    assert texts(preference={"cider": 1}) != texts(preference={"order": 1})
    for options in ({"ordre": 1}, {"cider": -1}, {"cider": 0}, {"cider": float("nan")}, [1, 0, 0]):
        with pytest.raises(hf_pcmorl.InputError, match="preference|weight"):
            texts(preference=options)
    with pytest.raises(hf_pcmorl.InputError, match="give it once"):
        texts(preference={"self_cider": 1}, r=0.5)


def test_a_pretrained_decoder_can_learn_the_preference(backbone, tmp_path):
    train_mle(
        mle_flags(tmp_path / "mle", backbone_name_or_path=backbone, hidden_size=None, vocab_size=None, max_steps=1)
    )
    train_rl(
        flags(tmp_path / "rl", model_name_or_path=tmp_path / "mle", rewards="length,rouge_l", max_steps=1, batch_size=2)
    )
    start, tuned = (hf_pcmorl.PCMORLModel.from_pretrained(tmp_path / "rl" / f"checkpoint-{step}") for step in (0, 1))

    def effect(model):
        ids, noise = torch.tensor([[5, 6, 2]] * 2), torch.zeros(2, 1, 8)
        log_probs = model(ids, labels=ids, preference=torch.eye(3)[:2], noise=noise).token_log_probs
        return float((log_probs[0] - log_probs[1]).detach().abs().max())

    assert effect(start) < 1e-6 < effect(tuned)


def test_fixed_weights_give_one_unscaled_mix_for_every_preference(trained, tmp_path):
    def first_loss(name, *weights):
        fields = flags(tmp_path / name, model_name_or_path=trained, rewards="rouge_l,bleu:1", max_steps=1, mle_weight=0)
        train_rl([*fields, "--reward_weights", *map(str, weights)])
        return state(tmp_path / name, 1)["logs"][0]["loss"]

    rouge, bleu = first_loss("rouge", 1, 0), first_loss("bleu", 0, 1)
    assert 0 != rouge != bleu != 0
    assert first_loss("both", 2, 5) == pytest.approx(2 * rouge + 5 * bleu, rel=1e-4)
    with pytest.raises(SystemExit):
        first_loss("too few", 1)
