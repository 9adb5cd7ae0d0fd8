"""`pcmorl evaluate`."""

import json
import sys
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..data.readers import read_rows
from ..data.rows import seeded_subset
from ..decoding.settings import DEFAULT_GROUP_SIZE
from ..errors import InputError, require
from ..loading import BUNDLED
from ..preference import checked_r
from . import options

_DEFAULT_SWEEP = [step / 10 for step in range(11)]


def evaluate(
    data: Annotated[Path, Option(help="A file of sources, with or without references.")],
    model: options.Model = BUNDLED,
    r: Annotated[list[str] | None, Option("--r", help="Values of r, as in 0,0.5,0.9. Default: steps of 0.1.")] = None,
    group_size: options.GroupSize = DEFAULT_GROUP_SIZE,
    seed: int = 0,
    strategy: options.Strategy = "select",
    forbid_copies: Annotated[bool, Option("--forbid-copies", help="Pass over copies under top1 and distinct.")] = False,
    num_beams: options.NumBeams = None,
    max_new_tokens: options.MaxNewTokens = None,
    limit: Annotated[int | None, Option(help="Score a fixed random sample of this many rows.")] = None,
    output_dir: Annotated[Path | None, Option(help="For the JSON and the plot. Default: a new folder.")] = None,
    source_column: options.SourceColumn = None,
    references_column: options.ReferencesColumn = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Sweep r: print a table, and save it as JSON with a fidelity-diversity plot."""
    from ..metrics.display import frontier_table, plot_frontiers
    from ..metrics.frontier import Sweep
    from ..pipelines import pipeline

    values = _r_values(r)
    require(limit is None or limit >= 2, "--limit", "at least 2", limit)
    rows = read_rows(data, source_column, references_column, needs_references=False)
    pipe = pipeline(model, device)
    sweep = Sweep(pipe.model, pipe.tokenizer, seeded_subset(rows, limit or len(rows), seed=0))
    if output_dir is not None:
        output_dir.mkdir(parents=True, exist_ok=True)  # fails now, not after the sweep
    settings = options.given(
        group_size=group_size, strategy=strategy, seed=seed, num_beams=num_beams, max_new_tokens=max_new_tokens
    )
    if forbid_copies:
        settings["allow_copies"] = False
    points = [sweep.at(value, progress=True, **settings) for value in values]
    report: dict[str, Any] = {"model": model, "data": data.name} | settings | sweep.report(points)
    print(json.dumps(report) if as_json else frontier_table(report["frontier"], report.get("copy_input")))

    folder = output_dir or _new_folder()
    (folder / "evaluation.json").write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    plot_frontiers({"the model": report["frontier"]}, report.get("copy_input"), folder / "frontier.png")
    print(f"Wrote evaluation.json and frontier.png in {folder}", file=sys.stderr)


def _r_values(given: list[str] | None) -> list[float]:
    try:
        values = [float(part) for part in ",".join(given or []).replace(",", " ").split()] or _DEFAULT_SWEEP
    except ValueError as error:
        raise InputError(f"--r must be numbers in [0, 1]: {error}") from None
    checked_r(values, len(values))
    return sorted(set(values))


def _new_folder() -> Path:
    """A folder of its own, so that no earlier evaluation is overwritten."""
    paths = (Path("evaluation" if number == 1 else f"evaluation-{number}") for number in count(1))
    folder = next(path for path in paths if not path.exists())
    folder.mkdir()
    return folder
