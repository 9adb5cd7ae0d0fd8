"""The scores, computed without the package: by pycocoevalcap, or straight from their definitions."""

import math
from collections import Counter

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge


def coco_scores(outputs, references):
    """pycocoevalcap's scores for one tokenised output an input, and each input's CIDEr."""
    wanted, got = dict(enumerate(references)), {at: [text] for at, text in enumerate(outputs)}
    cider, each = Cider().compute_score(wanted, got)
    scores = {f"bleu{n}": value for n, value in enumerate(Bleu().compute_score(wanted, got, verbose=0)[0], 1)}
    return scores | {"cider": cider, "rouge_l": Rouge().compute_score(wanted, got)[0]}, each


class Definitions:
    """CIDEr-D and Self-CIDEr of tokenised texts, with IDF from `documents`, each a list of references."""

    def __init__(self, documents):
        self.size = len(documents)
        self.frequency = Counter(
            gram for texts in documents for gram in {g for text in texts for n in (1, 2, 3, 4) for g in grams(text, n)}
        )

    def cosine(self, a, b, clip=False):
        total = 0
        for n in (1, 2, 3, 4):
            x, y = (
                {g: count * math.log(self.size / max(1, self.frequency[g])) for g, count in grams(text, n).items()}
                for text in (a, b)
            )
            product = sum((min(x[g], y[g]) if clip else x[g]) * y[g] for g in x if g in y)
            total += product and product / math.hypot(*x.values()) / math.hypot(*y.values())
        return total / 4

    def cider(self, text, references):
        gaps = [grams(text, 2).total() - grams(other, 2).total() for other in references]
        return 10 * np.mean(
            [
                self.cosine(text, other, True) * math.exp(-(gap**2) / 72)
                for other, gap in zip(references, gaps, strict=True)
            ]
        )

    def self_cider(self, group):
        matrix = [[float(bool(a)) if a == b else self.cosine(a, b) for b in group] for a in group]
        roots = np.sqrt(np.linalg.eigvalsh(matrix).round(13).clip(min=0))
        return -math.log(roots.max() / roots.sum()) / math.log(len(group)) if roots.any() else 0


def grams(text, n):
    words = text.split()
    return Counter(tuple(words[at : at + n]) for at in range(len(words) - n + 1))
