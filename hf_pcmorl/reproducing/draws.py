"""A paired bootstrap over test inputs and training seeds: every system is scored on the same draws."""

from collections.abc import Sequence

import numpy as np

from ..ngrams.overlap import corpus_bleu
from .plan import FIXED, Decoding
from .scoring import Results, Scored

RESAMPLES = 2000


class Draws:
    """Each method gives (1 + RESAMPLES,) values: first the observed one, then one for each draw."""

    def __init__(self, results: Results, models: Sequence[str]) -> None:
        """The seeds are those that all of `models` have finished, which may be none."""
        self._results = results
        finished = {name: set(by_seed) for (name, _), by_seed in results.items()}
        if FIXED in finished:  # it is the same for every seed
            finished[FIXED] = set().union(*finished.values())
        self.seeds = sorted(set.intersection(*(finished.get(name, set()) for name in models)))
        inputs = next(len(scored.groups) for by_seed in results.values() for scored in by_seed.values())
        random = np.random.default_rng(0)
        self._inputs, self._seeds = (_counts(random, size) for size in (inputs, len(self.seeds)))

    def score(self, model: str, decoding: Decoding, measure: str) -> np.ndarray:
        by_seed = self._results[model, decoding]
        values = [self._of_one(by_seed[0 if model == FIXED else seed], measure) for seed in self.seeds]
        return (np.stack(values, 1) * self._seeds).mean(1)

    def lead_at_equal_diversity(
        self, model: str, sweep: Sequence[Decoding], other: str, decoding: Decoding
    ) -> np.ndarray:
        """The most CIDEr that the sweep's line gives at the other's Self-CIDEr or above, less the other's.

        Where the sweep is nowhere as diverse, it cannot lead: its most diverse point counts only if it is behind.
        """
        cider, diversity = (
            np.stack([self.score(model, how, measure) for how in sweep], 1) for measure in ("cider", "self_cider")
        )
        leads = -self.score(other, decoding, "cider")
        for draw, wanted in enumerate(self.score(other, decoding, "self_cider")):
            order, is_enough = np.argsort(diversity[draw]), diversity[draw] >= wanted
            on_line = np.interp(wanted, diversity[draw, order], cider[draw, order])
            leads[draw] += cider[draw, is_enough].max(initial=on_line)
            if not is_enough.any():
                leads[draw] = min(leads[draw], 0)
        return leads

    def _of_one(self, scored: Scored, measure: str) -> np.ndarray:
        if measure in scored.per_input:
            return self._inputs @ scored.per_input[measure] / len(scored.groups)
        # BLEU is a corpus's, so its counts are what is drawn.
        sums, order = self._inputs @ scored.per_input[measure[:-1]], int(measure[-1])
        return np.array([100 * corpus_bleu(counts[None])[order - 1] for counts in sums])


def _counts(random: np.random.Generator, size: int) -> np.ndarray:
    """(1 + RESAMPLES, size): how often each item is drawn, after a row of ones."""
    drawn = random.multinomial(size, np.full(size, 1 / size), RESAMPLES) if size else np.zeros((RESAMPLES, 0))
    return np.vstack([np.ones(size), drawn])
