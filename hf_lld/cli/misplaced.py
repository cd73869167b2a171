"""List the sentences of a document that would read better elsewhere."""

import argparse
import json

from hf_lld.cli.insertion_options import add_model_options, load_inserter
from hf_lld.distributed import is_main_process
from hf_lld.insertion.jobs.settings import TOP_MOVES
from hf_lld.io.storage import require_own_file, write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("document", metavar="FILE", help="plain text or Markdown, which is not changed")
    add(
        "--top",
        type=int,
        default=TOP_MOVES,
        metavar="N",
        help="list at most this many sentences (default: %(default)s)",
    )
    add("--output", metavar="FILE", help="also write them as JSON Lines")
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Print the suggested moves, and write them if `--output` asks for that."""
    from hf_lld.insertion.jobs.answers import format_moves
    from hf_lld.insertion.text.files import DocumentFile

    if arguments.output:
        require_own_file(arguments.output, [arguments.document])
    document = DocumentFile.read(arguments.document, arguments.encoding).document

    from hf_lld.insertion.jobs.misplaced import find_misplaced

    moves = find_misplaced(load_inserter(arguments), document, arguments.top)
    if is_main_process():
        print(format_moves(moves))
        if arguments.output:
            write_text(arguments.output, "".join(json.dumps(move, ensure_ascii=False) + "\n" for move in moves))
