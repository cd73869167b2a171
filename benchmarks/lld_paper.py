"""The LLD paper's tables, as `hf-lld reproduce lld` runs them, on grids that a CPU can afford."""

from dataclasses import replace
from pathlib import Path

from benchmarks.support.data import data_path
from benchmarks.support.tables import Cell, mean, table, where
from hf_lld.reproduce.grids import BERT, LLD_METHODS, SENTENCES_ONLY, LLDGrid
from hf_lld.reproduce.lld_experiment import LLDExperiment
from hf_lld.reproduce.lld_report import PAIRING, write_lld_report
from hf_lld.reproduce.runs import Run
from hf_lld.reproduce.summaries import mean_and_spread, paired_gains

SMALL_BERT = "google/bert_uncased_L-2_H-128_A-2"
WORD_VECTORS = "en_core_web_lg-3.8.0.bin"
# Our own method has benchmarks of its own, on real noise.
METHODS = [method for method in LLD_METHODS if not method.startswith("consensus")]
ON_CR = LLDGrid(["cr"], methods=METHODS, epochs=5.0, word_vectors=WORD_VECTORS)
GRIDS = [
    ON_CR,
    replace(ON_CR, datasets=["mr", "subj", *SENTENCES_ONLY], epochs=2.0),
    replace(ON_CR, models=[SMALL_BERT], noise_rates=[0.0, 0.4], epochs=2.0, learning_rate=3e-4),
    replace(ON_CR, models=[BERT], methods=["plain", "lld"], noise_rates=[0.4], epochs=2.0, seeds=1),
]
PLANS = [plan for grid in GRIDS for plan in LLDExperiment(grid).plans()]


def run(**plan: object) -> Run:
    vectors = str(data_path(WORD_VECTORS)) if plan["word_vectors"] else None
    return LLDExperiment(LLDGrid(models=[plan["model"]], word_vectors=vectors)).run(**plan)


def report(runs: list[Run], results: Path) -> None:
    write_lld_report(runs, results / "lld")


def gain_table(runs: list[Run]) -> str:
    def gain(model: str, rate: float) -> Cell:
        def cell(some: list[Run]) -> str:
            if some[0]["method"] == "plain":
                return mean("accuracy", model=model, noise_rate=rate)(some)
            return _gain(where(some, model=model, noise_rate=rate), where(runs, model=model))

        return cell

    def method(run: Run) -> str:
        return "`plain`, accuracy" if run["method"] == "plain" else f"`{run['method']}`"

    models = {"TextCNN": ("textcnn", 0, 0.2, 0.4), "Small BERT": (SMALL_BERT, 0, 0.4), "BERT-base": (BERT, 0.4)}
    cells = {f"{name}, {rate:.0%}": gain(model, rate) for name, (model, *rates) in models.items() for rate in rates}
    return table(sorted(runs, key=lambda run: LLD_METHODS.index(run["method"])), {"Method": method}, cells)


def _gain(runs: list[Run], others: list[Run]) -> str:
    return mean_and_spread(paired_gains(runs, where(others, method="plain"), *PAIRING), "+z.1f")
