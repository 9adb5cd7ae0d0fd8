"""Options that several commands share."""

from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Data = Annotated[Path, Option(help="A file of sources or pictures, and their references.")]
Split = Annotated[str | None, Option(help="train, validation or test (the default), of data that has them.")]
ImageDir = Annotated[Path | None, Option("--image-dir", "--image_dir", help="The pictures, if not beside the data.")]
Features = Annotated[Path | None, Option(help="Region features: a TSV file, or a folder of .npy or .npz files.")]
Ptb = Annotated[bool, Option("--ptb", help="The COCO kit's tokens, and METEOR. Needs Java.")]
Lexicon = Annotated[Path | None, Option(help="Add action and state-change BLEU, by this JSON file of verbs.")]
BertScore = Annotated[str | None, Option(help="Add BERTScore by this model, such as roberta-large.")]
SourceColumn = Annotated[str | None, Option(help="The column of sources, if it has no usual name.")]
ReferencesColumn = Annotated[str | None, Option(help="The column of references, if it has no usual name.")]
GroupSize = Annotated[int, Option(help="Texts for each input.")]
Strategy = Annotated[str, Option(help="select: checked texts. top1, distinct: the paper's, unchecked.")]
NumBeams = Annotated[int | None, Option(help="Beams for each latent. The default depends on the strategy.")]
Precision = Annotated[str | None, Option(help="full (the default), or int8: faster, and a little worse.")]
MaxNewTokens = Annotated[int | None, Option(help="Most tokens. Default: twice the input's, plus 25; captions 64.")]
Device = Annotated[str | None, Option(help="Such as cpu or cuda:0. Default: the best there is.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else on stdout.")]
Model = Annotated[str, Option(help="A model folder or Hub id, or the bundled paraphraser.")]
Revision = Annotated[str | None, Option(help="A branch, tag or commit of a model on the Hub. Default: main.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def output_folder(named: Path | None) -> Path:
    """The folder that was named, or else a new one, so that no earlier evaluation is overwritten."""
    paths = (Path("evaluation" if number == 1 else f"evaluation-{number}") for number in count(1))
    folder = named or next(path for path in paths if not path.exists())
    folder.mkdir(parents=True, exist_ok=True)
    return folder
