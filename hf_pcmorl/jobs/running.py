"""A job from start to end."""

import sys
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm
from transformers import Pipeline

from ..batching import cells
from ..data.readers import Reading
from ..data.records import column_key
from ..data.tables import byte_order_mark
from ..defaults import DEFAULT_GROUP_SIZE
from ..errors import InputError, some_of
from .answering import OK, Answerer
from .formats import DELIMITERS, Encoding, delimited, json_lines
from .layout import Layout
from .output import Output, Progress
from .parquet import parquet_encoding
from .reading import InputFile, chunks
from .survey import model_digest, survey

CHUNK_ROWS = 64  # enough to batch by length, and little to lose to a kill
_LOG_SECONDS = 30  # between progress lines, where they go to a file
_LACKS_PHRASE = "with a phrase to keep that is not in their text"


def run_job(
    pipe: Pipeline,
    input_path: Path,
    reading: Reading,
    output: Output,
    options: Mapping[str, Any],
    keep_columns: Sequence[str] = (),
    explode: bool = False,
) -> None:
    """Write a claimed output, or what is left of it. `options` are those of `generate_groups`."""
    answer, stamp = Answerer(pipe, options, keep_columns), _stamp(input_path)
    inputs = InputFile(input_path, reading)
    total, columns, input_digest = survey(inputs)
    names = {column_key(name): name for name in columns}
    if absent := [name for name in keep_columns if column_key(name) not in names]:
        raise InputError(f"--keep-column: {input_path} has no column {absent[0]}, only {some_of(columns)}")
    layout = Layout(columns, options.get("group_size", DEFAULT_GROUP_SIZE), explode, output.format not in DELIMITERS)
    encoding = _encoding(output.format, inputs, columns, layout)
    shaping = {"source_column": inputs.source_key, "keep_column": list(keep_columns), "explode": explode}
    progress = output.resume({"input": input_digest, "model": model_digest(pipe)} | shaping | dict(options))
    if layout.renamed:
        _say(f"{input_path} has columns with the usual names, so the new ones are {some_of(layout.renamed)}")
    if progress.rows:
        _say(f"{output.path} already has {progress.rows} of the {total} rows")

    pace = {"mininterval": 0.1 if sys.stderr.isatty() else _LOG_SECONDS, "delay": 1, "smoothing": 0}
    with tqdm(desc=names[inputs.source_key], total=total, initial=progress.rows, unit="row", **pace) as bar:
        # Chunks start at the same rows after a resume, so batches have the same shapes, and round alike.
        for chunk in chunks(islice(inputs, progress.rows, None), cells(CHUNK_ROWS, pipe.device)):
            if _stamp(input_path) != stamp:
                raise InputError(f"{input_path} changed while it was being read; put it back as it was to resume")
            rows: list[dict[str, Any]] = []
            for (record, _), own in zip(chunk, answer(chunk, progress.seed), strict=True):
                progress.rows += 1
                progress.count(own.status, ": ".join(filter(None, [record.place, own.reason])))
                if own.lacks_kept_phrase:
                    progress.count(_LACKS_PHRASE, record.place)
                rows += layout.rows(progress.rows, record, own)
            output.append((b"" if progress.size else encoding.header) + encoding.encode(rows), progress)
            bar.update(len(chunk))
    if progress.rows != total:
        raise InputError(f"{input_path} ended after {progress.rows} of its {total} rows; put it back to resume")
    output.finish(progress, encoding.convert)
    _say(_summary(output.path, progress))


def _encoding(name: str, inputs: InputFile, columns: list[str], layout: Layout) -> Encoding:
    if name == "parquet":
        return parquet_encoding(inputs, columns, layout.added)
    if name not in DELIMITERS:
        return json_lines()
    # The spreadsheet that saved the input needs its own semicolons and byte-order mark to open the output.
    has_semicolons = name == "csv" and any(one.record.delimiter == ";" for one in islice(inputs, 1))
    mark = byte_order_mark(inputs.path) if inputs.path.is_file() else b""
    return delimited([*columns, *layout.added], ";" if has_semicolons else DELIMITERS[name], mark)


def _stamp(path: Path) -> tuple[int, int] | None:
    """Only a file has one. A folder of pictures is listed once, and the output may be in it."""
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None


def _summary(path: Path, progress: Progress) -> str:
    lines = [f"{path} is complete: {progress.rows} input rows, seed {progress.seed}"]
    for cause, found in sorted(progress.causes.items(), key=lambda item: (item[0] == _LACKS_PHRASE, -item[1]["rows"])):
        lines.append(f"{found['rows']:>9} {cause}" + f" (first: {found['first']})" * (cause != OK))
    return "\n".join(lines)


def _say(message: str) -> None:
    print(message, file=sys.stderr)
