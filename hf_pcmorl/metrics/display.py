"""Scores as a Markdown table and as a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .scores import Scores

_UNCROWDED = 3  # systems in a plot; of more, only each line's ends are marked

COLUMNS = {
    "bleu4": "BLEU-4",
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "bertscore": "BERTScore",
    "bertscore_rescaled": "rescaled",
    "action_bleu1": "action B1",
    "action_bleu4": "action B4",
    "state_bleu1": "state B1",
    "state_bleu4": "state B4",
    "words": "words",
    "repeat_share": "repeats %",
    "meaning": "meaning",
    "distance": "words changed %",
    "self_cider": "Self-CIDEr",
    "mbleu4": "mBLEU-4",
    "distinct2": "distinct-2",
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
    def cell(scores: Mapping[str, Any], name: str) -> str:
        if scores.get(name) is None:
            return "-"
        margin = f" ±{(scores[f'{name}_high'] - scores[f'{name}_low']) / 2:.1f}" if f"{name}_low" in scores else ""
        return f"{scores[name]:.1f}{margin}"

    shown = [name for name in columns if any(name in scores for scores in systems.values())]
    rows = [[label, *(cell(scores, name) for name in shown)] for label, scores in systems.items()]
    return markdown_table(["", *(columns[name] for name in shown)], rows)


def by_setting(frontier: Sequence[Scores], dial: str = "r") -> dict[str, Scores]:
    return {f"{dial} = {point[dial]:g}": point for point in frontier}


def frontier_table(frontier: Sequence[Scores], copy_input: Scores | None, dial: str = "r") -> str:
    return score_table(by_setting(frontier, dial) | _copying(copy_input))


def comparison_tables(report: Mapping[str, Any]) -> str:
    """What `compare` gives, as text."""
    parts = [score_table(_flat(report["systems"]) | _copying(report.get("copy_input")))]
    if areas := [f"{name} {area:.1f}" for name, area in report["area"].items()]:
        parts.append(f"Area under the frontier: {', '.join(areas)}")
    cells = ("{mean:+.1f}", "{low:+.1f} to {high:+.1f}", "{self_cider_gap:+.1f}")
    rows = [[label, *(cell.format_map(lead) for cell in cells)] for label, lead in _flat(report["differences"]).items()]
    if rows:
        header = [
            f"Lead of {report['compared']} over",
            "CIDEr at equal Self-CIDEr",
            "95% interval",
            "remaining gap in Self-CIDEr",
        ]
        parts.append(markdown_table(header, rows))
    return "\n\n".join(parts)


def _flat(systems: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {
        f"{name}, {label}" if label else name: one for name, points in systems.items() for label, one in points.items()
    }


def _copying(copy_input: Scores | None) -> dict[str, Scores]:
    return {"copying the input": copy_input} if copy_input else {}


def plot_frontiers(
    systems: Mapping[str, Mapping[str, Mapping[str, Any]]], copy_input: Scores | None, path: Path
) -> None:
    """CIDEr or, without references, meaning against Self-CIDEr, over any share of copies: a line for each system."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    first = next(iter(_flat(systems).values()))
    measure, heights = "cider" if "cider" in first else "meaning", [3, 1] if "copy_share" in first else [1]
    with rc_context({"text.parse_math": False}):  # a system's name is text, dollar signs and all
        figure = Figure(figsize=(7, 6), layout="constrained")
        panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
        for points in systems.values():
            diversity = [point["self_cider"] or 0 for point in points.values()]
            for panel, name in zip(panels, (measure, "copy_share"), strict=False):
                panel.plot(diversity, [point[name] for point in points.values()], "o-")
            marks = list(zip(diversity, points.items(), strict=True))
            for x, (label, point) in marks if len(systems) <= _UNCROWDED else marks[:: max(1, len(marks) - 1)]:
                mark = label.removeprefix("r = ")
                panels[0].annotate(mark, (x, point[measure]), (4, 4), textcoords="offset points", fontsize=8)
        if copy_input:
            panels[0].axhline(copy_input["cider"], color="grey", linestyle="--")
        figure.legend(panels[0].lines, [*systems, *_copying(copy_input)], loc="outside lower center", ncols=2)
        panels[0].set(ylabel=f"Fidelity ({COLUMNS[measure]})", title="Points are marked with their r, or other setting")
        panels[-1].set(xlabel="Diversity (Self-CIDEr)")
        for panel in panels[1:]:
            panel.set(ylabel="Copies (%)", ylim=(0, None))
        figure.savefig(path, dpi=110)
