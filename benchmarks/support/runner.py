"""A benchmark: a module with `PLANS`, `run` and tables, and its record."""

import ast
import importlib
import itertools
import json
import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.support.measuring import hardware
from benchmarks.support.tables import where
from hf_lld.errors import InputError
from hf_lld.io.storage import write_text
from hf_lld.reproduce.runs import Run, missing_plans, read_runs, run_missing
from hf_lld.wording import listed

FOLDER = Path(__file__).parents[1]
RESULTS = FOLDER / "results"


def grid(**values: Iterable[str | float | None]) -> list[Run]:
    """A plan for every combination. The last field varies fastest."""
    return [dict(zip(values, chosen, strict=True)) for chosen in itertools.product(*values.values())]


def descriptions() -> dict[str, str]:
    """Each benchmark's name and the first line of its docstring, without importing it."""
    modules = {path.stem: ast.parse(path.read_bytes()) for path in sorted(FOLDER.glob("[!_]*.py"))}
    return {name: (ast.get_docstring(module) or "").partition("\n")[0] for name, module in modules.items()}


class Benchmark:
    def __init__(self, name: str, results: Path = RESULTS) -> None:
        self.name, self.record = name, results / f"{name}.jsonl"
        self.module = importlib.import_module(f"benchmarks.{name}")

    def plans(self, only: Sequence[str] = ()) -> list[Run]:
        """The plans that meet each condition, such as `"seed=1,2"`."""
        plans = self.module.PLANS
        for field, _, values in (condition.partition("=") for condition in only):
            known = dict.fromkeys(str(plan[field]) for plan in plans if field in plan)
            if unknown := [value for value in values.split(",") if value not in known]:
                choices = f"The values are {listed(known)}" if known else f"The fields are {listed(plans[0])}"
                raise InputError(f"No run of {self.name} has {field}={unknown[0]}. {choices}.")
            plans = [plan for plan in plans if field in plan and str(plan[field]) in values.split(",")]
        return plans

    def runs(self) -> list[Run]:
        """The latest run of each plan that has one, in the order of the plans.

        A plan that names this machine's hardware stands for one plan on each hardware in the record.
        """
        recorded = read_runs(self.record)[::-1]
        machines = sorted({run["hardware"] for run in recorded if "hardware" in run})
        plans = []
        for plan in self.plans():
            if "hardware" in plan:
                plans += [{**plan, "hardware": machine} for machine in machines]
            else:
                plans.append(plan)
        latest: list[Run] = []
        for plan in plans:
            matching = where(recorded, **plan)
            if matching and matching[0] not in latest:
                latest.append(matching[0])
        return latest

    def forget(self, plans: Sequence[Run]) -> None:
        kept = [run for run in read_runs(self.record) if not any(plan.items() <= run.items() for plan in plans)]
        write_text(self.record, "".join(json.dumps(run) + "\n" for run in kept))

    def run(self, plans: Sequence[Run], jobs: int = 1) -> None:
        """Run and record the plans that have no run yet."""
        missing, fresh = missing_plans(self.record, plans), getattr(self.module, "FRESH_PROCESS", False)
        if jobs == 1 and not fresh:
            _run_plans(self.name, self.record, missing)
            return
        with ProcessPoolExecutor(jobs, get_context("spawn"), max_tasks_per_child=1 if fresh else None) as pool:
            # A run that fails does not stop the others.
            tasks = [pool.submit(_run_plans, self.name, self.record, [plan]) for plan in missing]
            try:
                errors = [error for task in tasks if (error := task.exception())]
            finally:
                pool.shutdown(cancel_futures=True)
        if errors:
            raise errors[0]

    def table_names(self) -> list[str]:
        own = (name for name in vars(self.module) if name.endswith("_table") and not name.startswith("_"))
        return [name for name in own if getattr(self.module, name).__module__ == self.module.__name__]

    def table(self, name: str) -> str:
        runs = self.runs()
        return getattr(self.module, name)(runs) if runs else "Not measured yet."

    def report(self) -> None:
        """Write whatever else the benchmark makes of its runs, such as plots."""
        if hasattr(self.module, "report") and (runs := self.runs()):
            self.module.report(runs, self.record.parent)


def _run_plans(name: str, record: Path, plans: Sequence[Run]) -> None:
    logger = logging.getLogger("hf_lld.reproduce")
    logger.handlers, logger.level = [logging.StreamHandler()], logging.INFO

    def measured(**plan: object) -> Run:
        # The hardware only tells the records of a plan apart, so the benchmark is not given it.
        plan.pop("hardware", None)
        results = importlib.import_module(f"benchmarks.{name}").run(**plan)
        if taken := results.keys() & {"format_version", "hardware", "hf_lld"}:
            raise InputError(f"The record keeps {listed(taken)} for itself. Rename that result in {results}.")
        return {**results, "hardware": hardware()}

    run_missing(record, plans, measured)
