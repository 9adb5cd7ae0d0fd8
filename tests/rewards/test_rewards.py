import numpy as np
import pytest
from oracles import Definitions

from hf_pcmorl.rewards import CiderReward, SelfCiderReward, training_idf
from hf_pcmorl.rewards.advantages import Rollout, advantages
from hf_pcmorl.rewards.interface import Groups
from hf_pcmorl.rewards.mix import paper_rewards

REFERENCES = [["a man with a dog", "a man walks a dog"], ["a cat on a mat"], ["two birds sing"]]
IDF = training_idf(REFERENCES)


def test_rewards_count_eos_only_on_finished_texts():
    oracle = Definitions([[f"{text} EOS" for text in texts] for texts in REFERENCES])
    ended = [f"{text} EOS" for text in REFERENCES[0]]
    earned = CiderReward(IDF)(["With a dog."] * 2, [REFERENCES[0]] * 2, finished=[True, False])
    assert earned == pytest.approx([oracle.cider("with a dog EOS", ended), oracle.cider("with a dog", ended)])
    diversity = SelfCiderReward(IDF)([["a dog", "a dog", "a cat"]], [[True, False, True]])
    assert diversity == pytest.approx([oracle.self_cider(["a dog EOS", "a dog", "a cat EOS"])])


def test_stopping_short_earns_less_than_finishing():
    short, whole = CiderReward(IDF)(["a man with a", "a man with a dog"], [REFERENCES[0]] * 2)
    assert short < whole


def test_a_reward_does_not_depend_on_its_batch():
    outputs = ["a man", "a cat on a dog", "birds sing"]
    alone = [CiderReward(IDF)([text], [wanted])[0] for text, wanted in zip(outputs, REFERENCES, strict=True)]
    assert CiderReward(IDF)(outputs, REFERENCES).tolist() == alone
    assert min(alone) > 0


def test_a_copy_earns_nothing_unless_asked():
    case = {"outputs": ["A man, dog!", "a man with a dog", "a man walks"], "references": [REFERENCES[0]] * 3}
    paid = CiderReward(IDF, reward_copies=True)(**case, sources=["a man dog"] * 3)
    assert paid.min() > 0
    assert CiderReward(IDF)(**case, sources=["a man dog"] * 3).tolist() == [0, 0, paid[2]]


def rollout(sampled, greedy, token_ends):
    groups = (Groups([texts], [[True] * len(texts)], ["source"], [["reference"]]) for texts in (sampled, greedy))
    return Rollout(*groups, len(token_ends[0]), lambda: np.array([token_ends]))


def test_any_callable_is_a_text_reward():
    gains, raw = advantages(
        lambda outputs: [len(text) for text in outputs], rollout(["aaa", "b"], ["a", "bb"], [[1, 2]] * 2)
    )
    assert (gains.tolist(), raw.tolist()) == ([[[2, 2], [-1, -1]]], [1.5])


def test_a_group_reward_swaps_one_slot_at_a_time():
    def distinct(outputs):
        return [len(set(group)) for group in outputs]

    distinct.level = "group"
    gains, raw = advantages(distinct, rollout(["c", "b", "a"], ["a", "a", "b"], [[1]] * 3))
    assert (gains.tolist(), raw.tolist()) == ([[[1], [0], [-1]]], [2])


def test_a_texts_advantage_is_what_it_adds_to_its_groups_value():
    mix, preference = paper_rewards(REFERENCES, alpha=0.5, beta=3, reward_copies=True), np.array([[0.3, 0.7]])
    greedy, better = ["a man", "a man", "a dog"], ["a man with a dog", "a man", "a dog"]
    groups = [Groups([texts], [[True] * 3], ["source"], REFERENCES[:1]) for texts in (better, greedy)]
    gains, _ = mix.advantages(Rollout(*groups, 1, None), preference)
    assert gains[0, 0, 0] > 0
    assert gains[0, 0, 0] == pytest.approx(3 * (mix.value(groups[0], preference) - mix.value(groups[1], preference))[0])


def test_a_sentence_reward_credits_each_sentences_own_tokens():
    def by_sentence(outputs):
        return [{"aa. b.": [(3, 5.0), (6, 1.0)], "c.": [(2, 2.0)]}[text] for text in outputs]

    by_sentence.level = "sentence"
    assert advantages(by_sentence, rollout(["aa. b."], ["c."], [[2, 3, 5, 6, 6]]))[0].tolist() == [[[3, 3, 1, 1, 1]]]
    stops_early = rollout(["c."], ["aa. b."], [[1, 2, 2]])
    assert advantages(by_sentence, stops_early)[0].tolist() == [[[-3, -3, -1]]]
