"""Flags that several commands share."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from hf_lld.audit.options import AUTO, ERRORS, Expectations
from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError
from hf_lld.labels.options import ReadingOptions

DATA_HELP = "a CSV, TSV, JSON Lines, Parquet, xlsx or CoNLL file, a folder, or a Hub dataset id"


def add_reading_options(parser: argparse.ArgumentParser, with_labels: bool = True) -> None:
    """Add the flags that say how to read the data. Those about labels are left out unless `with_labels`."""
    add = parser.add_argument_group("reading the data").add_argument
    found = "(default: found by its name or content)"
    add(
        "--text-column",
        action="append",
        metavar="NAME",
        help=f"the column of texts, as a name or a dotted path {found}. Repeat it for pairs, or for a title and a body",
    )
    if with_labels:
        add(
            "--label-column",
            action="append",
            metavar="NAME",
            help=f"the column of labels, as a name or a dotted path {found}. Repeat it if each tag or annotator has a "
            "column",
        )
        add(
            "--annotator-column",
            action="append",
            metavar="NAME",
            help="the column that says who gave each label. The rows of one text are matched by --id-column, or else "
            "by the text",
        )
        add(
            "--label-separator",
            metavar="TEXT",
            help="the characters that separate a row's tags, such as # in good#spicy",
        )
        add(
            "--id-column",
            metavar="NAME",
            help="a column of unique ids, by which reviews find their rows after rows are sorted, added or deleted",
        )
        add(
            "--classes",
            nargs="+",
            metavar="NAME",
            help="the allowed classes. A label such as **Good** is read as good, and any other counts as missing",
        )
        add(
            "--minus-one-is-label",
            action=argparse.BooleanOptionalAction,
            help="whether the label -1 is a class, or marks a row that has no label",
        )
    add("--encoding", metavar="NAME", help="the file's text encoding, such as cp1254 (default: detected)")


def reading_options(arguments: argparse.Namespace) -> ReadingOptions:
    """Gather the flags for reading, of those that the command has."""
    names = [field.name for field in fields(ReadingOptions)]
    return ReadingOptions(**{name: getattr(arguments, name) for name in names if name in arguments})


def expectations(arguments: argparse.Namespace) -> Expectations:
    """Gather the flags in which the user says what they know of the errors and of the task."""
    return Expectations(
        arguments.errors, arguments.class_shares and ",".join(arguments.class_shares), arguments.instructions
    )


def add_encoder_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose the sentence encoder and describe the task."""
    parser.add_argument(
        "--encoder",
        type=lambda name: None if name.lower() == "none" else name,
        default=AUTO,
        metavar="MODEL",
        help="the audit's sentence encoder, or 'none' to judge by words alone (default: auto, which chooses by the "
        "texts' language)",
    )
    parser.add_argument(
        "--instructions", metavar="TEXT", help="a description of the labelling task, or a file that holds one"
    )


def add_audit_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags of every command that audits labels."""
    add_encoder_options(parser)
    parser.add_argument(
        "--errors",
        choices=ERRORS,
        default=ERRORS[0],
        help="when to correct errors that follow a pattern: 'any' (the default) waits until the pattern is "
        "confirmed, 'guess' corrects it unchecked, and 'random' corrects only random errors",
    )
    parser.add_argument(
        "--class-shares",
        nargs="+",
        metavar="SHARE",
        help="the classes' true shares, if you know them, such as spam=0.1 ham=0.9, or 'equal'",
    )
    parser.add_argument(
        "--second-opinion",
        metavar="COLUMN",
        help="a column with a second label for each row, from a model, a rule or a person. It may be wrong too",
    )
    add_reviewed_option(parser)


def announce_audit(arguments: argparse.Namespace) -> None:
    """Show that the command has started, before the slow imports."""
    if is_main_process():
        print(f"Auditing {arguments.data} ...", flush=True)


def how_to_review(output_dir: str) -> str:
    """Word the next step after a command that saved a queue. A live review cannot share that command's folder."""
    page = Path(output_dir) / "report.html"
    return f"Next: open {page}, or run `hf-lld review` with the same flags and a new --output-dir."


def add_reviewed_option(parser: argparse.ArgumentParser) -> None:
    """Add the flag that names files of reviewed labels."""
    parser.add_argument(
        "--reviewed",
        action="append",
        metavar="FILE",
        help="a file of reviewed labels: reviewed.csv from hf-lld review, an export from report.html, or a filled-in "
        "queue.csv. Repeat it for several files",
    )


def add_test_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that name a test set to audit beside the data."""
    parser.add_argument(
        "--test",
        metavar="FILE",
        help="a test set to audit too. Its rows that copy training rows are listed, and its labels are ranked by doubt",
    )
    parser.add_argument(
        "--test-split", metavar="NAME", help="the test set's split, in --test or else in DATA (default: test)"
    )


def add_push_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that upload a trained model to the Hub."""
    parser.add_argument(
        "--push-to-hub", metavar="REPO_ID", help="upload the trained model to this repository on the Hub"
    )
    parser.add_argument(
        "--private",
        action=argparse.BooleanOptionalAction,
        help="whether a new repository is private (default: private)",
    )


def check_push(arguments: argparse.Namespace, reveals: str = "") -> None:
    """Before training, refuse a push that would fail, and say who will see the model.

    `reveals` is a sentence on what the model gives away of the user's data.
    """
    from hf_lld.io import hub

    if arguments.push_to_hub:
        hub.announce_push(arguments.push_to_hub, arguments.private is not False, reveals)
    elif arguments.private is not None:
        raise InputError("--private and --no-private do nothing without --push-to-hub. Name the repository.")


def push(arguments: argparse.Namespace, leave_out: Sequence[str] = ()) -> None:
    """Upload the output folder, if that was asked for."""
    from hf_lld.io import hub

    if arguments.push_to_hub:
        private = arguments.private is not False
        address = hub.push_folder(arguments.output_dir, arguments.push_to_hub, private=private, leave_out=leave_out)
        print(f"Pushed to {address}")
