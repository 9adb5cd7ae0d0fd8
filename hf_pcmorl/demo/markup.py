"""An answer as HTML. Every text is escaped here, and reaches the page in no other way."""

from html import escape

import regex
from rapidfuzz.distance import Indel

from .answers import Answer

_WORD = regex.compile(r"\w+(?:['’]\w+)*")


def marked(text: str, source: str) -> str:
    """The text, with a mark on each run of words that is new or has moved. Case and punctuation do not count."""
    found, pieces, written = list(_WORD.finditer(text)), [], 0
    old, new = ([word.casefold() for word in _WORD.findall(one)] for one in (source, text))
    for step in Indel.opcodes(old, new):
        if step.tag != "equal" and step.dest_end > step.dest_start:
            start, end = found[step.dest_start].start(), found[step.dest_end - 1].end()
            pieces += [escape(text[written:start]), f"<mark>{escape(text[start:end])}</mark>"]
            written = end
    return "".join([*pieces, escape(text[written:])])


def group_html(answer: Answer, source: str | None, asked: int) -> str:
    """`source` is the text that the outputs paraphrase, if they do."""
    if not answer.outputs:
        return note_html("No text passed the checks. Try a longer input, or another r.")
    texts = (escape(text) if source is None else marked(text, source) for text in answer.outputs)
    notes = [] if source is None else ["Marked words are new or have moved."]
    if len(answer.outputs) < asked:
        notes.append(f"Only {len(answer.outputs)} of {asked} texts passed the checks.")
    items = "".join(f'<li dir="auto">{text}</li>' for text in texts)
    return f'{_score_html(answer.self_cider)}<ol class="group">{items}</ol><p class="aside">{" ".join(notes)}</p>'


def note_html(text: str, is_error: bool = False) -> str:
    return f'<p class="note" role="{"alert" if is_error else "status"}">{escape(text)}</p>'


def _score_html(value: float | None) -> str:
    if value is None:
        return ""
    return (
        f'<div class="score"><span>Self-CIDEr</span><strong>{value:.1f}</strong>'
        f'<div class="bar"><div style="width: {value:.1f}%"></div></div>'
        '<span class="aside">0 all alike, 100 nothing shared</span></div>'
    )
