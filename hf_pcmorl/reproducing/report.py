"""A table's result as plain data, and as Markdown."""

from typing import Any

import numpy as np

from ..metrics.display import markdown_table
from ..metrics.scores import Scores
from .claims import verdicts
from .folder import DATA, TableFolder, read_json
from .plan import Line, Section, Table
from .published import PUBLISHED
from .scoring import MEASURE_NAMES, Results, Scored

Report = dict[str, Any]
_PLOTTED = ("cider", "self_cider", "copy_share")


def table_report(table: Table, folder: TableFolder, results: Results, scoring: dict[str, Any]) -> Report:
    """All finished rows, also those of earlier commands. A score is the mean over a row's seeds."""
    settings = folder.settings()
    rows = {
        name: {
            "label": model.label,
            "start": model.start,
            "teacher": model.teacher,
            "config": settings[name],
            "runs": [read_json(folder.outputs(name, seed))["training"] for seed in seeds],
            "sweep": {f"r = {how.r:g}": _mean(results[name, how], _PLOTTED) for how in model.sweep},
        }
        for name, model in table.models.items()
        if (seeds := folder.finished_seeds(name))
    }
    sections = {
        section.title: [
            _line(table, section, line, results[line.model, line.decoding])
            for line in section.lines
            if (line.model, line.decoding) in results
        ]
        for section in table.sections
    }
    about = {"table": table.name, "size": table.size, "data": settings[DATA]} | scoring
    found = {title: lines for title, lines in sections.items() if lines}
    return about | {"sections": found, "claims": verdicts(table, results), "rows": rows}


def _mean(by_seed: dict[int, Scored], measures: tuple[str, ...]) -> Scores:
    all_scores = [scored.scores for scored in by_seed.values()]
    kept = [name for name in measures if name in all_scores[0]]
    return {name: round(float(np.mean([scores[name] or 0 for scores in all_scores])), 2) for name in kept}


def _line(table: Table, section: Section, line: Line, by_seed: dict[int, Scored]) -> dict[str, Any]:
    return {
        "label": line.label,
        "row": line.model,
        "decoding": line.decoding._asdict(),
        "seeds": list(by_seed),
        "scores": _mean(by_seed, section.measures),
        "published": dict(zip(section.measures, PUBLISHED[table.name].get(line.label, ()), strict=False)),
    }


def section_table(lines: list[dict[str, Any]]) -> str:
    """The published figure stands in brackets after ours."""

    def cell(line: dict[str, Any], name: str) -> str:
        return f"{line['scores'][name]:.1f}" + (f" ({line['published'][name]})" if name in line["published"] else "")

    def label(line: dict[str, Any]) -> str:
        return line["label"] + (f" ({len(line['seeds'])} seeds)" if len(line["seeds"]) > 1 else "")

    measures = list(lines[0]["scores"])
    rows = [[label(line), *(cell(line, name) for name in measures)] for line in lines]
    return markdown_table(["", *(MEASURE_NAMES[name] for name in measures)], rows)


def verdict_cell(claim: dict[str, Any]) -> str:
    return "{verdict}: {mean:+.1f} ({low:+.1f} to {high:+.1f})".format_map(claim)


def markdown(report: Report) -> str:
    sizes = (report["data"][split]["rows"] for split in ("train", "validation", "test"))
    parts = [
        f"# {report['table']}, at {report['size']} size",
        "The data, `{}`, has {:,} training, {:,} validation and {:,} test rows. ".format(report["data_name"], *sizes)
        + f"Scores are of {report['data']['test']['rows_scored']:,} test inputs, on {report['tokenisation']}.",
    ]
    if PUBLISHED[report["table"]]:
        parts[-1] += " The paper's figures, from its own data and split, are in brackets."
    if bertscore := report.get("bertscore"):
        parts[-1] += " BERTScore is {model}'s, rescaled, on {inputs:,} inputs.".format_map(bertscore)
    if report["table"] == "recipes":
        parts[-1] += " B1 and B4 are BLEU-1 and BLEU-4 over a text's actions, or over their changes of state."
    for title, lines in report["sections"].items():
        parts += [f"## {title}", section_table(lines)]
    parts.append(f"![The scores, plotted]({report['table']}.png)")
    if claims := [[one["claim"], one["measure"], str(one["seeds"]), verdict_cell(one)] for one in report["claims"]]:
        parts += ["## Claims", markdown_table(["", "Difference in", "Seeds", "Verdict, with its 95% interval"], claims)]
    runs = [
        [name, *(str(run[key]) for key in ("seed", "steps", "best_step")), f"{run['seconds'] / 60:.1f}"]
        + [f"{run['processor_seconds'] / 60:.1f}" if run["processor_seconds"] else "-"]
        for name, row in report["rows"].items()
        for run in row["runs"]
    ]
    parts += ["## Training", markdown_table(["", "Seed", "Steps", "Best step", "Minutes", "Processor minutes"], runs)]
    parts.append("A row whose best step is 0 is scored at its last step.")
    return "\n\n".join(parts) + "\n"
