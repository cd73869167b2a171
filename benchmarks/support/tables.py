"""From runs to Markdown tables."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence

from hf_lld.metrics.intervals import wilson_interval
from hf_lld.reproduce.runs import Run
from hf_lld.reproduce.summaries import mean_and_spread

Cell = Callable[[list[Run]], str]


def table(runs: Iterable[Run], labels: Mapping[str, str | Callable[[Run], str]], cells: Mapping[str, Cell]) -> str:
    """A row for the runs that share their labels.

    Args:
        runs: The runs, in the order of the rows.
        labels: The first columns, by heading: a template such as `"{rows:,} rows"`, or a function of a run.
        cells: The other columns, by heading: a function of the row's runs, such as `spread("accuracy")`.
    """
    rows: dict[tuple[str, ...], list[Run]] = {}
    for run in runs:
        key = tuple(label.format(**run) if isinstance(label, str) else label(run) for label in labels.values())
        rows.setdefault(key, []).append(run)
    return markdown([*labels, *cells], [[*key, *(cell(some) for cell in cells.values())] for key, some in rows.items()])


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(line)} |" for line in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def shares_table(runs: Iterable[Run]) -> str:
    """A row for each of the runs' `counts`, which map a name to the number of hits and of tries."""
    rows = [[name, *share(hits, count)] for run in runs for name, (hits, count) in run["counts"].items()]
    return markdown(["", "How often", "95% interval"], rows)


def share(hits: int, count: int) -> tuple[str, str]:
    """A share and its 95% interval, in words."""
    return f"{hits / count:.1%} of {count:,}", "{:.1%} to {:.1%}".format(*wilson_interval(hits, count))


def processor(run: Run) -> str:
    """The name of a run's processor, which comes first in its hardware."""
    return run["hardware"].partition(",")[0]


def where(runs: Iterable[Run], **fields: object) -> list[Run]:
    """The runs that have these values."""
    return [run for run in runs if fields.items() <= run.items()]


def spread(result: str, form: str = ".1f", scale: float = 1, **fields: object) -> Cell:
    """A result's mean ± its standard deviation, over the row's runs that have it and have `fields`."""
    return lambda runs: mean_and_spread([scale * run[result] for run in where(runs, **fields) if result in run], form)


def mean(result: str, form: str = ".1f", scale: float = 1, **fields: object) -> Cell:
    """As `spread`, without the deviation."""

    def cell(runs: list[Run]) -> str:
        values = [scale * run[result] for run in where(runs, **fields) if result in run]
        return format(statistics.mean(values), form) if values else ""

    return cell


def single(template: str, **fields: object) -> Cell:
    """A template such as `"{seconds:.0f} s"`, filled from the row's one run that has `fields`."""
    return lambda runs: "; ".join(template.format(**run) for run in where(runs, **fields))
