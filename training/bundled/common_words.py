"""Writes the list of common English words that tells "Bake the bread" from "Anika baked the bread".

    python training/bundled/common_words.py

A word is common if the model-written paraphrases have it in lower case more often than with a capital, counting only
where case is telling: after the first word of a sentence that has capitals.
"""

import textwrap
from collections import Counter
from pathlib import Path

import regex

from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.text import facts

HERE = Path(__file__).parent
_INNER_WORD = regex.compile(r"(?<=[\p{L}\p{N},;][ -])\p{L}+")
_FIRST_WORD = regex.compile(r"\A\W*(\p{L}+)")
_LEAST_OPENINGS = 8  # groups that a word must open, if it is never seen elsewhere, as "Please" is not
_GREETINGS = {"hello", "hey", "hi", "oh", "ok", "okay", "wow", "yeah"}  # too rare here to be counted


def main() -> None:
    inner: Counter[str] = Counter()
    openings: Counter[str] = Counter()
    for path in sorted((HERE / "paraphrases").glob("*.jsonl")):
        for row in read_rows(path):
            texts = [text for text in row.texts if not text.islower()]
            inner.update({word for text in texts for word in _INNER_WORD.findall(text)})
            openings.update({word.lower() for text in texts for word in _FIRST_WORD.findall(text)})
    common = {word for word in inner if word.islower() and inner[word] > inner[word.capitalize()]}
    common |= {word for word, times in openings.items() if times >= _LEAST_OPENINGS and not inner[word.capitalize()]}
    listed = textwrap.fill(" ".join(sorted(common | _GREETINGS)), 120)
    Path(facts.__file__).with_name("common_words.txt").write_text(listed + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
