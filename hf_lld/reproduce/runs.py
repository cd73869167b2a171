"""Running a grid, with a record of finished runs, so that it can be killed, resumed and split over processes."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike, require_known_format, require_unused_folder, require_writable
from hf_lld.version import __version__
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
# A line of JSON: a plan's settings, and then its results.
Run = dict[str, Any]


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
    share = "In this process's share: " if any(count > 1 for _, count in shards) else ""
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


def read_runs(path: PathLike) -> list[Run]:
    """The runs in a JSON Lines file. A line that a kill cut short is left out, and so is run again."""
    if not Path(path).exists():
        return []
    runs = []
    for line in Path(path).read_bytes().split(b"\n"):
        try:
            run = json.loads(line)
        except ValueError:
            continue
        if isinstance(run, dict):
            require_known_format(run.get("format_version", FORMAT_VERSION), FORMAT_VERSION, str(path))
            runs.append(run)
    return runs


def missing_plans(path: PathLike, plans: Iterable[Run]) -> list[Run]:
    """The plans that no run in the file matches, each once."""
    runs = read_runs(path)
    missing = []
    seen: dict[tuple[str, ...], set[tuple[object, ...]]] = {}
    for plan in plans:
        fields = tuple(plan)
        values = tuple(plan.values())
        if fields not in seen:
            seen[fields] = {tuple(run[name] for name in fields) for run in runs if plan.keys() <= run.keys()}
        if values not in seen[fields]:
            seen[fields].add(values)
            missing.append(plan)
    return missing


def run_missing(path: PathLike, plans: Iterable[Run], run: Callable[..., Run]) -> None:
    """Call `run(**plan)` for each plan that the file lacks, and append the plan with its results as each one ends."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    missing = missing_plans(path, plans)
    for number, plan in enumerate(missing, start=1):
        # Another process may have done it meanwhile.
        if not missing_plans(path, [plan]):
            continue
        try:
            results = run(**plan)
        except Exception:
            logger.error(f"This run failed: {_described(plan)}.")
            raise
        line = json.dumps({"format_version": FORMAT_VERSION, **plan, **results, "hf_lld": __version__}) + "\n"
        was_cut_short = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
        # One unbuffered write, so that lines from several processes cannot mingle.
        with path.open("ab", buffering=0) as file:
            file.write(("\n" * was_cut_short + line).encode())
        logger.info(f"Run {number:,} of {len(missing):,}: {_described(plan)}. {_described(results)}")


def grouped(runs: Iterable[Run], *fields: str) -> dict[tuple, list[Run]]:
    """The runs that share each combination of values, in the order of their first run."""
    groups: dict[tuple, list[Run]] = {}
    for run in runs:
        groups.setdefault(tuple(run[name] for name in fields), []).append(run)
    return groups


def parse_shard(text: str) -> tuple[int, int]:
    """The position, from 0, and the count that `--shard` names."""
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard must be like 1/4, 2/4, 3/4 or 4/4; got {text!r}.")
    return int(match[1]) - 1, int(match[2])


def recorded_name(source: str | None) -> str | None:
    """A Hub id as it is, and a path without its folders, since a record should mean the same on every machine."""
    return Path(source).resolve().name if source and Path(source).exists() else source


def _described(fields: Run) -> str:
    return ", ".join(f"{name} {value}" for name, value in fields.items() if value is not None)
