"""`pcmorl score`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from ..data.readers import read_predictions, read_rows
from . import options


def score(
    predictions: Annotated[Path, Option(help="A group for each row of the data, as `generate --json` prints them.")],
    data: options.Data,
    source_column: options.SourceColumn = None,
    references_column: options.ReferencesColumn = None,
    as_json: options.AsJson = False,
) -> None:
    """Score any system's outputs, beside the score of simply copying the input."""
    from ..metrics.display import score_table
    from ..metrics.scores import Scorer

    rows = read_rows(data, source_column, references_column)
    scorer = Scorer([row.references for row in rows], [row.source for row in rows])
    scores, copying = scorer(read_predictions(predictions, rows)), scorer.copy_input
    if as_json:
        print(json.dumps(scores | {"copy_input": copying}))
    else:
        print(score_table({"predictions": scores, "copying the input": copying}))
