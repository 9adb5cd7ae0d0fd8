"""CTranslate2, for a process of its own: it would set the threads of the OpenMP library that it shares with torch."""

from functools import cache

import ctranslate2
from tokenizers import Tokenizer


@cache
def loaded(folder, workers, threads):
    translator = ctranslate2.Translator(folder, inter_threads=workers, intra_threads=threads // workers)
    return translator, Tokenizer.from_file(f"{folder}/../tokenizer.json")


def translate(folder, workers, threads, batches, **options):
    (translator, tokenizer), texts = loaded(folder, workers, threads), []
    for batch in batches:
        tokens = [encoded.tokens for encoded in tokenizer.encode_batch(batch)]
        results = translator.translate_batch(tokens, max_batch_size=-(-len(batch) // workers), **options)
        texts += [tokenizer.decoder.decode(own) for result in results for own in result.hypotheses]
    return texts
