"""Paraphrases as users want them: distinct, whole, in the input's style, and with nothing lost or invented."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import torch
from transformers import PreTrainedTokenizerBase

from .bulk import Generated, check_texts, encode_sources, encode_texts, generate_texts
from .data.representable import round_trips
from .decoding.settings import MAX_SELECTED, check_count, check_plain_options
from .defaults import DEFAULT_GROUP_SIZE, DEFAULT_R
from .errors import LongInputError
from .grouping import Keep, checked_keep, refuse_idle_keep
from .modeling_pcmorl import PCMORLModel
from .ngrams.words import is_copy, words
from .preference import R, Weights, checked_r, split_preference
from .text.facts import NUMBER, names
from .text.sentences import split_sentences
from .text.stand_ins import Masked, fragile_spans, mask, occurrences, phrase_pattern
from .text.style import in_style_of, plain

MAX_CHARACTERS = 100_000
# Times the group size, and times r: most candidates that fail were too bold.
_SECOND_TRY_GAIN, _SECOND_TRY_R = 2, 0.5


class Sentence(NamedTuple):
    text: str
    r: float
    keep: tuple[str, ...]


def paraphrase(
    model: PCMORLModel,
    tokenizer: PreTrainedTokenizerBase,
    texts: Sequence[str],
    r: R = DEFAULT_R,
    group_size: int = DEFAULT_GROUP_SIZE,
    keep: Sequence[Sequence[str]] | None = None,
    seed: int | None = None,
    **generation: Any,
) -> list[list[str]]:
    """Up to `group_size` paraphrases of each text. `keep` has a list of phrases for each text."""
    check_texts(texts, MAX_CHARACTERS, "input")
    group_size = check_count("group_size", group_size, 1, MAX_SELECTED)
    keep, limit = keep or [()] * len(texts), model.config.max_text_tokens
    seed = int(torch.randint(2**62, ())) if seed is None else seed
    # With no inputs this only checks the options, which must suit the second try too.
    generate_texts(model, tokenizer, [], group_size=group_size * _SECOND_TRY_GAIN, strategy="select", **generation)
    pieces, sentences = _split(tokenizer, texts, checked_r(r, len(texts)).tolist(), keep, limit)

    groups: dict[Sentence, list[str]] = {sentence: [] for own in sentences for sentence in own}
    for is_second_try in (False, True):
        short = [sentence for sentence, group in groups.items() if len(group) < group_size]
        masked = {sentence: _masked(tokenizer, sentence, is_second_try) for sentence in short}
        # A second try's stand-ins can push a sentence over the limit.
        asked = [one for one in short if words(masked[one].prose) and _length(tokenizer, masked[one]) <= limit]
        generated = generate_texts(
            model,
            tokenizer,
            encode_texts(tokenizer, [plain(masked[one].text) for one in asked], limit, "sentence"),
            [sentence.r * (_SECOND_TRY_R if is_second_try else 1) for sentence in asked],
            group_size * (_SECOND_TRY_GAIN if is_second_try else 1),
            "select",
            seed,
            keep=[list(map(plain, sentence.keep)) for sentence in asked],
            **generation,
        )
        for sentence, outputs in zip(asked, generated.texts, strict=True):
            finished = [_finished(sentence, masked[sentence], output) for output in outputs if output]
            groups[sentence] = _new_texts(sentence.text, groups[sentence] + finished, group_size)
    return [
        _joined(parts, [groups[sentence] for sentence in own]) for parts, own in zip(pieces, sentences, strict=True)
    ]


def _split(
    tokenizer: PreTrainedTokenizerBase,
    texts: Sequence[str],
    all_r: Sequence[float],
    keep: Sequence[Sequence[str]],
    limit: int,
) -> tuple[list[list[str]], list[list[Sentence]]]:
    """Each text's pieces, and the sentences among them, none over `limit` tokens."""
    pieces = [split_sentences(text, occurrences(text, kept)) for text, kept in zip(texts, keep, strict=True)]
    sentences = [
        [Sentence(piece, r, tuple(phrase for phrase in kept if occurrences(piece, [phrase]))) for piece in parts[1::2]]
        for parts, r, kept in zip(pieces, all_r, keep, strict=True)
    ]
    for number, own in enumerate(sentences, 1):
        for sentence in (sentence for sentence in own if len(sentence.text.encode()) > limit - 3):
            if (tokens := _length(tokenizer, _masked(tokenizer, sentence, False))) > limit:
                raise LongInputError(
                    f"input {number} has a sentence ({sentence.text[:30]!r}…) of {tokens} tokens; the limit is {limit}"
                )
    return pieces, sentences


