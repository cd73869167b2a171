"""The InsertGNN paper's tables, as `hf-lld reproduce insertion` runs them, on grids that a CPU can afford."""

from functools import cache
from pathlib import Path

from benchmarks.support.data import data_path
from hf_lld.reproduce.grids import HEADS, UNTRAINED_METHODS, InsertionGrid
from hf_lld.reproduce.insertion_experiment import InsertionExperiment
from hf_lld.reproduce.insertion_report import write_insertion_report
from hf_lld.reproduce.runs import Run

ABSTRACTS, ARXIV_QUESTIONS = "abstracts.jsonl.gz", 150
# The `insertion_accuracy` benchmark has the shipped models.
UNTRAINED = [method for method in UNTRAINED_METHODS if not method.startswith("shipped-")]
GRIDS = [
    InsertionGrid(["toefl"], methods=[*UNTRAINED, "topological", *HEADS]),
    InsertionGrid(["toefl"], methods=["insertgnn", "evidence"], seeds=10),
    InsertionGrid(arxiv=ABSTRACTS, arxiv_questions=ARXIV_QUESTIONS, seeds=3),
]
PLANS = [plan for grid in GRIDS for plan in InsertionExperiment(grid).plans()]


@cache
def _experiment() -> InsertionExperiment:
    abstracts = str(data_path(f"arxiv/{ABSTRACTS}"))
    return InsertionExperiment(InsertionGrid(arxiv=abstracts, arxiv_questions=ARXIV_QUESTIONS))


def run(**plan: object) -> Run:
    return _experiment().run(**plan)


def report(runs: list[Run], results: Path) -> None:
    write_insertion_report(runs, results / "insertion")
