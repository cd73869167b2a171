"""Find the labels that are probably wrong."""

import argparse
from pathlib import Path

from hf_lld.cli.options import DATA_HELP, add_audit_options, add_reading_options, reading_options
from hf_lld.distributed import is_main_process, wait_for_all
from hf_lld.storage import require_unused_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--output-dir", required=True, metavar="DIR", help="a new folder for issues.csv, summary.json and report.html"
    )
    add_audit_options(parser)
    add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    require_unused_folder(arguments.output_dir)
    from hf_lld.classification.file_rows import FileRows

    rows = FileRows.read(arguments.data, arguments.reviewed, **reading_options(arguments))
    audit = rows.audit(arguments.encoder)
    wait_for_all()
    if is_main_process():
        rows.save_audit(audit, arguments.output_dir)
        print(audit)
        print(f"See the suspect labels in {Path(arguments.output_dir) / 'report.html'}")
