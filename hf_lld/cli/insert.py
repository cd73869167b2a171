"""Find where a sentence belongs in a passage."""

import argparse
import json
import logging
import os

from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError
from hf_lld.io.storage import require_writable, write_text

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "questions",
        nargs="?",
        metavar="QUESTIONS",
        help="JSON Lines or a table with context and sentence, or TOEFL text",
    )
    add("--passage", metavar="TEXT", help="mark slots with [A], [B]... or leave it to try every sentence boundary")
    add("--sentence", metavar="TEXT", help="what to insert in --passage")
    add("--output", metavar="FILE", help="write JSON Lines: slot, probabilities and the finished passage")
    add("--model", default="fast", help="fast (default), accurate, a folder or a Hub id")
    add("--encoding", metavar="NAME", help="needed unless it is UTF-8, UTF-16 or Windows-1252")


def run(arguments: argparse.Namespace) -> None:
    from hf_lld.insertion.display import format_accuracy, format_answer
    from hf_lld.insertion.question_files import Entry, read_questions
    from hf_lld.insertion.questions import parse_question

    _check_arguments(arguments)
    from_file = arguments.questions is not None
    if from_file:
        entries = read_questions(arguments.questions, encoding=arguments.encoding)
    else:
        entries = [Entry(parse_question(arguments.passage, arguments.sentence))]
    errors = [entry.error for entry in entries if entry.error]
    if len(errors) == len(entries):
        raise InputError(errors[0])
    for error in errors:
        logger.warning(f"Skipping: {error}")

    from hf_lld.insertion.answering import answer_entries

    records = answer_entries(entries, arguments.model, cache=from_file)
    if not is_main_process():
        return
    if arguments.output:
        write_text(arguments.output, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    if from_file and arguments.output:
        print(f"Wrote {arguments.output}")
    else:
        for number, (entry, record) in enumerate(zip(entries, records, strict=True), start=1):
            if entry.question is not None:
                answer = format_answer(entry.question, record)
                print(f"Question {number}\n{answer}\n" if from_file else answer)
    if accuracy := format_accuracy(records):
        print(accuracy)
    if errors:
        raise InputError(f"{len(errors)} of {len(entries)} questions went unanswered; the rest are done. {errors[0]}")


def _check_arguments(arguments: argparse.Namespace) -> None:
    given = [value is not None for value in (arguments.questions, arguments.passage, arguments.sentence)]
    if given not in ([True, False, False], [False, True, True]):
        raise InputError("Give either a file of questions, or both --passage and --sentence.")
    if output := arguments.output:
        require_writable(output)
        if os.path.isdir(output):
            raise InputError(f"--output {output} is a folder. Name a file.")
        if arguments.questions and os.path.realpath(output) == os.path.realpath(arguments.questions):
            raise InputError("--output would overwrite the questions. Name another file.")
