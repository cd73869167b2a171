"""The command line of the scripts in dataset_scripts/."""

import argparse
import logging
from collections.abc import Sequence
from typing import Any

from hf_lld.cli.main import Parser, exit_status
from hf_lld.corpora.export import CORPORA, export_corpus
from hf_lld.errors import InputError
from hf_lld.io.hub import announce_push, push_folder

logger = logging.getLogger(__name__)

PAPER_NOISE_RATES = (0.1, 0.2, 0.3, 0.4)


def main(name: str, argv: Sequence[str] | None = None) -> int:
    """Export the corpus `name` as the command line asks, and return the exit status."""
    parser = _parser(name)
    options = vars(parser.parse_args(argv))
    return exit_status(parser.prog, lambda: _export_and_push(name, **options))


def _export_and_push(
    name: str, output_dir: str, push_to_hub: str | None = None, private: bool = True, **options: Any
) -> None:
    corpus = CORPORA[name]
    if name == "toefl" and not private:
        raise InputError(f"{corpus.terms} Leave out --no-private, and push to a private repository.")
    if push_to_hub:
        if not corpus.may_be_redistributed:
            logger.warning(f"Warning, before pushing {corpus.title} to {push_to_hub}: {corpus.terms}")
        announce_push(push_to_hub, private, repo_type="dataset")
    export_corpus(name, output_dir, **options)
    print(f"Wrote {output_dir}. Load it with datasets.load_dataset({output_dir!r}).")
    if push_to_hub:
        print(f"Pushed to {push_folder(output_dir, push_to_hub, repo_type='dataset', private=private)}")


def _parser(name: str) -> argparse.ArgumentParser:
    # Options that are not given are left out, so that their defaults live in `load_dataset` alone.
    description = f"Export {CORPORA[name].title} as Parquet files with a dataset card."
    parser = Parser(description=description, argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    add("--output-dir", required=True, metavar="DIR", help="a new or empty folder")
    add("--push-to-hub", metavar="REPO_ID", help="also push to this dataset repository")
    add("--private", action="store_true", help="make a new repository private (the default)")
    add("--no-private", "--public", dest="private", action="store_false", help="make a new repository public")
    if name == "toefl":
        return parser
    add("--seed", type=int, help="fixes the random choices (default: 0)")
    if name == "arxiv":
        add("--source", help="arXiv's snapshot, a JSON Lines file or a Hub dataset (default: a Hub mirror)")
        add("--categories", nargs="+", help="primary categories or archives to keep, or 'all' (default: the paper's)")
        add(
            "--questions-per-abstract",
            type=int,
            metavar="N",
            help="how many questions to make from each abstract (default: 4)",
        )
        add("--max-records", type=int, metavar="N", help="read only the first N records of the source")
        return parser
    rates_help = "the shares of labels to flip. Each gets a config beside the clean one (default: 0.1 0.2 0.3 0.4)"
    add("--noise-rates", type=float, nargs="*", default=PAPER_NOISE_RATES, metavar="RATE", help=rates_help)
    if name.startswith("sst"):
        add("--sentences", dest="phrases", action="store_false", help="train on whole sentences, not on all phrases")
    else:
        add("--fold", type=int, help="which tenth, from 0 to 9, is the test set (default: 0)")
    return parser
