"""Flags that several commands share."""

import argparse
from collections.abc import Sequence
from dataclasses import fields

from hf_lld.audit.options import AUTO, ERRORS, Expectations
from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError
from hf_lld.labels.options import ReadingOptions

DATA_HELP = "a CSV, TSV, JSON Lines, Parquet, xlsx or CoNLL file, a folder, or a Hub dataset id"


def add_reading_options(parser: argparse.ArgumentParser, with_labels: bool = True) -> None:
    add = parser.add_argument_group("reading the data").add_argument
    found = "a name or a dotted path (default: found by name or content)"
    add("--text-column", action="append", metavar="NAME", help=f"{found}. Repeat it for pairs, or a title and a body")
    if with_labels:
        add("--label-column", action="append", metavar="NAME", help=f"{found}. Repeat it for tags or annotators")
        who = "who gave each answer; a text's rows are matched by --id-column, or by their text"
        add("--annotator-column", action="append", metavar="NAME", help=who)
        add("--label-separator", metavar="TEXT", help="what stands between a row's tags, as # does in good#spicy")
        add("--id-column", metavar="NAME", help="reviews follow it when rows are sorted, added or deleted")
        add(
            "--classes", nargs="+", metavar="NAME", help="the allowed classes; answers like **good** are mapped to them"
        )
        add("--minus-one-is-label", action=argparse.BooleanOptionalAction, help="whether -1 is a class or no label")
    add("--encoding", metavar="NAME", help="such as cp1254 (default: found from the bytes)")


def reading_options(arguments: argparse.Namespace) -> ReadingOptions:
    names = [field.name for field in fields(ReadingOptions)]
    return ReadingOptions(**{name: getattr(arguments, name) for name in names if name in arguments})


def expectations(arguments: argparse.Namespace) -> Expectations:
    return Expectations(
        arguments.errors, arguments.class_shares and ",".join(arguments.class_shares), arguments.instructions
    )


def add_encoder_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoder",
        type=lambda name: None if name.lower() == "none" else name,
        default=AUTO,
        metavar="MODEL",
        help="the audit's sentence encoder, or 'none' to judge by words alone (default: auto, by the texts' language)",
    )
    parser.add_argument("--instructions", metavar="TEXT", help="the labelling task in your words, or a file with it")


def add_audit_options(parser: argparse.ArgumentParser) -> None:
    add_encoder_options(parser)
    parser.add_argument(
        "--errors",
        choices=ERRORS,
        default=ERRORS[0],
        help="a pattern of errors is corrected once confirmed (any, the default), unchecked (guess), or never (random)",
    )
    parser.add_argument(
        "--class-shares",
        nargs="+",
        metavar="SHARE",
        help="the classes' true shares, if you know them: as in spam=0.1 ham=0.9, or equal",
    )
    parser.add_argument(
        "--second-opinion",
        metavar="COLUMN",
        help="a model's, rule's or person's answers, weighed as a fallible witness",
    )
    add_reviewed_option(parser)


def announce_audit(arguments: argparse.Namespace) -> None:
    """A sign of life, before the slow imports."""
    if is_main_process():
        print(f"Auditing {arguments.data} ...", flush=True)


def add_reviewed_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reviewed",
        action="append",
        metavar="FILE",
        help="checked labels: an export of report.html, or queue.csv filled in. Repeat it to add files up",
    )


def add_push_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--push-to-hub", metavar="REPO_ID", help="upload the model when done")
    parser.add_argument(
        "--private", action=argparse.BooleanOptionalAction, help="who sees a new repository (default: private)"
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
