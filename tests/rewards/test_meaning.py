import json

import pytest
import torch
import transformers
from support import TEXTS, flags
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from hf_pcmorl import InputError
from hf_pcmorl.cli import main
from hf_pcmorl.rewards import DistanceReward, MeaningReward
from hf_pcmorl.rewards.meaning import Entailment
from hf_pcmorl.trainers.launch import train_rl


@torch.no_grad()
def test_meaning_is_the_weaker_direction_of_entailment(meaning_model):
    tokenizer = AutoTokenizer.from_pretrained(meaning_model)
    model = AutoModelForSequenceClassification.from_pretrained(meaning_model)

    def entails(first, second):
        return float(model(**tokenizer(first, second, return_tensors="pt")).logits.softmax(-1)[0, 1])

    outputs = TEXTS[1:] + TEXTS[:1]
    expected = [min(entails(a, b), entails(b, a)) for a, b in zip(TEXTS, outputs, strict=True)]
    assert MeaningReward(str(meaning_model))(outputs, TEXTS) == pytest.approx(expected, abs=1e-5)


def test_copies_and_empty_or_unfinished_texts_earn_nothing(meaning_model):
    outputs = ["why study law", "Why study law, please?", "", "Why read law", "Why read law?"]
    for reward in (MeaningReward(str(meaning_model)), DistanceReward()):
        earned = reward(outputs, [TEXTS[0]] * 5, finished=[True, True, True, False, True])
        assert (earned > 0).tolist() == [False, False, False, False, True]


def test_distance_stops_paying_at_half_the_words():
    outputs = ["a b c x", "a b x y", "v w x y z"]
    assert DistanceReward()(outputs, ["a b c d"] * 3).tolist() == [0.5, 1, 1]


@pytest.fixture
def unlabelled(tmp_path, rows):
    path = tmp_path / "sentences.txt"
    path.write_text("".join(f"{row.source}\n" for row in rows[:40]))
    return path


def test_rl_and_evaluation_need_no_references(trained, meaning_model, unlabelled, tmp_path, capsys):
    out = tmp_path / "out"
    train_rl(flags(out, model_name_or_path=trained, train_file=unlabelled, meaning_model=meaning_model, max_steps=2))
    [log] = json.loads((out / "checkpoint-2" / "trainer_state.json").read_text())["logs"]
    assert log["meaning"] > 0 and log["distance"] > 0 and log["loss"] != 0
    assert AutoModel.from_pretrained(out).config.reward_names == ["meaning", "self_cider"]

    capsys.readouterr()
    main(f"evaluate --model {out} --data {unlabelled} --r 0,1 --strategy top1 --json --output-dir {tmp_path}".split())
    low, high = json.loads(capsys.readouterr().out)["frontier"]
    assert {"r", "meaning", "distance", "self_cider", "copy_share", "unfinished_share"} <= set(low)
    assert not any(name.startswith(("cider", "bleu", "rouge")) for name in low)
    assert low["self_cider"] < high["self_cider"]


def test_cider_without_references_is_refused(trained, unlabelled, tmp_path, capsys):
    with pytest.raises(SystemExit):
        train_rl(flags(tmp_path / "out", model_name_or_path=trained, train_file=unlabelled, fidelity="cider"))
    assert "--fidelity cider needs references" in capsys.readouterr().err


def test_a_model_that_cannot_judge_entailment_is_refused(trained):
    with pytest.raises(InputError, match="cannot open the meaning model"):
        MeaningReward(str(trained))


@pytest.mark.parametrize("buckets", [8, -1])
def test_deberta_gives_the_same_from_its_near_distances_alone(tokenizer, tmp_path, buckets):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    relative = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_buckets": buckets}
    labels = {"id2label": {0: "other", 1: "entailment"}, "pooler_hidden_size": 16, "initializer_range": 0.5}
    config = transformers.DebertaV2Config(vocab_size=len(tokenizer), **sizes, **relative, **labels)
    stock = transformers.DebertaV2ForSequenceClassification(config).eval()
    for part in (stock, tokenizer):
        part.save_pretrained(tmp_path)
    ours = Entailment(str(tmp_path))
    for pair in (("Why?", "No."), ("What is the best way to learn to play the piano?",) * 2):
        expected = stock(**tokenizer(*pair, return_tensors="pt")).logits.softmax(-1)[0, 1].item()
        assert ours([pair])[0] == pytest.approx(expected, abs=1e-5)
