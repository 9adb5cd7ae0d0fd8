"""The `pcmorl` command."""

import os
import sys
import warnings

import typer

from ..errors import InputError, one_line_errors
from .demo import demo
from .evaluate import evaluate
from .generate import generate
from .reproduce import reproduce
from .score import score

app = typer.Typer(
    help="Turn a text or a picture into a group of texts, with a dial r from faithful (0) to diverse (1).",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (generate, evaluate, score, reproduce, demo):
    app.command()(command)


def main(argv: list[str] | None = None) -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # read on its import, which may never come
    with one_line_errors(), warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print("warning:", message, file=sys.stderr)
        try:
            status = app((sys.argv[1:] if argv is None else argv) or ["--help"], "pcmorl", standalone_mode=False)
        except typer.TyperException as error:
            raise InputError(error.format_message()) from None
    if status:
        sys.exit(status)
