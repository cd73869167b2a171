"""The LLD paper's grid: corpora, models, noise rates and methods."""

import hashlib
import importlib.util
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hf_lld.classification.families import family_of
from hf_lld.classification.held_out import Split, count_repeats, read_test_rows, split_rows
from hf_lld.classification.recipe import Recipe
from hf_lld.corpora.folds import FOLDS
from hf_lld.corpora.loading import load_dataset
from hf_lld.errors import InputError
from hf_lld.io.storage import write_json
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import read_labelled
from hf_lld.labels.texts import LabelledTexts
from hf_lld.reproduce.grids import CROSS_VALIDATED, NAMED_DATASETS, SENTENCES_ONLY, LLDGrid, paper_corpus
from hf_lld.reproduce.lld_report import SETTINGS, coverage, write_lld_report
from hf_lld.reproduce.noisy_labels import METHODS, rows_of, run_method
from hf_lld.reproduce.runs import Run, recorded_name
from hf_lld.reproduce.timing import encoding_seconds, training_seconds
from hf_lld.textcnn.word_vectors import load_word_vectors

VALIDATION_SHARE = 0.1


class LLDExperiment:
    """Plans, runs and reports the runs of an `LLDGrid`."""

    fields: Sequence[str] = ("seed", "fold", "dataset", "model", "noise_rate", "method", *SETTINGS)
    # Every shard then gets as much of each method, slow or quick.
    together: Sequence[str] = fields[:5]

    def __init__(self, grid: LLDGrid) -> None:
        self.grid = grid
        self.datasets = [name if name in NAMED_DATASETS else _folder_name(name) for name in grid.datasets]
        named = zip(self.datasets, grid.datasets, strict=True)
        self.folders = {name: Path(given) for name, given in named if name not in NAMED_DATASETS}
        self.sources: dict[str | None, str | None] = {}
        for source in (*grid.models, grid.word_vectors):
            if self.sources.setdefault(recorded_name(source), source) != source:
                raise InputError(f"Runs are recorded by name, and two are called {recorded_name(source)}. Rename one.")
        Recipe(epochs=grid.epochs, learning_rate=grid.learning_rate)

    def plans(self) -> list[Run]:
        """Methods vary fastest, so that a grid stopped early still holds pairs to compare."""
        grid = self.grid
        models = list(map(recorded_name, grid.models))
        plans = []
        for seed, dataset, model in itertools.product(range(1, grid.seeds + 1), self.datasets, models):
            # Each seed starts at another fold, so that runs of one fold each are not all tested on the same rows.
            folds = [(seed + k) % FOLDS for k in range(grid.folds)] if dataset in CROSS_VALIDATED else [None]
            rates = [None] if dataset in self.folders else grid.noise_rates
            for fold, rate, method in itertools.product(folds, rates, grid.methods):
                uses_vectors = family_of(str(model)).built_from_texts or method == "lld-dw"
                vectors = recorded_name(grid.word_vectors) if uses_vectors else None
                values = (seed, fold, dataset, model, rate, method, grid.epochs, grid.learning_rate, grid.train_rows)
                plans.append(dict(zip(self.fields, (*values, vectors), strict=True)))
        return plans

    def estimate_seconds(self, plans: Sequence[Run]) -> float:
        if any(plan["method"] == "cleanlab" for plan in plans) and not importlib.util.find_spec("cleanlab"):
            raise InputError("The method cleanlab needs `pip install cleanlab`. Or name the others with --methods.")
        for source in {self._recipe(plan).settings.get("guidance_word_vectors") for plan in plans} - {None}:
            load_word_vectors(str(source), ["the"])
        total = 0.0
        for dataset in dict.fromkeys(plan["dataset"] for plan in plans):
            some = [plan for plan in plans if plan["dataset"] == dataset]
            data, split, _ = self._rows(some[0])
            for model, plan in {plan["model"]: plan for plan in some}.items():
                cost = sum(METHODS[plan["method"]].cost for plan in some if plan["model"] == model)
                total += cost * training_seconds(self._recipe({**plan, "method": "plain"}), data, split)
            for encoder in {self._recipe(plan).settings.get("encoder") for plan in some} - {None}:
                total += encoding_seconds(str(encoder), data.texts)
        return total

    def run(self, **plan: object) -> Run:
        return run_method(*self._rows(plan), str(plan["method"]), self._recipe(plan))

    def report(self, runs: Sequence[Run], folder: Path) -> None:
        if "sst1" in map(paper_corpus, self.datasets) and not (folder / "coverage.json").exists():
            write_json(folder / "coverage.json", coverage())
        write_lld_report(runs, folder)

    def _rows(self, plan: Run) -> tuple[LabelledTexts, Split, LabelledTexts]:
        if folder := self.folders.get(plan["dataset"]):
            data = read_labelled(folder / "train.csv", ReadingOptions())
            scored = read_test_rows(str(folder / "test.csv"), data, ReadingOptions())
            count_repeats(scored, data)
            split = split_rows(data, VALIDATION_SHARE, plan["seed"], near_copies=False)
            if not len(split.validation):
                raise InputError(f"{folder / 'train.csv'} has too few rows to hold some out for stopping. Add more.")
        else:
            options: Run = {"phrases": False} if plan["dataset"] in SENTENCES_ONLY else {}
            name = paper_corpus(plan["dataset"])
            rate = plan["noise_rate"] or 0.0
            data, split, scored = rows_of(load_dataset(name, rate, plan["seed"], plan["fold"], **options))
        if plan["train_rows"] is not None:
            data, split = _sample(data, split, plan["train_rows"], plan["seed"])
        return data, split, scored

    def _recipe(self, plan: Run) -> Recipe:
        method = METHODS[plan["method"]]
        fields = {name: plan[name] for name in ("epochs", "learning_rate", "seed")}
        settings = dict(method.settings)
        if method.base == "lld" and plan["noise_rate"] is not None:
            settings["noise_rate"] = plan["noise_rate"]
        if plan["method"] == "lld-dw" and plan["word_vectors"]:
            settings["guidance_word_vectors"] = self.sources[plan["word_vectors"]]
        if family_of(plan["model"]).built_from_texts:
            fields["word_vectors"] = self.sources.get(plan["word_vectors"])
            fields["preprocessing"] = "sst" if paper_corpus(plan["dataset"]) in ("sst1", "sst2") else "standard"
        return Recipe(str(self.sources[plan["model"]]), method.base, settings=settings, **fields)


def _folder_name(folder: str) -> str:
    """With a checksum, so that runs on edited files are not taken for the earlier ones."""
    files = [Path(folder, "train.csv"), Path(folder, "test.csv")]
    if not all(file.is_file() for file in files):
        names = ", ".join(NAMED_DATASETS)
        raise InputError(f"{folder} is neither one of {names} nor a folder with train.csv and test.csv.")
    checksum = hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()
    return f"{Path(folder).resolve().name}@{checksum[:8]}"


def _sample(data: LabelledTexts, split: Split, train_rows: int, seed: int) -> tuple[LabelledTexts, Split]:
    """Drop the other training rows altogether, so that no audit sees them."""
    train = np.sort(np.random.default_rng(seed).permutation(split.train)[:train_rows])
    kept = np.concatenate([train, split.validation])
    return data.select(kept), Split(np.arange(len(train)), np.arange(len(train), len(kept)))
