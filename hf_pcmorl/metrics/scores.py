"""Fidelity and diversity of groups of texts, on the papers' scale."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from ..collecting import paused_collection
from ..data.rows import Row
from ..errors import InputError, require
from ..ngrams.cider import cider_d, self_cider
from ..ngrams.counts import ORDERS, Texts, count_ngrams, count_words, distinct_shares, starts_of
from ..ngrams.idf import IDF, Vectors
from ..ngrams.overlap import bleu_statistics, copies, corpus_bleu, rouge_l
from ..ngrams.words import words
from ..text.sentences import repeated_share
from .actions import Lexicon
from .coco_kit import meteor, ptb_tokens

Scores = dict[str, float | None]
PerInput = dict[str, np.ndarray]
Tokenize = Callable[[str], Sequence[str]]


def score(
    groups: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    sources: Sequence[str] | None = None,
    tokenize: Tokenize = words,
    ptb: bool = False,
    bertscore: str | None = None,
    lexicon: Any = None,
) -> Scores:
    """Score one group of texts for each input against that input's references.

    Returns `bleu1` to `bleu4`, `rouge_l`, `cider`, `self_cider` and `mbleu4` (None for groups of one), `distinct1`,
    `distinct2`, `empty_share` and, given `sources`, `copy_share`, each 100 × its usual value. Fidelity is the mean over
    a group, never its best. IDF comes from `references`. Pass `tokenize=str.split` for texts that are tokenised
    already. `ptb` takes the COCO kit's tokens and adds `meteor`; `bertscore` names a model, and adds that score.
    `lexicon`, a JSON file or a dict of verbs to their changes of state, adds action and state-change BLEU.
    """
    with paused_collection():
        groups, references = _checked_lists("groups", groups), _checked_lists("references", references)
        _require_as_many(len(groups), len(references))
        return Scorer(references, sources, tokenize, ptb, bertscore, lexicon)(groups)


class Scorer:
    """Scores many systems against the same references, which it counts once."""

    def __init__(
        self,
        references: Sequence[Sequence[str]],
        sources: Sequence[str] | None = None,
        tokenize: Tokenize = words,
        ptb: bool = False,
        bertscore: str | None = None,
        lexicon: Any = None,
    ) -> None:
        references = _checked_lists("references", references)
        if [] in references:
            raise InputError(f"input {references.index([]) + 1} has no references")
        if sources is not None and (isinstance(sources, str) or len(sources) != len(references)):
            raise InputError(f"sources must be a list of {len(references)} texts, one for each list of references")
        require(
            bertscore is None or isinstance(bertscore, str), "bertscore", "a model, such as roberta-large", bertscore
        )
        self._sources, self._tokenize, self._ptb = sources, tokenize, ptb
        self._source_words = None if sources is None else self._count(sources)[0]
        self._starts, self._reference_texts = starts_of(references), references
        counted, self._reference_words = self._count([text for texts in references for text in texts])
        self._idf = IDF(counted, self._starts)
        self._references = self._idf.weigh(counted)
        self._bertscore = None
        if bertscore:
            from ..bertscore import BertScore  # it brings torch

            self._bertscore = BertScore(bertscore)
        self._discourse: dict[str, tuple[Tokenize, Texts]] = {}
        if lexicon is not None:
            verbs = Lexicon(lexicon)
            for name, read in (("action", verbs.actions), ("state", verbs.state_changes)):
                self._discourse[name] = read, count_ngrams(read(text) for texts in references for text in texts)

    @classmethod
    def of_rows(cls, rows: Sequence[Row], are_paraphrases: bool, **options: Any) -> "Scorer":
        """A row with no references stands as its own."""
        sources = [row.text for row in rows] if are_paraphrases else None
        return cls([row.references or [row.text] for row in rows], sources, **options)

    def __call__(self, groups: Sequence[Sequence[str]]) -> Scores:
        return self.with_inputs(groups)[0]

    @cached_property
    def copy_input(self) -> Scores | None:
        """The scores of simply copying each source, if the sources are known."""
        return None if self._sources is None else self([[source] for source in self._sources])

    def with_inputs(self, groups: Sequence[Sequence[str]]) -> tuple[Scores, PerInput]:
        """The scores, and each input's own value of those that are means over the inputs."""
        # An input with no output scores as one empty text.
        groups = [group or [""] for group in _checked_lists("groups", groups)]
        _require_as_many(len(groups), len(self._starts) - 1)
        starts = starts_of(groups)
        sizes = np.diff(starts)
        owners = np.repeat(np.arange(len(groups)), sizes)
        counted, text_words = self._count(texts := [text for group in groups for text in group])
        outputs = self._idf.weigh(counted)

        per_text = {
            "rouge_l": rouge_l(outputs.texts, self._references.texts, self._starts, owners),
            "cider": cider_d(outputs, self._references, self._starts, owners),
            "empty_share": np.diff(outputs.texts.word_starts) == 0,
        }
        if self._source_words is not None:
            per_text["copy_share"] = copies(counted, self._source_words, owners)
        if self._bertscore is not None:
            per_text |= self._bertscore(texts, [self._reference_texts[owner] for owner in owners])
        if self._discourse:
            per_text["repeat_share"] = list(map(repeated_share, texts))
            per_text["words"] = np.diff(outputs.texts.word_starts) / 100
        per_input = {name: 100 * np.bincount(owners, values) / sizes for name, values in per_text.items()}
        per_input |= {f"distinct{order}": 100 * distinct_shares(outputs.texts, owners, order) for order in (1, 2)}

        def over_slots(corpus_score: Callable[[np.ndarray], Any], least: int = 1) -> Any:
            """The mean score of the first texts of all groups, of the second texts, and so on."""
            slots = [starts[:-1][sizes >= max(least, slot + 1)] + slot for slot in range(sizes.max())]
            return 100 * np.average(list(map(corpus_score, slots)), axis=0, weights=list(map(len, slots)))

        statistics = bleu_statistics(outputs.texts, self._references.texts, self._starts, owners, False)
        bleu = over_slots(lambda rows: corpus_bleu(statistics[rows]))
        scores: Scores = {f"bleu{n + 1}": float(bleu[n]) for n in range(ORDERS)}
        scores |= dict.fromkeys(["rouge_l", "cider", "self_cider", "mbleu4"])
        if sizes.max() > 1:
            per_input["self_cider"] = 100 * _diversity(outputs, starts)
            mutual = bleu_statistics(outputs.texts, outputs.texts, starts, owners, True)
            scores["mbleu4"] = float(over_slots(lambda rows: corpus_bleu(mutual[rows])[-1], least=2))
        for name, counts in self._of_discourse(texts, owners).items():
            values = over_slots(lambda rows, counts=counts: corpus_bleu(counts[rows]))  # type: ignore[misc]
            scores |= {f"{name}_bleu{order}": float(values[order - 1]) for order in (1, ORDERS)}
        if self._ptb:
            truths = [self._reference_words[self._starts[owner] : self._starts[owner + 1]] for owner in owners]
            scores["meteor"] = float(
                over_slots(lambda rows: meteor([text_words[at] for at in rows], [truths[at] for at in rows]))
            )
        return scores | {name: float(values.mean()) for name, values in per_input.items()}, per_input

    def bleu_counts(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """For one text an input, a row of BLEU's counts each: of its words, its actions and its changes of state."""
        owners = np.arange(len(texts))
        of_words = bleu_statistics(self._count(texts)[0], self._references.texts, self._starts, owners, False)
        return {"bleu": of_words} | {f"{name}_bleu": own for name, own in self._of_discourse(texts, owners).items()}

    def _of_discourse(self, texts: Sequence[str], owners: np.ndarray) -> dict[str, np.ndarray]:
        """BLEU's counts over each text's actions, and over its changes of state, against the input `owners[text]`."""
        return {
            name: bleu_statistics(count_ngrams(map(read, texts)), truths, self._starts, owners, False)
            for name, (read, truths) in self._discourse.items()
        }

    def _count(self, texts: Sequence[str]) -> tuple[Texts, Sequence[Sequence[str]]]:
        """The texts' n-grams and, for METEOR, their PTB tokens."""
        if self._ptb:
            return count_ngrams(tokens := ptb_tokens(texts)), tokens
        return count_words(texts) if self._tokenize is words else count_ngrams(map(self._tokenize, texts)), []


def _diversity(outputs: Vectors, starts: np.ndarray) -> np.ndarray:
    sizes = np.diff(starts)
    values = np.zeros(len(sizes))
    for size in np.unique(sizes[sizes > 1]):
        values[sizes == size] = self_cider(outputs, starts[:-1][sizes == size, None] + np.arange(size))
    return values


def _require_as_many(groups: int, references: int) -> None:
    if groups != references:
        raise InputError(f"there are {groups} groups for {references} lists of references")


def _checked_lists(name: str, lists: Any) -> list[list[str]]:
    # A bare string would otherwise be scored letter by letter.
    checked = []
    for number, texts in enumerate(lists, 1):
        listed = list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str | dict) else None
        if listed is None or not all(map(isinstance, listed, repeat(str))):
            raise InputError(f"{name} must hold a list of strings for each input, but input {number} has {texts!r:.60}")
        checked.append(listed)
    return checked
