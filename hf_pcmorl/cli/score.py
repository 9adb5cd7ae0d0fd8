"""`pcmorl score`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..errors import InputError
from . import options

if TYPE_CHECKING:
    from ..data.predictions import Answers
    from ..data.rows import Data


def score(
    predictions: Annotated[list[str], Option(help="FILE or NAME=FILE: a system's outputs. May be repeated.")],
    data: options.Data,
    split: options.Split = None,
    task: Annotated[str, Option(help="paraphrase: each picture's first caption is the source of its others.")] = "auto",
    ptb: options.Ptb = False,
    bertscore: options.BertScore = None,
    lexicon: options.Lexicon = None,
    output_dir: Annotated[Path | None, Option(help="For the JSON and the plot. Default: a new folder.")] = None,
    source_column: options.SourceColumn = None,
    references_column: options.ReferencesColumn = None,
    label_column: Annotated[str | None, Option(help="Leave out the data's rows that have 0 in this column.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Score and compare any systems' outputs. Several points also give a plot and paired differences."""
    from ..data.picture_rows import as_paraphrases
    from ..data.predictions import answers_texts, read_predictions
    from ..data.readers import Reading, read_data
    from ..metrics.comparison import compare
    from ..metrics.display import comparison_tables, plot_frontiers
    from ..metrics.scores import Scorer

    files = _named(predictions)
    known = read_data(
        data, Reading(source_column, references_column, task=task, split=split, label_column=label_column)
    )
    # Scored as captions, paraphrases would have their own source among their references.
    if task == "auto" and known.has_pictures and any(answers_texts(path, known) for path in files.values()):
        known = as_paraphrases(str(data), known)
    answers = {name: read_predictions(path, known) for name, path in files.items()}
    places = _shared_rows(answers, known)
    rows, are_paraphrases = [known.rows[at] for at in places], not (known.has_pictures or known.are_recipes)
    scorer = Scorer.of_rows(rows, are_paraphrases, ptb=ptb, bertscore=bertscore, lexicon=lexicon)
    systems = {
        name: {label: scorer.with_inputs([own[at] for at in places]) for label, own in points.items()}
        for name, points in answers.items()
    }
    shared = {"inputs": len(places)} | ({"copy_input": scorer.copy_input} if scorer.copy_input else {})
    report: dict[str, Any] = compare(systems) | shared
    first, *others = (scores for points in report["systems"].values() for scores in points.values())
    print(json.dumps(report if others else first | shared) if as_json else comparison_tables(report))
    if others or output_dir:
        folder = options.output_folder(output_dir)
        (folder / "comparison.json").write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
        plot_frontiers(report["systems"], scorer.copy_input, folder / "frontier.png")
        print(f"Wrote comparison.json and frontier.png in {folder}", file=sys.stderr)


def _named(arguments: list[str]) -> dict[str, Path]:
    """Each file by its given name, or else by its path."""
    named: dict[str, Path] = {}
    for argument in arguments:
        name, _, path = ("", "", argument) if Path(argument).exists() else argument.partition("=")
        if (name := name or argument) in named:
            raise InputError(f"two systems are named {name}")
        named[name] = Path(path or argument).expanduser()
    return named


def _shared_rows(systems: dict[str, dict[str, "Answers"]], data: "Data") -> list[int]:
    """The rows that are answered. All must answer the same ones, or a system could gain by skipping hard inputs."""
    places = sorted({at for points in systems.values() for answers in points.values() for at in answers})
    for name, points in systems.items():
        for label, answers in points.items():
            if lacking := [at for at in places if at not in answers]:
                first = f"id {data.ids[lacking[0]]} ({str(data.rows[lacking[0]].source)!r:.50})"
                raise InputError(
                    f"{name} {label} lacks {len(lacking)} rows that other predictions have, such as {first}"
                )
    if len(places) < len(data.rows):
        print(f"Scoring the {len(places)} of {len(data.rows)} rows that have predictions", file=sys.stderr)
    return places
