"""Tell which of two models is the better, on test labels that may be wrong."""

import argparse
from dataclasses import asdict
from pathlib import Path

from hf_lld.cli.options import DATA_HELP, add_reading_options, add_reviewed_option, reading_options
from hf_lld.distributed import is_main_process, wait_for_all
from hf_lld.io.storage import require_unused_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help=DATA_HELP)
    add("--prediction-column", action="append", required=True, metavar="NAME", help="a model's answers; give two")
    add("--output-dir", required=True, metavar="DIR", help="a new folder for queue.csv, report.html, summary.json")
    add_reviewed_option(parser)
    add("--trust-labels", action="store_true", help="the labels are right: name a winner without reviews")
    add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    require_unused_folder(arguments.output_dir)
    from hf_lld.audit.comparison.api import compare_models

    reading = asdict(reading_options(arguments))
    comparison = compare_models(
        arguments.data,
        arguments.prediction_column,
        reviewed=arguments.reviewed,
        trust_labels=arguments.trust_labels,
        **reading,
    )
    wait_for_all()
    if is_main_process():
        comparison.save(arguments.output_dir)
        print(comparison)
        if comparison.queue()["row"]:
            print(
                f"Next: run `hf-lld review` with the same flags, or open {Path(arguments.output_dir) / 'report.html'}"
            )
