"""Plots of recorded runs."""

import math
import statistics
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from hf_lld.io.storage import atomic_path
from hf_lld.reproduce import papers
from hf_lld.reproduce.grids import LLD_METHODS
from hf_lld.reproduce.runs import Run, grouped

COLOURS = {"plain": "black", **{method: f"C{number}" for number, method in enumerate(reversed(LLD_METHODS[1:]))}}
PANELS_PER_ROW = 3
TITLE_WIDTH = 42
TEST_TAKERS = 70.67


def plot_accuracy_against_noise(model: str, panels: Mapping[str, Sequence[Run]], path: Path) -> None:
    """A panel for each corpus: the stopped accuracy with its standard deviation, and the paper's lines dotted."""
    columns = min(len(panels), PANELS_PER_ROW)
    rows = math.ceil(len(panels) / PANELS_PER_ROW)
    figure = Figure(figsize=(4.2 * columns + 2.2, 3.4 * rows + 0.4), layout="constrained")
    legend = {}
    for number, (title, runs) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, number, xlabel="Labels flipped, %", ylabel="Test accuracy, %")
        axes.set_title(textwrap.fill(title, TITLE_WIDTH, break_on_hyphens=False), fontsize="medium", parse_math=False)
        axes.set_xticks(sorted({100 * run["noise_rate"] for run in runs}))
        axes.grid(alpha=0.25)
        by_method = grouped(runs, "method")
        for method in (method for method in LLD_METHODS if (method,) in by_method):
            cells = dict(sorted(grouped(by_method[method,], "noise_rate").items()))
            means, spreads = zip(*map(_mean_and_deviation, cells.values()), strict=True)
            style = {"color": COLOURS[method], "marker": "o", "markersize": 4, "capsize": 2, "elinewidth": 0.6}
            legend[method] = axes.errorbar([100 * rate for (rate,) in cells], means, spreads, **style)
        for method in ("plain", "lld"):
            figures = [papers.lld_accuracy(model, runs[0]["dataset"], method, rate) for rate in papers.LLD_NOISE_RATES]
            if all(figures):
                rates = [100 * rate for rate in papers.LLD_NOISE_RATES]
                (legend[f"{method} (paper)"],) = axes.plot(rates, figures, ":", color=COLOURS[method])
    figure.suptitle(model, parse_math=False)
    figure.legend(legend.values(), legend, loc="outside right center", frameon=False)
    _save(figure, path)


def plot_insertion_accuracy(panels: Mapping[str, Mapping[str, Sequence[Run]]], path: Path) -> None:
    """`panels[title][method name]` are runs. Bars show their mean and standard deviation, and marks the paper's."""
    heights = [len(cells) + 1.5 for cells in panels.values()]
    figure = Figure(figsize=(8, 0.24 * sum(heights) + 0.3 * len(panels) + 0.9), layout="constrained")
    column = figure.subplots(len(panels), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    legend = {}
    for axes, (title, cells) in zip(column, panels.items(), strict=True):
        means, spreads = zip(*map(_mean_and_deviation, cells.values()), strict=True)
        legend["measured"] = axes.barh(range(len(cells)), means, xerr=spreads, color="C0", error_kw={"linewidth": 0.8})
        for place, (run, *_) in enumerate(cells.values()):
            if paper := papers.insertion_accuracy(run["table"], run["method"]):
                (legend["paper"],) = axes.plot(paper, place, "D", color="C1", markersize=5)
        legend["chance"] = axes.axvline(25, color="grey", linestyle=":")
        if "toefl" in next(iter(cells.values()))[0]["table"]:
            legend["test takers"] = axes.axvline(TEST_TAKERS, color="C3", linestyle="--")
        axes.set_yticks(range(len(cells)), list(cells), parse_math=False)
        axes.set(xlim=(0, 100), ylim=(len(cells) - 0.4, -0.6))
        axes.set_title(title, fontsize="medium", loc="left", parse_math=False)
    column[-1].set_xlabel("Accuracy, %")
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=len(legend), frameon=False)
    _save(figure, path)


def _mean_and_deviation(runs: Sequence[Run]) -> tuple[float, float]:
    values = [run["accuracy"] for run in runs]
    return statistics.mean(values), statistics.stdev(values) if len(values) > 1 else 0.0


def _save(figure: Figure, path: Path) -> None:
    with atomic_path(path) as partial:
        figure.savefig(partial, format="png", dpi=100)
