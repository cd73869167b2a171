"""Review the labels in a browser, on a page that saves each decision and learns from it."""

import argparse
from pathlib import Path

from hf_lld.cli import options
from hf_lld.errors import InputError

# The flags that only an audit takes, by the name of their value.
_AUDIT_FLAGS = {
    "test": "--test",
    "test_split": "--test-split",
    "fail_above": "--fail-above",
    "encoder": "--encoder",
    "instructions": "--instructions",
    "errors": "--errors",
    "class_shares": "--class-shares",
    "second_opinion": "--second-opinion",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("data", metavar="DATA", help=options.DATA_HELP)
    add(
        "--output-dir",
        required=True,
        metavar="DIR",
        help="a new folder for reviewed.csv, or the folder of a review to resume",
    )
    add(
        "--port",
        type=int,
        default=0,
        metavar="N",
        help="the page's port, which only this computer can reach (default: any free port)",
    )
    add("--no-browser", action="store_true", help="print the page's address without opening a browser")
    options.add_test_options(parser)
    add(
        "--fail-above",
        type=float,
        metavar="SHARE",
        help="a limit on the share of wrong labels. The queue then only measures that share, and the exit status is "
        "that of hf-lld audit --fail-above",
    )
    options.add_audit_options(parser)

    add = parser.add_argument_group("comparing two models, in place of an audit").add_argument
    add(
        "--prediction-column",
        action="append",
        metavar="NAME",
        help="a column with one model's predictions. Give this flag twice, once for each model",
    )
    add(
        "--trust-labels",
        action="store_true",
        help="assume that the labels are right, and name a winner without reviews",
    )
    options.add_reading_options(parser)
    parser.set_defaults(default_of=parser.get_default)


def run(arguments: argparse.Namespace) -> int:
    """Serve the review page until the user stops it, and return the exit status."""
    _require_fitting_flags(arguments)
    from hf_lld.cli.main import show_only_our_notices
    from hf_lld.server.messages import Settings
    from hf_lld.server.serving import review

    settings = Settings(
        source=arguments.data,
        folder=Path(arguments.output_dir),
        reading=options.reading_options(arguments),
        reviewed=arguments.reviewed or (),
        expectations=options.expectations(arguments),
        encoder=arguments.encoder,
        test=arguments.test,
        test_split=arguments.test_split,
        fail_above=arguments.fail_above,
        prediction_column=arguments.prediction_column or (),
        trust_labels=arguments.trust_labels,
    )
    if not settings.prediction_column:
        options.announce_audit(arguments)
    return review(settings, arguments.port, not arguments.no_browser, show_only_our_notices)


def _require_fitting_flags(arguments: argparse.Namespace) -> None:
    limit = arguments.fail_above
    if limit is not None and not 0 <= limit < 1:
        raise InputError(f"--fail-above must be a share from 0 to under 1, such as 0.3 for 30%; got {limit:g}.")
    if arguments.trust_labels and not arguments.prediction_column:
        raise InputError("--trust-labels is for comparing two models. Name them with --prediction-column.")
    if not arguments.prediction_column:
        return
    for name, flag in _AUDIT_FLAGS.items():
        # A comparison uses no encoder, so `--encoder none` is true of it.
        if getattr(arguments, name) not in (None, arguments.default_of(name)):
            raise InputError(f"{flag} is for an audit, and --prediction-column compares two models. Leave one out.")
