import json

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from recipe_stand_ins import FOODS, STEPS, recipes
from support import EXAMPLES, run_python, teacher_flags
from transformers import AutoModel

from hf_pcmorl import InputError, TeacherConfig, TeacherModel
from hf_pcmorl.data.vocabulary import word_tokenizer
from hf_pcmorl.rewards import TeacherReward
from hf_pcmorl.trainers.launch import train_teacher

SENTENCES = [step.format(food) for step in STEPS for food in FOODS[:2]]
TOKENIZER = word_tokenizer(SENTENCES, 50, 1)
texts = st.lists(st.sampled_from(SENTENCES), max_size=8)


def untrained(**fields):
    torch.manual_seed(0)
    return TeacherReward(TeacherModel(TeacherConfig(vocab_size=50, hidden_size=8, **fields)).eval(), TOKENIZER)


@torch.no_grad()
def earned(model, run, gold):
    """The paper's reward of one run of sentences, each read by itself."""

    def f(sentences):
        ids = TOKENIZER(sentences, add_special_tokens=False)["input_ids"]
        return model.reader(torch.stack([model.embedding.weight[own].sum(0) for own in ids]))[1][0]

    return float(F.cosine_similarity(f(run), f(gold), 0) - F.cosine_similarity(f(run), f(gold[::-1]), 0))


@given(st.lists(st.tuples(texts, texts.filter(len)), min_size=1, max_size=3), st.booleans())
def test_batched_windows_earn_what_the_definition_gives(cases, antisymmetric):
    reward = untrained(antisymmetric=antisymmetric, min_window=3, max_window=4)
    outputs, references = [" ".join(text) for text, _ in cases], [[" ".join(gold)] for _, gold in cases]

    def window(run, gold):
        own = earned(reward.model, run, gold)
        return (own - earned(reward.model, run[::-1], gold)) / 2 if antisymmetric else own

    found = zip(cases, reward.for_training()(outputs, references), reward(outputs, references), strict=True)
    for (text, gold), credits, total in found:
        expected = [0.0] * len(text)
        for end in range(2, min(len(text), len(gold)) + 1):
            starts = {max(0, end - 3), max(0, end - 4)}
            expected[end - 1] = sum(window(text[start:end], gold[start:end]) for start in starts) / len(starts)
        past_the_end = [-0.5] * (len(text) - len(gold))
        assert [value for _, value in credits] == pytest.approx(expected[: len(gold)] + past_the_end, abs=1e-5)
        assert total == pytest.approx(sum(expected) / max(len(text), len(gold)), abs=1e-5)


def test_an_absolute_teacher_compares_whole_texts_and_takes_the_best_reference():
    reward, text, golds = (
        untrained(order="absolute", antisymmetric=False),
        SENTENCES[:9],
        [SENTENCES[3:7], SENTENCES[::-3]],
    )
    expected = max(earned(reward.model, text, gold) for gold in golds)
    assert reward([" ".join(text)], [[" ".join(gold) for gold in golds]]) == pytest.approx([expected], abs=1e-5)


def test_a_trained_teacher_prefers_the_true_order_to_its_reverse_and_to_a_repeated_step(teacher):
    reward, steps = TeacherReward.from_pretrained(teacher), [recipe["directions"] for recipe in recipes(21, 1)]
    unrelated = [[" ".join(own)] for own in steps[1:]]
    true, turned, repeated = (
        reward(outputs=[" ".join(change(own)) for own in steps[:-1]], references=unrelated)
        for change in (list, reversed, lambda own: own[:1] * 6)
    )
    assert min(true) > 0 > max(turned)
    assert repeated == pytest.approx([0] * 20, abs=1e-6)


def test_a_teacher_opens_through_the_auto_classes_and_is_no_generator(teacher, trained, tmp_path):
    assert isinstance(AutoModel.from_pretrained(teacher), TeacherModel)
    remote = "import sys, transformers as t; print(t.AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True))"
    assert run_python("-c", remote, teacher, HF_MODULES_CACHE=tmp_path).startswith("TeacherModel")
    with pytest.raises(InputError, match="not an hf-pcmorl teacher"):
        TeacherReward.from_pretrained(trained)


def test_splitting_a_batch_changes_no_loss(recipe_file, tmp_path):
    losses = []
    for parts in (1, 3):
        train_teacher(teacher_flags(tmp_path / str(parts), recipe_file, dropout=0, gradient_accumulation_steps=parts))
        losses.append(
            json.loads((tmp_path / str(parts) / "checkpoint-4" / "trainer_state.json").read_text())["logs"][0]
        )
    assert losses[0] == pytest.approx(losses[1], abs=1e-5)


def test_single_sentences_teach_no_order(tmp_path, capsys):
    with pytest.raises(SystemExit):
        train_teacher(teacher_flags(tmp_path, EXAMPLES))
    assert "no training text has 3 sentences" in capsys.readouterr().err
