"""Tell which of two models is the better, on test labels that may be wrong."""

import argparse

from hf_lld.cli.options import DATA_HELP, add_reading_options, add_reviewed_option, how_to_review, reading_options
from hf_lld.distributed import is_main_process, wait_for_all
from hf_lld.io.storage import require_unused_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("data", metavar="DATA", help=DATA_HELP)
    add(
        "--prediction-column",
        action="append",
        required=True,
        metavar="NAME",
        help="a column with one model's predictions. Give this flag twice, once for each model",
    )
    add("--output-dir", required=True, metavar="DIR", help="a new folder for queue.csv, report.html, summary.json")
    add_reviewed_option(parser)
    add(
        "--trust-labels",
        action="store_true",
        help="assume that the labels are right, and name a winner without reviews",
    )
    add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Compare the two models, save the result and print its summary."""
    require_unused_folder(arguments.output_dir)
    from hf_lld.audit.comparison.api import run_comparison

    comparison = run_comparison(
        arguments.data,
        arguments.prediction_column,
        reading_options(arguments),
        reviewed=arguments.reviewed,
        trust_labels=arguments.trust_labels,
    )
    wait_for_all()
    if is_main_process():
        comparison.save(arguments.output_dir)
        print(comparison)
        if comparison.queue()["row"]:
            print(how_to_review(arguments.output_dir))
