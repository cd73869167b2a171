"""Parse the command line, run a command, and turn failures into one line."""

import argparse
import importlib
import io
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

from hf_lld.distributed import is_main_process, sharing_work
from hf_lld.errors import InputError, is_out_of_disk, is_out_of_memory
from hf_lld.import_hook import after_transformers
from hf_lld.version import __version__

COMMANDS = (
    "train",
    "predict",
    "review",
    "audit",
    "clean",
    "label",
    "compare",
    "insert",
    "misplaced",
    "make_questions",
    "train_insertion",
    "reproduce",
)
_DATA = ("FILE", "TEXT", "REPO_ID")
INTERRUPTED = 130
# This is enough for the few kernels that the layers of one pass share.
CACHED_KERNELS = 64


def build_parser() -> argparse.ArgumentParser:
    """Build the parser of `hf-lld`, with a subcommand for each of the `COMMANDS`."""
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
    """Run the command that the arguments name, and return its exit status."""
    arguments = build_parser().parse_args(argv)

    def work() -> int | None:
        show_only_our_notices()
        limit_kernel_caches()
        with sharing_work():
            return arguments.run(arguments)

    return exit_status("hf-lld", work)


def show_only_our_notices() -> None:
    """Print our notices on standard error, and quieten those of the libraries."""
    # Set before the libraries are imported, and only where the user has not chosen.
    for library in ("TRANSFORMERS", "DATASETS", "HF_HUB"):
        os.environ.setdefault(f"{library}_VERBOSITY", "error")
    os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    after_transformers(_hide_short_progress_bars)
    logger = logging.getLogger("hf_lld")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO if is_main_process() else logging.ERROR)


def limit_kernel_caches() -> None:
    """Keep few of oneDNN's compiled kernels, unless the user chose a number. Call it before any model has run.

    Each new shape of a batch gets kernels of its own. By default, oneDNN and torch keep 1,024 each, so a long run
    would slowly take some hundreds of megabytes more. The limit holds for the whole process, so only commands set it.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(CACHED_KERNELS))


def _hide_short_progress_bars() -> None:
    """Those for loading and saving weights are mostly over in an instant."""
    from transformers.utils.logging import set_tqdm_hook

    set_tqdm_hook(lambda bar, args, options: bar(*args, **{**options, "delay": 3, "leave": False}))


class Parser(argparse.ArgumentParser):
    """A repeated list adds up. A second file is refused; a second setting wins, with a notice."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _StoreOnce)


class _StoreOnce(argparse.Action):
    _stored_in: argparse.Namespace | None = None

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: str | Sequence[object] | None,
        option_string: str | None = None,
    ) -> None:
        # The namespace alone cannot tell a value that was given from the default.
        if self._stored_in is namespace:
            earlier = getattr(namespace, self.dest)
            if self.nargs in ("+", "*") and isinstance(values, list):
                values = [*earlier, *values]
            elif values != earlier:
                problem = f"takes one value, and was given {earlier!r} and {values!r}"
                if self.metavar in _DATA:
                    raise argparse.ArgumentError(self, problem)
                # Scripts override a setting by repeating it.
                print(f"{option_string} {problem}. Using the last.", file=sys.stderr)
        self._stored_in = namespace
        setattr(namespace, self.dest, values)


def exit_status(program: str, work: Callable[[], int | None]) -> int:
    """Do the work, which may return a status. Any other failure is a fault of ours, and keeps its traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in ("strict", "surrogateescape"):
        # A console or pipe that is not UTF-8 cannot take every text, label or path.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return work() or 0
    except KeyboardInterrupt:
        print(f"{program}: interrupted.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if is_out_of_disk(error):
            message = (
                f"The disk is full. It may be the one that holds the output, the cache or {tempfile.gettempdir()}. "
                "Make room and repeat the command. For train, add --resume."
            )
        elif is_out_of_memory(error):
            message = "Out of memory. Use a smaller model, batch size or text length."
        elif isinstance(error, InputError | OSError):
            message = " ".join(str(error).split())
        else:
            raise
        print(f"{program}: error: {message}", file=sys.stderr)
        return 1
