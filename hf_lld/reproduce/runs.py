"""A record of finished runs, so that a grid can be killed, resumed and split over processes."""

import json
import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hf_lld.storage import PathLike, require_known_format

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
Run = dict[str, Any]


def read_runs(path: PathLike) -> list[Run]:
    """The runs in a JSON Lines file. A line that a kill cut short is left out, and so is run again."""
    if not Path(path).exists():
        return []
    runs = []
    for line in Path(path).read_text(encoding="utf-8").split("\n"):
        try:
            runs.append(json.loads(line))
        except json.JSONDecodeError:
            continue
        require_known_format(runs[-1].get("format_version", FORMAT_VERSION), FORMAT_VERSION, str(path))
    return runs


def run_missing(path: PathLike, plans: Iterable[Run], run: Callable[..., Run]) -> None:
    """Call `run(**plan)` for each plan that the file lacks, and append the plan with its results as each one ends."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    for plan in plans:
        if any(plan.items() <= finished.items() for finished in read_runs(path)):
            continue
        line = json.dumps({"format_version": FORMAT_VERSION, **plan, **run(**plan)})
        was_cut_short = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" * was_cut_short + line + "\n")
        logger.info(line)
