"""Write the same table with its labels corrected, or its flagged rows dropped."""

import argparse

from hf_lld.cli.options import (
    DATA_HELP,
    add_audit_options,
    add_reading_options,
    announce_audit,
    expectations,
    reading_options,
)
from hf_lld.distributed import is_main_process, wait_for_all
from hf_lld.io.storage import require_own_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument(
        "--output",
        required=True,
        metavar="FILE",
        help="where to write the cleaned table, which gains the columns original_label, score and label_source. The "
        "extension sets the format",
    )
    parser.add_argument(
        "--drop",
        action="store_true",
        help="leave out the flagged rows instead of correcting them, unless they were reviewed",
    )
    parser.add_argument(
        "--fill",
        action="store_true",
        help="give each unlabelled row its predicted label, if there is enough evidence for one",
    )
    add_audit_options(parser)
    add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Audit the data, write the cleaned table, and print what changed."""
    require_own_file(arguments.output, inputs=[arguments.data, *(arguments.reviewed or [])])
    announce_audit(arguments)
    from hf_lld.audit.api import run_audit
    from hf_lld.classification.cleaning import require_fitting_output, write_cleaned
    from hf_lld.io.table_writing import require_table_format
    from hf_lld.labels.reading.tables import read_labelled

    require_table_format(arguments.output)
    data = read_labelled(arguments.data, reading_options(arguments), arguments.reviewed)
    require_fitting_output(data, arguments.output)
    audit = run_audit(data, expectations(arguments), encoder=arguments.encoder)
    wait_for_all()
    if is_main_process():
        outcome = write_cleaned(audit, arguments.output, arguments.drop, arguments.fill)
        again = " with the same --reviewed" if arguments.reviewed else ""
        print(audit, outcome, f"Next: to check labels in a browser, run `hf-lld review`{again}.", sep="\n")
