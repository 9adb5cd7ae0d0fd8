"""Vocabularies trained on the user's own texts, as plain fast tokenizers."""

from collections.abc import Iterable

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from ..errors import require

_SPECIAL = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
_UNKNOWN = "<unk>"


def subword_tokenizer(texts: Iterable[str], vocab_size: int) -> PreTrainedTokenizerFast:
    """Byte-level BPE, which gives any text back exactly."""
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    least = len(alphabet) + len(_SPECIAL)
    require(vocab_size >= least, "vocab_size", f"at least {least} for a subword vocabulary", vocab_size)
    tokenizer = Tokenizer(models.BPE())
    # With a space in front, a word is the same token at the start of a text as in its middle.
    tokenizer.normalizer = normalizers.Prepend(" ")
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.Sequence([decoders.ByteLevel(), decoders.Strip(" ", 1, 0)])
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size, special_tokens=[*_SPECIAL.values()], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return _wrap(tokenizer)


def word_tokenizer(texts: Iterable[str], vocab_size: int, min_count: int) -> PreTrainedTokenizerFast:
    """The paper's vocabulary: lower-cased words seen at least `min_count` times, with punctuation dropped."""
    tokenizer = Tokenizer(models.WordLevel(unk_token=_UNKNOWN))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    # A text with no word in it, such as "?", stays one token: with none, it would count as empty.
    word = Regex(r"[\p{L}\p{N}\p{M}]+|\A[^\p{L}\p{N}\p{M}]+\z")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(word, "removed", invert=True)
    trainer = trainers.WordLevelTrainer(
        vocab_size=vocab_size,
        min_frequency=min_count,
        special_tokens=[*_SPECIAL.values(), _UNKNOWN],
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return _wrap(tokenizer, unk_token=_UNKNOWN)


def _wrap(tokenizer: Tokenizer, **more_special: str) -> PreTrainedTokenizerFast:
    eos = _SPECIAL["eos_token"]
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"$A {eos}", special_tokens=[(eos, tokenizer.token_to_id(eos))]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        model_input_names=["input_ids", "attention_mask"],
        split_special_tokens=True,  # "</s>" in a user's text is text
        clean_up_tokenization_spaces=False,
        **_SPECIAL,
        **more_special,
    )
