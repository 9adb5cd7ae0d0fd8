"""`pcmorl generate`."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..collecting import paused_collection
from ..defaults import BUNDLED, DEFAULT_GROUP_SIZE
from ..errors import InputError, require
from . import options


def generate(
    texts: Annotated[list[str] | None, Argument(help="Texts, or pictures' paths.", show_default=False)] = None,
    model: options.Model = BUNDLED,
    revision: options.Revision = None,
    input_file: Annotated[Path | None, Option("--input", help="A file of inputs, or a folder of pictures.")] = None,
    output: Annotated[Path | None, Option(help="Write to this .jsonl, .csv, .tsv or .parquet file. Resumes.")] = None,
    explode: Annotated[bool, Option("--explode", help="With --output: a row for each text written.")] = False,
    r: Annotated[float | None, Option("--r", help="From 0, faithful, to 1, diverse. Default: 0.5.")] = None,
    preference: Annotated[str | None, Option(help="Weights of the model's rewards: cider=0.5,order=0.5.")] = None,
    group_size: options.GroupSize = DEFAULT_GROUP_SIZE,
    seed: Annotated[int | None, Option(help="Makes the outputs repeatable.")] = None,
    strategy: options.Strategy = "select",
    keep: Annotated[list[str] | None, Option(help="A phrase that every output must keep. May be repeated.")] = None,
    keep_column: Annotated[list[str] | None, Option(help="With --output: a column of each row's such phrases.")] = None,
    strict: Annotated[bool, Option("--strict", help="Fail if an input gets fewer texts than asked for.")] = False,
    num_beams: options.NumBeams = None,
    precision: options.Precision = None,
    max_new_tokens: options.MaxNewTokens = None,
    coco: Annotated[Path | None, Option(help="Also write the captions to this COCO result file.")] = None,
    split: options.Split = None,
    image_dir: options.ImageDir = None,
    features: options.Features = None,
    source_column: options.SourceColumn = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Write a group of texts for each input."""
    if output is None:
        _refuse({"--explode": explode, "--keep-column": keep_column}, "needs --output FILE")
    else:
        _refuse({"--output": input_file is None}, "needs --input FILE")
        _refuse({"a text or picture": texts, "--json": as_json, "--coco": coco}, "cannot be given with --output")
        _refuse({"--strict": strict}, "cannot be given with --output, where a short row gets a status")
    with paused_collection():
        from ..data.predictions import check_coco_results, write_coco_results
        from ..data.readers import Reading, read_inputs
        from ..pictures.picture import Picture, as_picture, names_picture, require_files
        from ..pipelines import NEEDS_CAPTIONER, pipeline

    weights = None if preference is None else _weights(preference)
    sources: list[Any] = [as_picture(text, 0) if names_picture(text) else text for text in texts or []]
    require_files([source for source in sources if isinstance(source, Picture)])
    if not sources and input_file is None:
        raise InputError("no input: give a text or a picture, or --input FILE")
    search = options.given(
        r=r,
        preference=weights,
        group_size=group_size,
        seed=seed,
        strategy=strategy,
        keep=keep,
        num_beams=num_beams,
        precision=precision,
        max_new_tokens=max_new_tokens,
    )
    load = partial(pipeline, model, device, **options.given(revision=revision), **search)
    reading = Reading(source_column, None, False, image_dir=image_dir, features=features, split=split)
    if output is not None and input_file is not None:
        from ..jobs.output import Output
        from ..jobs.running import run_job

        with (target := Output(output, input_file)).claimed():
            pipe = load()
            reading = reading._replace(task=pipe.model.config.task)
            run_job(pipe, input_file, reading, target, search, keep_column or (), explode)
        return

    pipe = load()
    task, ids = pipe.model.config.task, [Path(text).name for text in texts or []]
    if coco is not None and task != "caption":
        raise InputError(f"--coco writes captions, but {NEEDS_CAPTIONER}")
    if input_file is not None:
        data = read_inputs(input_file, reading._replace(task=task))
        sources, ids = sources + [row.source for row in data.rows], ids + data.ids
    if coco is not None:
        check_coco_results(coco, ids)
    groups: Any = pipe(sources, strict=strict, progress=True)
    for source, outputs in zip(sources, groups, strict=True):
        if as_json:
            print(json.dumps({"source": str(source), "outputs": outputs}))
        else:
            print(source, *(f"  {output}" for output in outputs or [f"(no {task})"]), sep="\n")
    if coco is not None:
        write_coco_results(coco, ids, groups)


def _refuse(flags: dict[str, Any], problem: str) -> None:
    if given := [name for name, value in flags.items() if value]:
        raise InputError(f"{given[0]} {problem}")


def _weights(typed: str) -> dict[str, float]:
    try:
        weights = {name.strip(): float(weight) for name, weight in (part.split("=") for part in typed.split(","))}
    except ValueError:
        raise InputError(f"--preference must be like cider=0.5,order=0.5, got {typed!r}") from None
    require(len(weights) == typed.count("="), "--preference", "one weight for each name", typed)
    return weights
