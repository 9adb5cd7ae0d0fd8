"""From a table and its data to its Markdown, JSON and plot."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from ..bertscore import BertScore
from ..data.readers import Reading
from ..errors import InputError
from ..locking import exclusively
from ..machine import machine
from ..metrics.actions import Lexicon
from ..metrics.coco_kit import ptb_tokens
from .folder import DATA, TableFolder, write_json
from .job import Job
from .plan import Model, Table
from .plots import plot
from .report import markdown, table_report
from .scoring import add_bertscores, score_outputs
from .splits import Splits, checked_splits
from .workers import run_jobs, worker_gpus


class Scoring(NamedTuple):
    limit: int | None
    ptb: bool
    bertscore: str | None
    bertscore_limit: int | None
    lexicon: Path | None


def reproduce(
    table: Table,
    models: Sequence[Model],
    seeds: int,
    data: Path,
    reading: Reading,
    scoring: Scoring,
    output_dir: Path,
    jobs: int | None,
) -> None:
    """Everything that could stop the scoring is checked before any training."""
    if scoring.ptb:
        with _or_else("score on our own words, with --no-ptb"):
            ptb_tokens(["Does Java work?"])
    output_dir.mkdir(parents=True, exist_ok=True)
    with exclusively(output_dir / ".lock", f"another command is working in {output_dir}"):
        folder = TableFolder(output_dir)
        with nullcontext() if data.exists() else _or_else("give a file or folder of this machine as --data"):
            splits = checked_splits(table.name, data, reading, scoring.limit, output_dir / "data")
        if scoring.lexicon:
            with _or_else("name another file with --lexicon"):
                Lexicon(scoring.lexicon)
        with _or_else("leave BERTScore out, with --bertscore none"):
            bertscore = BertScore(scoring.bertscore) if scoring.bertscore else None
        wanted = _jobs(table, models, seeds, folder, splits)
        folder.claim({DATA: splits.record} | {model.name: model.fields for model in models})
        unfinished = [job for job in wanted if not folder.outputs(job.model.name, job.seed).exists()]
        print(f"{len(wanted) - len(unfinished)} of {len(wanted)} runs are finished already", file=sys.stderr)
        failures = run_jobs(unfinished, worker_gpus(jobs))
        if any(map(folder.finished_seeds, table.models)):
            _write_report(table, folder, data, splits, scoring, bertscore)
    if failures:
        raise InputError(f"{'; '.join(failures)}. The same command goes on from what is finished")


@contextmanager
def _or_else(advice: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{str(error).rstrip('.')}; or {advice}") from None


def _jobs(table: Table, models: Sequence[Model], seeds: int, folder: TableFolder, splits: Splits) -> list[Job]:
    inputs = [row.source for row in splits.test]
    jobs = [
        Job(model, seed, folder, splits.flags, inputs, table.decodings(model.name), table.group_size)
        for seed in range(seeds)
        for model in models
    ]
    for job in jobs[: len(models)]:  # a misspelt field is refused now, and not when its row's turn comes
        job.parsed()
    return jobs


def _write_report(
    table: Table, folder: TableFolder, data: Path, splits: Splits, scoring: Scoring, bertscore: BertScore | None
) -> None:
    print("Scoring", file=sys.stderr)
    results = score_outputs(table, folder, splits, scoring.ptb, scoring.lexicon)
    about: dict[str, object] = {
        "data_name": data.resolve().name if data.exists() else data.as_posix(),
        "tokenisation": "PTB tokens" if scoring.ptb else "lower-cased words",
        "version": version("hf-pcmorl"),
    }
    if bertscore:
        inputs = min(len(splits.test), scoring.bertscore_limit or len(splits.test))
        add_bertscores(results, table, folder, splits.test, bertscore, inputs)
        about["bertscore"] = {"model": bertscore.name, "inputs": inputs}
    report, stem = table_report(table, folder, results, about) | {"machine": machine()}, folder.path / table.name
    write_json(stem.with_suffix(".json"), report)
    stem.with_suffix(".md").write_text(text := markdown(report), encoding="utf-8")
    plot(report, stem.with_suffix(".png"))
    print(text)
    print(f"Wrote {stem}.md, .json and .png", file=sys.stderr)
