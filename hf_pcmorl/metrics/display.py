"""Scores as a Markdown table and as a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .scores import Scores

COLUMNS = {
    "bleu4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "meaning": "meaning",
    "distance": "words changed %",
    "self_cider": "Self-CIDEr",
    "copy_share": "copies %",
    "empty_share": "empty %",
    "unfinished_share": "unfinished %",
    "short_share": "short groups %",
}


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded, so that it reads as well in a terminal. The first column is aligned left, the rest right."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]) + " |"

    return "\n".join(map(line, [header, rule, *rows]))


def score_table(systems: Mapping[str, Scores], columns: Mapping[str, str] = COLUMNS) -> str:
    shown = [name for name in columns if any(name in scores for scores in systems.values())]
    rows = [
        [label, *("-" if scores.get(name) is None else f"{scores[name]:.1f}" for name in shown)]
        for label, scores in systems.items()
    ]
    return markdown_table(["", *(columns[name] for name in shown)], rows)


def frontier_table(frontier: Sequence[Scores], copy_input: Scores | None) -> str:
    copying = {"copying the input": copy_input} if copy_input else {}
    return score_table({f"r = {point['r']:g}": point for point in frontier} | copying)


def plot_frontiers(frontiers: Mapping[str, Sequence[Mapping[str, Any]]], copy_input: Scores | None, path: Path) -> None:
    """CIDEr or, without references, meaning against Self-CIDEr, over the share of copies: a line for each sweep."""
    from matplotlib.figure import Figure

    measure = "cider" if copy_input else "meaning"
    figure = Figure(figsize=(7, 6), layout="constrained")
    fidelity, copies = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    for label, points in frontiers.items():
        diversity = [point["self_cider"] or 0 for point in points]
        fidelity.plot(diversity, [point[measure] for point in points], "o-", label=label)
        copies.plot(diversity, [point["copy_share"] for point in points], "o-")
        for x, point in zip(diversity, points, strict=True):
            fidelity.annotate(f"{point['r']:g}", (x, point[measure]), (4, 4), textcoords="offset points", fontsize=8)
    if copy_input:
        fidelity.axhline(copy_input["cider"], color="grey", linestyle="--", label="copying the input")
    fidelity.set(ylabel=f"Fidelity ({COLUMNS[measure]})", title="Each point is marked with its r")
    fidelity.legend()
    copies.set(xlabel="Diversity (Self-CIDEr)", ylabel="Copies (%)", ylim=(0, None))
    figure.savefig(path, dpi=110)
