"""Rewards and scores, beside pycocoevalcap. It is handed its words; our times include finding them."""

import random
from functools import partial

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.cider.cider_scorer import CiderScorer
from pycocoevalcap.rouge.rouge import Rouge
from timing import Case

import hf_pcmorl
from hf_pcmorl.ngrams.words import words
from hf_pcmorl.rewards.advantages import Rollout
from hf_pcmorl.rewards.interface import Groups
from hf_pcmorl.rewards.mix import paper_rewards

K = 5


def spaced(groups):
    return [[" ".join(words(text)) for text in group] for group in groups]


def varied(rows, seed):
    """Groups that stand in for a model's: each source with about a tenth of its words dropped, at least one."""
    draw = random.Random(seed)

    def thinned(own):
        dropped = draw.randrange(len(own))
        return " ".join(word for at, word in enumerate(own) if at != dropped and draw.random() > 0.05)

    return [[thinned(row.source.split()) for _ in range(K)] for row in rows]


def coco_cider(pairs):
    scorer = CiderScorer()
    for pair in pairs:
        scorer += pair
    return scorer.compute_score()[1]


def coco_advantages(sampled, greedy, references):
    """Both rewards' advantages, (2, inputs, K), with each pair of texts scored once. Its IDF is the batch's."""
    inputs, (rows, columns) = len(references), np.triu_indices(K)
    pairs = [
        (text, own) for half in (sampled, greedy) for group, own in zip(half, references, strict=True) for text in group
    ]
    earned, baseline = coco_cider(pairs).reshape(2, inputs, K)
    pairs = [(group[a], [group[b]]) for group in greedy for a, b in zip(rows, columns, strict=True)]
    pairs += [
        (text, [text if slot == other else group[other]])
        for samples, group in zip(sampled, greedy, strict=True)
        for slot, text in enumerate(samples)
        for other in range(K)
    ]
    within, swapped = np.split(coco_cider(pairs), [inputs * len(rows)])
    matrices = np.zeros((inputs, K + 1, K, K))
    matrices[..., rows, columns] = matrices[..., columns, rows] = within.reshape(inputs, 1, -1)
    for slot in range(K):
        matrices[:, slot, slot] = matrices[:, slot, :, slot] = swapped.reshape(inputs, K, K)[:, slot]
    roots = np.linalg.eigvalsh(matrices).clip(min=1e-12) ** 0.5
    diversity = np.log(roots.sum(-1) / roots[..., -1]) / np.log(K)
    return np.stack([earned - baseline, diversity[:, :K] - diversity[:, K:]])


def coco_score(groups, references):
    pairs = [(text, own) for group, own in zip(groups, references, strict=True) for text in group]
    given = {at: own for at, (_, own) in enumerate(pairs)}, {at: [text] for at, (text, _) in enumerate(pairs)}
    return Bleu().compute_score(*given, verbose=0), Rouge().compute_score(*given), Cider().compute_score(*given)


def repeated(times, work):
    return lambda: [work() for _ in range(times)]


def scoring_cases(rows):
    references = [row.references for row in rows]
    rewards = paper_rewards(references, 0.5, 1.0, False)
    for size in (32, 320):
        part, halves = rows[:size], [varied(rows[:size], seed) for seed in (0, 1)]
        groups = [Groups(own, [[True] * K] * size, [row.source for row in part], references[:size]) for own in halves]
        ours = partial(rewards.advantages, Rollout(*groups, 16, None), np.full((size, 2), 0.5))
        peer = partial(coco_advantages, *map(spaced, [*halves, references[:size]]))
        name = f"Both rewards for 10 RL steps of {size} inputs" if size < 100 else f"Both rewards for a step of {size}"
        yield Case(name, repeated(320 // size, ours), "pycocoevalcap", {"": repeated(320 // size, peer)}, 3)
    for size in (100, 5000):
        given = varied(rows[:size], 0), references[:size]
        peer = partial(coco_score, *map(spaced, given))
        yield Case(f"score, {len(given[0]):,} groups", partial(hf_pcmorl.score, *given), "pycocoevalcap", {"": peer}, 3)
