"""Parse the command line, run a command, and turn failures into one line."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from hf_lld.cli.failures import exit_status
from hf_lld.cli.parsing import Parser
from hf_lld.distributed import is_main_process, sharing_work
from hf_lld.import_hook import after_transformers
from hf_lld.version import __version__

COMMANDS = (
    "train",
    "predict",
    "audit",
    "clean",
    "insert",
    "misplaced",
    "make_questions",
    "train_insertion",
    "reproduce",
)


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="hf-lld",
        description="Train text classifiers on noisy labels, find the wrong ones, and insert sentences.",
    )
    parser.add_argument("--version", action="version", version=f"hf-lld {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"hf_lld.cli.{name}")
        command = commands.add_parser(name.replace("_", "-"), help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)

    def work() -> None:
        _show_only_our_notices()
        with sharing_work():
            arguments.run(arguments)

    return exit_status("hf-lld", work)


def _show_only_our_notices() -> None:
    # Set before the libraries are imported, and only where the user has not chosen.
    for library in ("TRANSFORMERS", "DATASETS", "HF_HUB"):
        os.environ.setdefault(f"{library}_VERBOSITY", "error")
    os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    after_transformers(_hide_short_progress_bars)
    logger = logging.getLogger("hf_lld")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO if is_main_process() else logging.ERROR)


def _hide_short_progress_bars() -> None:
    """Those for loading and saving weights are mostly over in an instant."""
    from transformers.utils.logging import set_tqdm_hook

    set_tqdm_hook(lambda bar, args, options: bar(*args, **{**options, "delay": 3, "leave": False}))
