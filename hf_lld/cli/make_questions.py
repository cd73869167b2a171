"""Make TOEFL-style insertion questions, with an answer key, from your own prose."""

import argparse

from hf_lld.cli.insertion_options import add_model_options, load_inserter
from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError
from hf_lld.insertion.jobs.settings import MIN_PROBABILITY
from hf_lld.io.storage import require_own_file
from hf_lld.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("document", metavar="FILE", help="plain text or Markdown")
    add("--output", required=True, metavar="FILE", help=".md for a worksheet, .txt for TOEFL text, .jsonl or a table")
    add("--max-questions", type=int, metavar="N", help="default: up to one from each paragraph")
    least = "keep a question if the model gives its answer this much (default: %(default)s)"
    add("--min-probability", type=float, default=MIN_PROBABILITY, metavar="P", help=least)
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Make the questions, and write them with their key."""
    from hf_lld.insertion.jobs.exams import make_questions, require_exam_format, write_exam
    from hf_lld.insertion.text.files import DocumentFile

    require_own_file(arguments.output, [arguments.document])
    require_exam_format(arguments.output)
    document = DocumentFile.read(arguments.document, arguments.encoding).document
    settings = (arguments.max_questions, arguments.min_probability, arguments.seed)
    questions = make_questions(load_inserter(arguments), document, *settings)
    if not questions:
        raise InputError("No question has one clear answer. Give more prose, or lower --min-probability.")
    if is_main_process():
        write_exam(arguments.output, questions)
        print(f"Wrote {counted(len(questions), 'question')} to {arguments.output}")
