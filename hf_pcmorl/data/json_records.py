"""JSON objects one after another or in an array, however they are laid out in lines, without holding them all."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from .records import Record

_NOT_SPACE = re.compile(r"\S")
_DECODER = json.JSONDecoder()


def json_records(name: str, pieces: Iterator[str]) -> Iterator[Record]:
    text = _Unread(name, pieces)
    items: int | None = None  # of the array that is open
    while mark := text.next_mark():
        if mark == "[" and items is None:
            items = 0
        elif mark == "]" and items is not None:
            items = None
        elif mark != ",":
            items = None if items is None else items + 1
            line, place = text.line, f"{name}, line {text.line}" + (f", item {items}" if items else "")
            yield Record.of(text.take_value(), place, line)
            continue
        text.skip(1)
    if items is not None:
        raise InputError(f"{name}, line {text.line}: the array has no closing ], so the file may be cut short")


class _Unread:
    """What is left of a text that comes in pieces."""

    def __init__(self, name: str, pieces: Iterator[str]) -> None:
        self._name, self._pieces = name, pieces
        self._buffer, self._at = "", 0
        self.line = 1

    def next_mark(self) -> str:
        """Skip white space, and show the character after it. At the end there is none."""
        while not (found := _NOT_SPACE.search(self._buffer, self._at)):
            if not self._read_more():
                return ""
        self.skip(found.start() - self._at)
        return found[0]

    def take_value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                # No token spans lines, so only a fault in the last line can come from where the buffer ends.
                if self._buffer.find("\n", error.pos) >= 0 or not self._read_more():
                    line = self.line + self._buffer.count("\n", self._at, error.pos)
                    start = f", in the object that starts on line {self.line}" * (line > self.line)
                    raise InputError(f"{self._name}, line {line}: not valid JSON ({error.msg}){start}") from None
            else:
                self.skip(end - self._at)
                return value

    def skip(self, length: int) -> None:
        self.line += self._buffer.count("\n", self._at, self._at + length)
        self._at += length

    def _read_more(self) -> bool:
        """Double what is unread, so that one huge object is not parsed once for each of its lines."""
        wanted, more = len(self._buffer) - self._at, []
        for piece in self._pieces:
            more.append(piece)
            if (wanted := wanted - len(piece)) < 0:
                break
        if more:
            self._buffer, self._at = self._buffer[self._at :] + "".join(more), 0
        return bool(more)
