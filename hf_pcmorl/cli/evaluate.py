"""`pcmorl evaluate`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..collecting import paused_collection
from ..defaults import BUNDLED, DEFAULT_GROUP_SIZE, DEFAULT_R
from ..errors import InputError, require
from ..shipped import config_path
from . import options

if TYPE_CHECKING:
    from ..metrics.frontier import Point

_DEFAULT_SWEEP = [step / 10 for step in range(11)]
_LISTS = ("keep", "suppress_tokens", "bad_words_ids")  # options whose one value is a list


def evaluate(
    data: Annotated[Path, Option(help="A file or data set of texts, with or without references, or of pictures.")],
    model: options.Model = BUNDLED,
    revision: options.Revision = None,
    r: Annotated[list[str] | None, Option("--r", help="Values of r, as in 0,0.5,0.9. Default: steps of 0.1.")] = None,
    config: Annotated[Path | None, Option(help="A YAML file of generation options. One list is swept.")] = None,
    group_size: Annotated[int | None, Option(help=f"Texts for each input. Default: {DEFAULT_GROUP_SIZE}.")] = None,
    seed: Annotated[int | None, Option(help="Default: 0.")] = None,
    strategy: Annotated[str | None, Option(help="select (the default), top1 or distinct.")] = None,
    forbid_copies: Annotated[bool, Option("--forbid-copies", help="Pass over copies under top1 and distinct.")] = False,
    num_beams: options.NumBeams = None,
    precision: options.Precision = None,
    max_new_tokens: options.MaxNewTokens = None,
    limit: Annotated[int | None, Option(help="Score a fixed random sample of this many rows.")] = None,
    ptb: options.Ptb = False,
    bertscore: options.BertScore = None,
    lexicon: options.Lexicon = None,
    output_dir: Annotated[Path | None, Option(help="For the scores, outputs and plot. Default: a new folder.")] = None,
    split: options.Split = None,
    image_dir: options.ImageDir = None,
    features: options.Features = None,
    source_column: options.SourceColumn = None,
    references_column: options.ReferencesColumn = None,
    label_column: Annotated[str | None, Option(help="Leave out the rows that have 0 in this column.")] = None,
    device: options.Device = None,
    as_json: options.AsJson = False,
) -> None:
    """Sweep r: print a table, and save it as JSON with the outputs and a fidelity-diversity plot."""
    with paused_collection():
        from ..data.readers import Reading, read_data
        from ..data.rows import seeded_subset
        from ..data.tables import read_settings
        from ..metrics.bootstrap import intervals
        from ..metrics.comparison import frontier_area
        from ..metrics.display import frontier_table
        from ..metrics.frontier import Sweep
        from ..pipelines import pipeline
        from ..processes import is_one_of_several, join_processes

    flags = options.given(
        r=_r_values(r),
        group_size=group_size,
        strategy=strategy,
        seed=seed,
        num_beams=num_beams,
        precision=precision,
        max_new_tokens=max_new_tokens,
        allow_copies=False if forbid_copies else None,
    )
    defaults = {"group_size": DEFAULT_GROUP_SIZE, "strategy": "select", "seed": 0}
    dial, values, settings = _swept(defaults | (read_settings(config_path(config)) if config else {}) | flags)
    require(limit is None or limit >= 2, "--limit", "at least 2", limit)
    require(device in (None, "cpu") or not is_one_of_several(), "--device", "cpu, or left to the launcher", device)
    processes = join_processes(on_cpu=device == "cpu")
    pipe = pipeline(model, device, **options.given(revision=revision))
    if processes.device is not None:
        pipe.model.to(processes.device)  # among several processes, a pipeline leaves its model where it is
    task = pipe.model.config.task
    reading = Reading(source_column, references_column, task != "paraphrase", task, image_dir, features, split)
    known = processes.main_first(lambda: read_data(data, reading._replace(label_column=label_column)))
    if len(known.rows) < 2:
        raise InputError(f"CIDEr needs at least 2 inputs, and {data} has 1; if that is its test split, see --split")
    rows, ids = (seeded_subset(list[Any](column), limit or len(column), seed=0) for column in known[:2])
    sweep = Sweep(pipe.model, pipe.tokenizer, rows, processes, ptb=ptb, bertscore=bertscore, lexicon=lexicon)
    if output_dir is not None:
        processes.on_main(lambda: options.output_folder(output_dir))  # fails now, not after the sweep

    points = [sweep.at(progress=processes.is_main, **settings | {dial: value}) for value in values]
    processes.part()
    if not processes.is_main:
        return
    frontier = [
        {dial: value} | one.scores | intervals(one.per_input) for value, one in zip(values, points, strict=True)
    ]
    report: dict[str, Any] = (
        options.given(model=model, revision=revision, data=data.name) | settings | sweep.report(points)
    )
    report["frontier"] = frontier
    if sweep.has_references and len(points) > 1:
        report["area"] = frontier_area(frontier)
    area = f"\n\nArea under the frontier: {report['area']:.1f}" if "area" in report else ""
    print(json.dumps(report) if as_json else frontier_table(frontier, report.get("copy_input"), dial) + area)
    named = [(own, str(row.source)) for own, row in zip(ids, rows, strict=True)]
    _save(options.output_folder(output_dir), report, dial, points, named)


def _save(folder: Path, report: dict[str, Any], dial: str, points: list["Point"], named: list[tuple[str, str]]) -> None:
    """`named` has each row's id and source."""
    from ..metrics.display import by_setting, plot_frontiers

    labelled = by_setting(report["frontier"], dial)
    (folder / "evaluation.json").write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    with (folder / "outputs.jsonl").open("w", encoding="utf-8") as file:
        for label, point in zip(labelled, points, strict=True):
            for (own, source), group in zip(named, point.generated.texts, strict=True):
                print(json.dumps({"point": label, "id": own, "source": source, "outputs": group}), file=file)
    plot_frontiers({"the model": labelled}, report.get("copy_input"), folder / "frontier.png")
    print(f"Wrote evaluation.json, outputs.jsonl and frontier.png in {folder}", file=sys.stderr)


def _r_values(given: list[str] | None) -> list[float] | None:
    from ..preference import checked_r

    try:
        values = [float(part) for part in ",".join(given or []).replace(",", " ").split()]
    except ValueError as error:
        raise InputError(f"--r must be numbers in [0, 1]: {error}") from None
    checked_r(values, len(values))
    return values or None


def _swept(settings: dict[str, Any]) -> tuple[str, list[Any], dict[str, Any]]:
    """The option that changes from point to point, its values, and the options that stay."""
    lists = {name: value for name, value in settings.items() if isinstance(value, list) and name not in _LISTS}
    for name, values in lists.items():
        require(bool(values) and all(type(value) in (int, float) for value in values), name, "numbers", values)
    dial, *more = [name for name, values in lists.items() if len(values) > 1] or ["r"]
    if more:
        raise InputError(f"only one option can be swept, but {dial} and {more[0]} both have several values")
    values = lists.get(dial) or ([settings[dial]] if dial in settings else _DEFAULT_SWEEP)
    fixed = {"r": DEFAULT_R} | settings | {name: own[0] for name, own in lists.items()}
    return dial, sorted(set(values)), {name: value for name, value in fixed.items() if name != dial}