def _length(tokenizer: PreTrainedTokenizerBase, masked: Masked) -> int:
    return len(tokenizer(plain(masked.text), verbose=False)["input_ids"])


def _masked(tokenizer: PreTrainedTokenizerBase, sentence: Sentence, is_second_try: bool) -> Masked:
    """A first try shows the model all that it can write. A second hides what it may have failed to keep."""
    text = sentence.text
    spans = fragile_spans(text, partial(round_trips, tokenizer))
    kept = occurrences(text, sentence.keep)
    if is_second_try:
        spans += kept + occurrences(text, names(text)) + [found.span() for found in NUMBER.finditer(text)]
    else:  # screening could not find a phrase that is partly hidden
        spans += [(start, end) for start, end in kept if any(start < last and first < end for first, last in spans)]
    return mask(text, spans)


def _finished(sentence: Sentence, masked: Masked, output: str) -> str:
    text = masked.restore(in_style_of(masked.text, output))
    for start, end in occurrences(sentence.text, sentence.keep):
        if (typed := sentence.text[start:end]) not in text:
            text = phrase_pattern(typed).sub(typed.replace("\\", r"\\"), text)
    return text


def _new_texts(source: str, texts: list[str], most: int) -> list[str]:
    """The first texts that are no copy of the source and differ from each other in their words."""
    source_words, distinct = words(source), dict[tuple[str, ...], str]()
    for text in texts:
        if not is_copy(text_words := words(text), source_words):
            distinct.setdefault(tuple(text_words), text)
    return list(islice(distinct.values(), most))


def _joined(pieces: list[str], groups: list[list[str]]) -> list[str]:
    """Whole texts. A sentence with fewer paraphrases than the others repeats them; one with none stays as it is."""
    texts = []
    for slot in range(max(map(len, groups), default=0)):
        parts = list(pieces)
        parts[1::2] = [
            group[slot % len(group)] if group else own for group, own in zip(groups, pieces[1::2], strict=True)
        ]
        texts.append("".join(parts).strip())
    return _new_texts("".join(pieces), texts, len(texts))


def check_text(
    model: PCMORLModel, tokenizer: PreTrainedTokenizerBase, text: Any, strategy: str, keep: Sequence[str]
) -> None:
    """Raise what `generate_groups` would for this input of a model that reads text, without generating."""
    if _is_paraphrased(model, strategy):
        check_texts([text], MAX_CHARACTERS, "input")
        _split(tokenizer, [text], [DEFAULT_R], [keep], model.config.max_text_tokens)
    else:
        encode_sources(model, tokenizer, [text])


def _is_paraphrased(model: PCMORLModel, strategy: str) -> bool:
    return strategy == "select" and model.config.task == "paraphrase"


def generate_groups(
    model: PCMORLModel,
    tokenizer: PreTrainedTokenizerBase,
    inputs: Sequence[Any],
    strategy: str = "select",
    keep: Keep = None,
    cached: bool = False,
    r: R | None = None,
    preference: Weights | None = None,
    **options: Any,
) -> Generated:
    """Checked texts under "select"; under the paper's strategies, the model's own texts."""
    check_plain_options(options, strategy)
    options["r"], options["preference"] = split_preference(model.config, r, preference)
    if _is_paraphrased(model, strategy):
        groups = paraphrase(model, tokenizer, inputs, keep=checked_keep(keep, len(inputs)), **options)
        return Generated(groups, [[True] * len(group) for group in groups])
    refuse_idle_keep(keep, strategy, model.config.task)
    sources = encode_sources(model, tokenizer, inputs, cached)
    generated = generate_texts(model, tokenizer, sources, strategy=strategy, **options)
    if strategy != "select":
        return generated
    groups = [[text for text in group if text] for group in generated.texts]
    return Generated(groups, [[True] * len(group) for group in groups])
