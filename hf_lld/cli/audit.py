"""Find the labels that are probably wrong."""

import argparse
from dataclasses import replace

from hf_lld.audit.options import AUDIT_FILES
from hf_lld.cli.options import (
    DATA_HELP,
    add_audit_options,
    add_reading_options,
    add_test_options,
    announce_audit,
    expectations,
    how_to_review,
    reading_options,
)
from hf_lld.distributed import is_main_process, wait_for_all
from hf_lld.errors import InputError
from hf_lld.io.storage import require_unused_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    parser.add_argument("--output-dir", required=True, metavar="DIR", help=f"a new folder for {', '.join(AUDIT_FILES)}")
    add_test_options(parser)
    parser.add_argument(
        "--fail-above",
        type=float,
        metavar="SHARE",
        help="a limit on the share of wrong labels, such as 0.1. The exit status is 0 if reviews show that the share "
        "is within it, 3 if the share is above it, and 4 if that is not yet known",
    )
    add_audit_options(parser)
    add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Audit the data, save the result and print its summary. Return the exit status that `--fail-above` asks for."""
    require_unused_folder(arguments.output_dir)
    limit = arguments.fail_above
    if limit is not None and not 0 <= limit < 1:
        raise InputError(f"--fail-above must be a share from 0 to under 1, such as 0.3 for 30%; got {limit:g}.")
    announce_audit(arguments)
    from hf_lld.audit.api import run_audit, with_test
    from hf_lld.audit.output.terminal import example_lines
    from hf_lld.audit.review.gate import check_limit
    from hf_lld.labels.reading.held_out import read_test_set
    from hf_lld.labels.reading.tables import read_labelled

    options = reading_options(arguments)
    data = read_labelled(arguments.data, options, arguments.reviewed)
    if limit is not None and not data.is_labelled.any():
        raise InputError(f"--fail-above checks labels, and {arguments.data} has none yet. Leave it out.")
    test = None
    if arguments.test or arguments.test_split:
        test = read_test_set(arguments.test or arguments.data, data, options, arguments.test_split)
    audit = run_audit(data, expectations(arguments), encoder=arguments.encoder)
    if test is not None:
        audit = with_test(audit, test)
    gate = None if limit is None else check_limit(audit, limit)
    if gate is not None:
        # The rows that are likeliest to be wrong would not narrow the interval.
        audit = replace(audit, review_queue=audit.measuring_queue)
    wait_for_all()
    if is_main_process():
        audit.save(arguments.output_dir)
        print(audit)
        for line in example_lines(audit.summary):
            print(line)
        if gate is not None:
            print(gate.message)
        print(how_to_review(arguments.output_dir))
    # A launcher ends every process once one has failed.
    wait_for_all()
    return 0 if gate is None else int(gate.outcome)
