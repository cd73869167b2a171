"""What the insertion commands share."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hf_lld.insertion.jobs.answering import Inserter


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose the model and the input's encoding."""
    parser.add_argument("--model", default="fast", help="fast (default), accurate, large, a folder or a Hub id")
    parser.add_argument("--encoding", metavar="NAME", help="such as cp1254 (default: found from the bytes)")


def load_inserter(arguments: argparse.Namespace, cache: bool = False) -> "Inserter":
    """Return the chosen model. This imports torch, which takes seconds, so check the input first."""
    from hf_lld.insertion.jobs.answering import Inserter

    return Inserter.load(arguments.model, cache=cache)
