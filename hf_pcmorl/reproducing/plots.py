"""A table's picture, drawn from its report."""

from pathlib import Path

import numpy as np

from ..metrics.display import plot_frontiers
from .published import RECIPE_MEASURES
from .report import Report
from .scoring import MEASURE_NAMES


def plot(report: Report, path: Path) -> None:
    (_plot_bars if report["table"] == "recipes" else _plot_figure_4)(report, path)


def _plot_figure_4(report: Report, path: Path) -> None:
    """Each sweep as a line, and the baselines and the paper's PCMORL as points."""
    lines = next(iter(report["sections"].values()))
    systems = {row["label"]: row["sweep"] for row in report["rows"].values() if row["sweep"]}
    baselines = [line for line in lines if line["row"].startswith("rl_")]
    systems |= {line["label"]: {"": line["scores"]} for line in (baselines if systems else lines)}
    if published := [line for line in lines if line["row"] == "pcmorl" and line["published"]]:
        systems["PCMORL, published"] = {
            f"r = {line['decoding']['r']:g}": line["published"] | {"copy_share": np.nan} for line in published
        }
    plot_frontiers(systems, None, path)


def _plot_bars(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure

    [lines] = report["sections"].values()
    figure = Figure(figsize=(10, 6), layout="constrained")
    labels = [line["label"] for line in lines]
    for panel, name in zip(figure.subplots(2, 3, sharey=True).T.flat, RECIPE_MEASURES, strict=True):
        panel.barh(labels, [line["scores"][name] for line in lines], label="ours")
        panel.plot([line["published"].get(name, np.nan) for line in lines], labels, "kD", label="published")
        panel.set(title=MEASURE_NAMES[name], ylim=(len(lines) - 0.5, -0.5))
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.savefig(path, dpi=100)
