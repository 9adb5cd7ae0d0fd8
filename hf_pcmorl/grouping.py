"""Which of an input's decoded candidates form its group. Unlike the searches, this may read them as text."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from transformers import PreTrainedTokenizerBase

from .decoding.settings import SearchSettings
from .decoding.stepper import Decoded
from .decoding.strategies import NO_TEXT, first_distinct, top1
from .errors import InputError, ShortGroupWarning, require
from .ngrams.words import is_copy, words

if TYPE_CHECKING:
    from .modeling_pcmorl import PCMORLModel

Keep = str | Sequence[str] | Sequence[Sequence[str]] | None


def refuse_idle_keep(keep: Keep, strategy: str, task: str) -> None:
    """Refuse phrases to keep where nothing would check them."""
    if keep and (strategy != "select" or task != "paraphrase"):
        raise InputError("keep needs strategy='select', and is for paraphrases alone")


def checked_keep(keep: Keep, inputs: int) -> list[list[str]]:
    """The phrases to keep in each input, from one phrase, one list, or a list for each input."""
    given: Any = (
        [] if keep is None else [keep] if isinstance(keep, str) or not isinstance(keep, Iterable) else list(keep)
    )
    lists = given if given and all(isinstance(item, list | tuple | set) for item in given) else [given] * inputs
    if len(lists) != inputs:
        raise InputError(f"keep has {len(lists)} lists for {inputs} inputs; give one list, or one for each input")
    for phrase in (phrase for phrases in lists for phrase in phrases):
        require(isinstance(phrase, str) and bool(phrase.strip()), "each phrase to keep", "a text", phrase)
    return [list(phrases) for phrases in lists]


def paper_groups(
    candidates: Decoded, sources: list[list[int]], settings: SearchSettings, tokenizer: PreTrainedTokenizerBase | None
) -> list[list[int]]:
    """Indices of each input's group under "top1" or "distinct"."""
    identities: list[list[Hashable]] = []
    needs_words = settings.strategy == "distinct" or not settings.allow_copies
    for source, texts in zip(sources, _unpadded(candidates), strict=True):
        keys: Sequence[Sequence[Any]] = texts
        if tokenizer is not None and needs_words:
            source_words, *keys = map(words, _read(tokenizer, [source, *texts]))
        identities.append(
            [
                tuple(key) if text and (settings.allow_copies or not is_copy(key, source_words)) else None
                for key, text in zip(keys, texts, strict=True)
            ]
        )
    if settings.strategy == "distinct":
        return first_distinct(identities, settings.group_size)
    return top1(identities, len(identities[0]) // settings.num_beams, settings.group_size)


def selected_groups(
    model: "PCMORLModel",
    candidates: Decoded,
    sources: list[list[int]],
    r: list[float],
    group_size: int,
    keep: Sequence[Sequence[str]],
    tokenizer: PreTrainedTokenizerBase,
) -> list[list[int]]:
    """Indices of each input's group under "select", filled up with `NO_TEXT`."""
    from .selection.choice import Candidate
    from .selection.groups import select_groups

    config = model.config
    assert candidates.scores is not None
    pools = [
        [
            Candidate(text.strip(), score, place)
            for place, (ids, text, score) in enumerate(zip(texts, _read(tokenizer, texts), scores, strict=True))
            if ids[-1:] == [config.eos_token_id]
        ]
        for texts, scores in zip(_unpadded(candidates), candidates.scores.tolist(), strict=True)
    ]
    meaning = model.entailment().confirms if config.meaning_model else None
    texts = [text.strip() for text in _read(tokenizer, sources)]
    groups = select_groups(texts, pools, r, group_size, keep, model.saved_idf(), meaning, config.task)
    if short := sum(len(group) < group_size for group in groups):
        warnings.warn(ShortGroupWarning.counting(short, len(groups), group_size), stacklevel=4)
    return [[candidate.place for candidate in group] + [NO_TEXT] * (group_size - len(group)) for group in groups]


def _unpadded(candidates: Decoded) -> list[list[list[int]]]:
    rows = zip(candidates.tokens.tolist(), candidates.lengths.tolist(), strict=True)
    return [[ids[:length] for ids, length in zip(*row, strict=True)] for row in rows]


def _read(tokenizer: PreTrainedTokenizerBase, ids: list[list[int]]) -> list[str]:
    return tokenizer.backend_tokenizer.decode_batch(ids, skip_special_tokens=True)
