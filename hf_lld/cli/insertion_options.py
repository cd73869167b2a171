"""What the insertion commands share."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hf_lld.insertion.jobs.answering import Inserter


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="fast", help="fast (default), accurate, large, a folder or a Hub id")
    parser.add_argument("--encoding", metavar="NAME", help="such as cp1254 (default: found from the bytes)")


def load_inserter(arguments: argparse.Namespace, cache: bool = False) -> "Inserter":
    """Imports torch, which takes seconds, so call it once the input has been checked."""
    from hf_lld.insertion.jobs.answering import Inserter

    return Inserter.load(arguments.model, cache=cache)
