"""The InsertGNN paper's grid: its tables, methods and repeated splits."""

import dataclasses
import itertools
import statistics
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from hf_lld.corpora.arxiv import HUB_MIRROR, SPLIT_ENDS, abstracts_file
from hf_lld.corpora.loading import load_dataset
from hf_lld.corpora.sources import data_folder
from hf_lld.errors import InputError
from hf_lld.insertion.jobs.scoring import measure_accuracy
from hf_lld.insertion.jobs.training_data import split_questions
from hf_lld.insertion.network.configuration_insertgnn import InsertGNNConfig
from hf_lld.insertion.text.questions import Question, question_from_record
from hf_lld.insertion.text.sentences import split_sentences
from hf_lld.io.storage import write_json
from hf_lld.reproduce.grids import GRAPHS, HEADS, UNTRAINED_METHODS, InsertionGrid
from hf_lld.reproduce.insertion_baselines import Scorer
from hf_lld.reproduce.insertion_methods import fit_method, frozen_readings
from hf_lld.reproduce.insertion_report import STATISTICS_FORMAT_VERSION, write_insertion_report
from hf_lld.reproduce.runs import Run, recorded_name
from hf_lld.reproduce.timing import encoding_seconds

TOEFL_SHARES = {"toefl-5%": 0.05, "toefl-50%": 0.5}
ARXIV_TABLES = ("arxiv", "arxiv-to-toefl")
# On arXiv a seed moves only the first weights, not the questions, so a few are enough.
MAX_ARXIV_SEEDS = 3
# The paper scores 298 questions: 5% of its abstracts, one question each.
MAX_HELD_OUT = 298
# Few arXiv records pass the filters, but the whole snapshot is far more than a small grid needs.
RECORDS_PER_QUESTION = 200
GRAPH_SECONDS_PER_QUESTION = 0.1


