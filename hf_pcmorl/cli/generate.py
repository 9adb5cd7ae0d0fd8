"""`pcmorl generate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..data.readers import read_sources
from ..decoding.settings import DEFAULT_GROUP_SIZE, DEFAULT_R
from ..errors import InputError
from ..loading import BUNDLED
from ..preference import checked_r
from . import options

_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff")


def generate(
    texts: Annotated[list[str] | None, Argument(help="The inputs.", show_default=False)] = None,
    model: options.Model = BUNDLED,
    input_file: Annotated[Path | None, Option("--input", help="A file of inputs: one a line, or a table.")] = None,
    r: Annotated[float, Option("--r", help="From 0, faithful, to 1, diverse.")] = DEFAULT_R,
    group_size: options.GroupSize = DEFAULT_GROUP_SIZE,
    seed: Annotated[int | None, Option(help="Makes the outputs repeatable.")] = None,
    strategy: options.Strategy = "select",
    keep: Annotated[list[str] | None, Option(help="A phrase that every output must keep. May be repeated.")] = None,
    strict: Annotated[bool, Option("--strict", help="Fail if an input gets fewer texts than asked for.")] = False,
    num_beams: options.NumBeams = None,
    max_new_tokens: options.MaxNewTokens = None,
    source_column: options.SourceColumn = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a group of texts for each input."""
    from ..pipelines import pipeline

    checked_r(r, 1)
    for text in texts or []:
        if text.lower().endswith(_PICTURE_SUFFIXES):
            cause = f"{text} is a picture" if Path(text).is_file() else f"no such picture: {text}"
            raise InputError(f"{cause}; models read text only")
    sources = (texts or []) + (read_sources(input_file, source_column) if input_file else [])
    if not sources:
        raise InputError("no input: give a text, or --input FILE")
    search = options.given(num_beams=num_beams, max_new_tokens=max_new_tokens, keep=keep, strict=strict)
    groups = pipeline(model, device)(
        sources, r=r, group_size=group_size, seed=seed, strategy=strategy, progress=True, **search
    )
    for source, outputs in zip(sources, groups, strict=True):
        if as_json:
            print(json.dumps({"source": source, "outputs": outputs}))
        else:
            print(source, *(f"  {output}" for output in outputs or ["(no paraphrase)"]), sep="\n")
