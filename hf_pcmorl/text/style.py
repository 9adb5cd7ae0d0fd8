"""Answering in the input's style: its letter case, its accents, its final punctuation and its quotation marks."""

import unicodedata

import regex

from .facts import names

_PLAIN = str.maketrans("‘’“”", "''\"\"")
_FINAL_STOP = regex.compile(r"(?r)(?:(?<!\.\p{L})\.|[!?:;,…]|\.\.)*\Z")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_PAUSE = regex.compile(r"[,;:.!?]+(?=\s)")


def plain(sentence: str) -> str:
    """The sentence as models were trained to see one: straight quotes, single spaces, and not all in capitals."""
    text = " ".join(sentence.translate(_PLAIN).split())
    return text.lower() if _is_shouted(text) else text


def in_style_of(source: str, output: str) -> str:
    source_words = [] if source.isascii() else _WORD.findall(source)
    for word in source_words:
        bare = regex.sub(r"\p{M}", "", unicodedata.normalize("NFD", word))
        if bare not in source_words:
            output = regex.sub(rf"\b{bare}\b", word, output)
    stop = _FINAL_STOP.search(source)[0]
    if source[-1] not in "\"'”’)" and output[-1] not in "\"')":
        output = output[: _FINAL_STOP.search(output).start()]
        output += "" if output.endswith(".") and stop == "." else stop
    if "’" in source or "“" in source:
        output = regex.sub(r"(?<![^\s(\[])'", "‘", output).replace("'", "’") if "'" not in source else output
        output = regex.sub(r'(?<![^\s(\[])"', "“", output).replace('"', "”") if '"' not in source else output
    if _is_shouted(source):
        return output.upper()
    if source.islower():
        return (output if stop or _PAUSE.search(source) else _PAUSE.sub("", output)).lower()
    for name in names(source):
        if name not in output:
            output = regex.sub(rf"\b{regex.escape(name)}\b", name, output, flags=regex.IGNORECASE)
    opens_with_name = output.startswith(names(source))
    return output[0].upper() + output[1:] if source[0].isupper() and not opens_with_name else output


def _is_shouted(text: str) -> bool:
    return text.isupper() and len(text.split()) > 2
