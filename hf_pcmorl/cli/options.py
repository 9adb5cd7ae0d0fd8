"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Data = Annotated[Path, Option(help="A file of sources and references: JSON Lines, JSON, CSV, TSV or Parquet.")]
SourceColumn = Annotated[str | None, Option(help="The column of sources, if it has no usual name.")]
ReferencesColumn = Annotated[str | None, Option(help="The column of references, if it has no usual name.")]
GroupSize = Annotated[int, Option(help="Texts for each input.")]
Strategy = Annotated[str, Option(help="select: checked paraphrases. top1, distinct: the paper's, unchecked.")]
NumBeams = Annotated[int | None, Option(help="Beams for each latent. The default depends on the strategy.")]
MaxNewTokens = Annotated[int | None, Option(help="The longest output. Default: twice the input's tokens, plus 25.")]
Device = Annotated[str | None, Option(help="Such as cpu or cuda:0. Default: the best there is.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else on stdout.")]
Model = Annotated[str, Option(help="A model folder or Hub id, or the bundled paraphraser.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
