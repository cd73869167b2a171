"""Running a grid: estimate, run what is missing, then report all that is recorded."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike, require_unused_folder, require_writable
from hf_lld.reproduce.runs import Run, missing_plans, read_runs, run_missing
from hf_lld.reproduce.summaries import grouped
from hf_lld.wording import counted

logger = logging.getLogger(__name__)


class Experiment(Protocol):
    """One paper's grid. `fields` are the keys of a plan, and plans that agree on those in `together` share a shard."""

    fields: Sequence[str]
    together: Sequence[str]

    def plans(self) -> list[Run]: ...

    def estimate_seconds(self, plans: Sequence[Run]) -> float:
        """Loads the plans' data and models, and so also finds a wrong name before the first run."""

    @property
    def run(self) -> Callable[..., Run]:
        """Takes a plan as keywords, and gives its results."""

    def report(self, runs: Sequence[Run], folder: Path) -> None: ...


def reproduce(
    experiment: Experiment, output_dir: PathLike, shards: Sequence[tuple[int, int]], estimate_only: bool
) -> bool:
    """Return whether tables were written. Each of `shards`, a position from 0 and a count, divides the grid further."""
    folder = Path(output_dir)
    record = folder / "runs.jsonl"
    # The record is the first file of any shard, so looking for it second is safe while others start.
    try:
        require_unused_folder(folder, "Choose a new folder, or one with the runs.jsonl of an earlier grid.")
    except InputError:
        if not record.is_file():
            raise
    require_writable(record)
    _recorded_runs(record, experiment.fields)

    plans = experiment.plans()
    for shard in shards:
        plans = _share(plans, experiment.together, *shard)
    missing = missing_plans(record, plans)
    estimate = f": roughly {_duration(experiment.estimate_seconds(missing))} on this machine" if missing else ""
    share = "In this process's share: " * any(count > 1 for _, count in shards)
    if missing or estimate_only:
        logger.info(f"{share}{counted(len(missing), 'run')} to do, of {len(plans):,}{estimate}.")
    if estimate_only:
        return False
    reported: list[Run] = []
    try:
        run_missing(record, missing, experiment.run)
    finally:
        # Another process may add a run, and write its tables, while this one writes.
        while (runs := _recorded_runs(record, experiment.fields)) != reported:
            experiment.report(runs, folder)
            reported = runs
    return bool(reported)


def _share(plans: list[Run], together: Sequence[str], position: int, shards: int) -> list[Run]:
    """Groups are dealt in turn, starting one later each round. Too few groups are split up."""
    groups = list(grouped(plans, *together).values())
    groups = groups if len(groups) >= shards else [[plan] for plan in plans]
    return [plan for turn, group in enumerate(groups) if (turn + turn // shards) % shards == position for plan in group]


def _recorded_runs(record: Path, fields: Sequence[str]) -> list[Run]:
    """Each run once, though joining the files of several machines may have repeated it."""
    runs = read_runs(record)
    if any(name not in run for run in runs for name in (*fields, "accuracy")):
        raise InputError(f"{record} holds runs of another kind. Give each paper its own --output-dir.")
    return list({tuple(run[name] for name in fields): run for run in runs}.values())


def _duration(seconds: float) -> str:
    for unit, size in (("day", 86_400), ("hour", 3_600)):
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return counted(max(round(seconds / 60), 1), "minute")
