"""`pcmorl reproduce`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..collecting import paused_collection
from ..errors import InputError, require, require_choice
from ..reproducing.folder import TableFolder
from . import options

if TYPE_CHECKING:
    from ..reproducing.plan import Model, Table

_STAGES = ("mle", "rl", "teacher")
_SMALL_LIMIT, _SMALL_BERTSCORE_LIMIT = 1000, 300
_HUB_DATA = {
    "quora": "sentence-transformers/quora-duplicates:pair",
    "coco_paraphrase": "embedding-data/coco_captions_quintets",
}


def reproduce(
    table: Annotated[str, Argument(help="quora, coco_paraphrase, coco_caption, flickr8k or recipes.")],
    more_rows: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    data: Annotated[Path | None, Option(help="A folder with a file a split, one file, or a Hub data set.")] = None,
    size: Annotated[str, Option(help="small, for a laptop, or full: the paper's sizes, for GPUs.")] = "small",
    rows: Annotated[list[str] | None, Option(help="Rows, as --dry-run names them. Default: all but ablations.")] = None,
    seeds: Annotated[int, Option(help="Train each row this many times.")] = 1,
    dry_run: Annotated[bool, Option("--dry-run", help="List the rows and their cost. Reads no data.")] = False,
    output_dir: Annotated[Path | None, Option(help="Default: runs/TABLE_SIZE.")] = None,
    jobs: Annotated[int | None, Option(help="Rows at once. Default: one for each GPU, or else for each core.")] = None,
    max_steps: Annotated[int | None, Option(help="Train every row for this many steps.")] = None,
    config: Annotated[Path | None, Option(help="A YAML file of trainer fields under mle, rl and teacher.")] = None,
    limit: Annotated[int | None, Option(help=f"Test inputs. Default: {_SMALL_LIMIT} when small, else all.")] = None,
    ptb: Annotated[bool, Option(help="Score on the COCO kit's tokens, which needs Java.")] = True,
    bertscore: Annotated[str, Option(help="The model for BERTScore, or none.")] = "roberta-large",
    lexicon: Annotated[Path | None, Option(help="Recipes' verbs. Default: action_lexicon.json in --data.")] = None,
    source_column: options.SourceColumn = None,
    references_column: options.ReferencesColumn = None,
    image_dir: options.ImageDir = None,
    features: options.Features = None,
) -> None:
    """Train and score the rows of a paper's table, and write it with the published figures beside ours."""
    from ..reproducing.tables import build_table

    for flag, value, least in (("--seeds", seeds, 1), ("--jobs", jobs, 1), ("--max-steps", max_steps, 1)):
        require(value is None or value >= least, flag, f"at least {least}", value)
    require(limit is None or limit >= 2, "--limit", "at least 2", limit)
    if more_rows and not rows:
        raise InputError(f"give one table, and any rows after --rows; got {table} {' '.join(more_rows)}")
    plan = build_table(table, size, _overrides(config, max_steps))
    models = plan.chosen(" ".join([*(rows or []), *(more_rows or [])]).replace(",", " ").split())
    output_dir = output_dir or Path("runs", f"{table}_{size}")
    if dry_run:
        print(_listing(plan, models, seeds, TableFolder(output_dir), lists_ablations=not rows))
        return
    if data is None and table not in _HUB_DATA:
        raise InputError(f"--data is required for {table}: docs/reproducing.md says what it holds")
    data = data or Path(_HUB_DATA[table])
    with paused_collection():
        from ..data.readers import Reading
        from ..reproducing import run

    small_limit, bertscore_limit = (_SMALL_LIMIT, _SMALL_BERTSCORE_LIMIT) if size == "small" else (None, None)
    if plan.task == "recipe":
        scoring = run.Scoring(limit or small_limit, False, None, None, lexicon or data / "action_lexicon.json")
    else:
        model = None if bertscore.lower() == "none" else bertscore
        scoring = run.Scoring(limit or small_limit, ptb, model, bertscore_limit, None)
    reading = Reading(source_column, references_column, task=plan.task, image_dir=image_dir, features=features)
    run.reproduce(plan, models, seeds, data, reading, scoring, output_dir, jobs)


def _overrides(config: Path | None, max_steps: int | None) -> dict[str, dict[str, Any]]:
    given = {}
    if config:
        from ..data.tables import read_settings

        given = read_settings(config)
    for stage, fields in given.items():
        require_choice(f"a heading of {config}", stage, _STAGES)
        require(isinstance(fields, dict), f"{stage} in {config}", "a list of `field: value` lines", fields)
    return {stage: given.get(stage, {}) | options.given(max_steps=max_steps) for stage in _STAGES}


def _listing(table: "Table", models: list["Model"], seeds: int, folder: TableFolder, lists_ablations: bool) -> str:
    from ..metrics.display import markdown_table

    def duration(seconds: float) -> str:
        return f"{math.ceil(seconds / 60)} min" if seconds < 3 * 3600 else f"{seconds / 3600:,.0f} h"

    folder.checked({model.name: model.fields for model in models})  # or a trial's rows would pass for finished
    runs = [len(set(range(seeds)) - set(folder.finished_seeds(model.name))) for model in models]
    costs = [model.steps * model.step_seconds * left for model, left in zip(models, runs, strict=True)]
    lines = [
        [model.name, model.label, ", ".join(model.needs), f"{model.steps:,}", duration(cost) if cost else "finished"]
        for model, cost in zip(models, costs, strict=True)
    ]
    where = "one processor core" if table.size == "small" else "two processor cores, which a GPU far outruns"
    notes = [f"Runs left: {sum(runs)}. Their training takes about {duration(sum(costs))} on {where}."]
    pictures = ", as does encoding the pictures" * (table.task == "caption")
    notes.append(f"Decoding and scoring come on top{pictures}.")
    if lists_ablations and (ablations := [model.name for model in table.models.values() if model.is_ablation]):
        notes.append(f"--rows can also name the ablations: {', '.join(ablations)}.")
    return "\n".join([markdown_table(["Row", "Model", "Needs", "Steps", "Estimate"], lines), "", *notes])
