"""`--push-to-hub` and `--private`, for the commands that train a model."""

import argparse
from collections.abc import Sequence

from hf_lld.errors import InputError


def add_push_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--push-to-hub", metavar="REPO_ID", help="upload the model when done; public unless --private")
    parser.add_argument("--private", action="store_true", help="make the new repository private")


def check_push(arguments: argparse.Namespace, reveals: str = "") -> None:
    """Before training, refuse a push that would fail, and say who will see the model.

    `reveals` is a sentence on what the model gives away of the user's data.
    """
    from hf_lld.io import hub

    if arguments.push_to_hub:
        hub.announce_push(arguments.push_to_hub, arguments.private, reveals)
    elif arguments.private:
        raise InputError("--private would do nothing without --push-to-hub. Name the repository.")


def push(arguments: argparse.Namespace, leave_out: Sequence[str] = ()) -> None:
    """Upload the output folder, if that was asked for."""
    from hf_lld.io import hub

    if arguments.push_to_hub:
        private = arguments.private or None
        address = hub.push_folder(arguments.output_dir, arguments.push_to_hub, private=private, leave_out=leave_out)
        print(f"Pushed to {address}")