class InsertionExperiment:
    """Plans, runs and reports the runs of an `InsertionGrid`."""

    fields: Sequence[str] = ("table", "method", "seed", "model", "encoder", "arxiv", "arxiv_questions")
    # One model serves both arXiv tables.
    together: Sequence[str] = ("method", "seed", "model")

    def __init__(self, grid: InsertionGrid) -> None:
        self.grid = grid
        self.sources = {recorded_name(source): source for source in (*grid.models, grid.encoder) if source}
        self._last_fit: tuple[Run, dict[str, Scorer]] = ({}, {})

    def plans(self) -> list[Run]:
        grid = self.grid
        plans = []
        language_models = list(map(recorded_name, grid.models)) or [InsertGNNConfig.language_model]
        for seed, method in itertools.product(range(1, grid.folds * grid.seeds + 1), grid.methods):
            models = language_models if method in ("language-model", "evidence") else [None]
            has_encoder = method not in (*HEADS, "language-model") and not method.startswith("shipped-")
            encoder = (recorded_name(grid.encoder) or InsertGNNConfig.encoder) if has_encoder else None
            for model, table in itertools.product(models, self._tables(method, seed)):
                arxiv = (self._arxiv_name, grid.arxiv_questions) if table in ARXIV_TABLES else (None, None)
                values = (table, method, seed, model, encoder, *arxiv)
                plans.append(dict(zip(self.fields, values, strict=True)))
        if not plans:
            raise InputError("The shipped models were trained on arXiv, so only --datasets toefl can test them.")
        return plans

    def estimate_seconds(self, plans: Sequence[Run]) -> float:
        passages: dict[tuple[str, str, int], set[str]] = defaultdict(set)
        total = 0.0
        for plan in plans:
            train, validation, scored = self._questions(plan["table"], plan["seed"])
            read = scored if plan["method"] in UNTRAINED_METHODS else [*train, *validation, *scored]
            for reading in frozen_readings(plan["method"], **self._frozen_models(plan)):
                passages[reading].update(question.filled(0) for question in read)
            if plan["method"] in GRAPHS and plan["table"] != "arxiv-to-toefl":
                total += GRAPH_SECONDS_PER_QUESTION * len(train)
        return total + sum(count * encoding_seconds(name, list(texts)) for (name, _, count), texts in passages.items())

    def run(self, table: str, method: str, seed: int, **plan: object) -> Run:
        train, validation, scored = self._questions(table, seed)
        options: Run = {"seed": seed, **self._frozen_models(plan)}
        # The two arXiv tables score the same model, one after the other.
        fit = {"trained_on": "arxiv" if table in ARXIV_TABLES else table, "method": method, **options}
        if self._last_fit[0] != fit:
            self._last_fit = fit, fit_method(method, train, validation, **options)
        answers = [question.answer for question in scored]
        accuracies = {
            rule: round(100 * measure_accuracy(scorer(scored), answers)["accuracy"], 2)
            for rule, scorer in self._last_fit[1].items()
        }
        last = {"last_accuracy": accuracies["last"]} if "stopped" in accuracies else {}
        return {"accuracy": accuracies.get("stopped", accuracies["last"]), **last, "questions": len(scored)}

    def report(self, runs: Sequence[Run], folder: Path) -> None:
        for name in {"arxiv" if plan["arxiv"] else "toefl" for plan in self.plans()}:
            questions = self._toefl if name == "toefl" else list(itertools.chain(*self._arxiv.values()))
            content = {"format_version": STATISTICS_FORMAT_VERSION, **corpus_statistics(questions)}
            write_json(folder / f"{name}-statistics.json", content)
        write_insertion_report(runs, folder)

    def _frozen_models(self, plan: Run) -> dict[str, str | None]:
        return {name: self.sources.get(plan[name], plan[name]) for name in ("encoder", "model")}

    def _tables(self, method: str, seed: int) -> list[str]:
        """Return the tables in which a method has a run with this seed."""
        grid = self.grid
        untrained = method in UNTRAINED_METHODS
        # The language model alone is what the trained methods are compared with, run for run.
        repeats = not untrained or method == "language-model"
        has_toefl = "toefl" in grid.datasets
        tables = []
        if has_toefl and untrained and seed == 1:
            tables.append("toefl")
        if has_toefl and repeats:
            tables.extend(TOEFL_SHARES)
        arxiv_seeds = 1 if untrained else min(grid.seeds, MAX_ARXIV_SEEDS)
        if "arxiv" in grid.datasets and not method.startswith("shipped-") and seed <= arxiv_seeds:
            tables.append("arxiv")
            if has_toefl and repeats:
                tables.append("arxiv-to-toefl")
        return tables

    def _questions(self, table: str, seed: int) -> tuple[list[Question], list[Question], list[Question]]:
        """Questions to train on, to stop on and to score on. TOEFL questions never choose an epoch."""
        if table == "toefl":
            return [], [], self._toefl
        if table in TOEFL_SHARES:
            train, scored = split_questions(self._toefl, TOEFL_SHARES[table], seed)
            return train, [], scored
        size = self.grid.arxiv_questions
        validation, test = (self._arxiv[split][: min(size // 3, MAX_HELD_OUT)] for split in ("validation", "test"))
        return self._arxiv["train"][:size], validation, test if table == "arxiv" else self._toefl

    @cached_property
    def _toefl(self) -> list[Question]:
        return [question_from_record(record) for record in load_dataset("toefl")["test"]]

    @cached_property
    def _arxiv_name(self) -> str | None:
        is_local = self.grid.arxiv is None and data_folder()
        return abstracts_file(None, None).name if is_local else recorded_name(self.grid.arxiv or HUB_MIRROR)

    @cached_property
    def _arxiv(self) -> dict[str, list[Question]]:
        records = RECORDS_PER_QUESTION * self.grid.arxiv_questions
        corpus = load_dataset("arxiv", source=self.grid.arxiv, questions_per_abstract=1, max_records=records)
        if len(corpus) < len(SPLIT_ENDS):
            raise InputError(f"{self._arxiv_name} has too few suitable abstracts to fill three splits. Give more.")
        return {
            split: [dataclasses.replace(question_from_record(row), source=row["abstract_id"]) for row in rows]
            for split, rows in corpus.items()
        }


def corpus_statistics(questions: Sequence[Question]) -> dict[str, float]:
    """The paper's table 2, counting each passage with its sentence in place."""
    passages = [question.filled(question.answer or 0) for question in questions]
    return {
        "size": len(passages),
        "sentences": round(statistics.mean(len(split_sentences(passage)) for passage in passages), 2),
        "words": round(statistics.mean(len(passage.split()) for passage in passages), 2),
    }
