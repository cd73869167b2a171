"""A record of finished runs, so that a grid can be killed, resumed and split over processes."""

import json
import logging
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike, require_known_format
from hf_lld.version import __version__

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
# A line of JSON: a plan's settings, and then its results.
Run = dict[str, Any]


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
    runs, missing = read_runs(path), []
    seen: dict[tuple[str, ...], set[tuple[object, ...]]] = {}
    for plan in plans:
        fields, values = tuple(plan), tuple(plan.values())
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
