"""Rerun a paper's tables, with the strongest rivals beside them."""

import argparse
import dataclasses
import logging
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from hf_lld.classification.recipe import TEXTCNN
from hf_lld.distributed import leave_launch
from hf_lld.reproduce import grids
from hf_lld.reproduce.grids import InsertionGrid, LLDGrid
from hf_lld.reproduce.runs import Run, parse_shard

logger = logging.getLogger(__name__)

Grid = TypeVar("Grid", LLDGrid, InsertionGrid)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    papers = parser.add_subparsers(title="papers", metavar="PAPER", required=True, dest="paper_name")

    add = _add_paper(papers, "lld", "Noisy labels: the LLD paper's tables 1 and 2.", grids.LLD_METHODS)
    corpora = (
        f"{', '.join(grids.CORPORA)} (the default five), {', '.join(grids.SENTENCES_ONLY)}, "
        "or folders with a noisy train.csv and a clean test.csv"
    )
    # With an underscore, the name is more likely a folder's.
    add("--datasets", nargs="+", type=_spelt_as_one_of(grids.NAMED_DATASETS, "-"), metavar="NAME", help=corpora)
    model = _spelt_as_one_of([TEXTCNN])
    add(
        "--models",
        nargs="+",
        type=model,
        metavar="MODEL",
        help="the models to train: Hub ids, folders, or textcnn (the default)",
    )
    add(
        "--noise-rates",
        nargs="+",
        type=float,
        metavar="SHARE",
        help="the shares of labels to flip (default: 0 0.2 0.4)",
    )
    add(
        "--folds",
        type=int,
        metavar="N",
        help="how many of the ten folds of MR, CR and Subj to run for each seed (default: 1)",
    )
    add("--seeds", type=int, metavar="N", help=f"how many seeds to run (default: {LLDGrid.seeds})")
    add("--epochs", type=float, metavar="N", help="the number of passes over the data (default: 3, or 10 for TextCNN)")
    add("--learning-rate", type=float, metavar="RATE", help="the learning rate (default: chosen by the model's size)")
    add("--train-rows", type=int, metavar="N", help="train on a random sample of at most this many rows")
    add("--word-vectors", metavar="SOURCE", help="for TextCNN and lld-dw: a word2vec or GloVe file, or a Hub model")

    add = _add_paper(papers, "insertion", "The InsertGNN paper's tables 2 to 5.", grids.INSERTION_METHODS)
    corpus = _spelt_as_one_of(grids.INSERTION_CORPORA)
    add(
        "--datasets",
        nargs="+",
        type=corpus,
        choices=grids.INSERTION_CORPORA,
        help="the corpora to run on (default: both)",
    )
    add("--models", nargs="+", metavar="MODEL", help="causal language models (default: that of the fast model)")
    add("--encoder", metavar="MODEL", help="the sentence encoder (default: that of the fast model)")
    add(
        "--folds",
        type=int,
        metavar="N",
        help="how many random TOEFL splits of each size to run for each seed (default: 1)",
    )
    add(
        "--seeds",
        type=int,
        metavar="N",
        help=f"how many seeds to run, and on arXiv at most 3 (default: {InsertionGrid.seeds})",
    )
    add(
        "--arxiv",
        metavar="SOURCE",
        help="the abstracts: arXiv's snapshot, a JSON Lines file or a Hub dataset (default: a Hub mirror)",
    )
    add(
        "--arxiv-questions",
        type=int,
        metavar="N",
        help=f"how many arXiv questions to train on (default: {InsertionGrid.arxiv_questions})",
    )


def run(arguments: argparse.Namespace) -> None:
    """Do the runs of a paper's grid that are still missing, and write its tables."""
    shard, shards = parse_shard(arguments.shard)
    # Each run is one process's work, so the processes of a launch divide this shard between them.
    rank, processes = leave_launch()
    # Runs are compared in pairs, so all keep full precision whatever launched them.
    os.environ.pop("ACCELERATE_MIXED_PRECISION", None)
    from hf_lld.reproduce.runs import Experiment, reproduce

    experiment: Experiment
    if arguments.paper_name == "lld":
        lld_grid = _grid(LLDGrid, grids.PAPER_LLD, arguments)
        if arguments.paper and not arguments.word_vectors:
            logger.warning("The paper also uses word2vec, for TextCNN and lld-dw. Give its file as --word-vectors.")
        from hf_lld.reproduce.lld_experiment import LLDExperiment

        experiment = LLDExperiment(lld_grid)
    else:
        insertion_grid = _grid(InsertionGrid, grids.PAPER_INSERTION, arguments)
        from hf_lld.reproduce.insertion_experiment import InsertionExperiment

        experiment = InsertionExperiment(insertion_grid)
    reported = reproduce(experiment, arguments.output_dir, [(shard, shards), (rank, processes)], arguments.estimate)
    if reported and rank == 0:
        print(f"See the tables in {Path(arguments.output_dir) / 'tables.md'}")


def _add_paper(
    papers: argparse._SubParsersAction, name: str, summary: str, methods: Sequence[str]
) -> Callable[..., object]:
    add = papers.add_parser(name, help=summary, description=summary).add_argument
    add(
        "--output-dir",
        required=True,
        metavar="DIR",
        help="the folder for the results. Runs that are already recorded there are not repeated",
    )
    add("--paper", action="store_true", help="use the paper's full protocol, apart from what other flags change")
    add("--estimate", action="store_true", help="only say how long the missing runs would take")
    add("--shard", default="1/1", metavar="I/N", help="divide the runs into N parts, and do only part I")
    names = f"{', '.join(methods)} (default: all)"
    add("--methods", nargs="+", type=_spelt_as_one_of(methods), choices=methods, metavar="METHOD", help=names)
    return add


def _spelt_as_one_of(choices: Sequence[str], ignored: str = "[-_]") -> Callable[[str], str]:
    """The papers write R-Drop and LLD-DW, and users may too."""
    by_letters = {choice.replace("-", ""): choice for choice in choices}
    return lambda name: by_letters.get(re.sub(ignored, "", name.lower()), name)


def _grid(kind: type[Grid], paper: Run, arguments: argparse.Namespace) -> Grid:
    flags = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(kind)}
    given = {name: value for name, value in flags.items() if value is not None}
    return kind(**{**(paper if arguments.paper else {}), **given})
