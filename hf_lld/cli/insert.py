"""Find where sentences belong in a passage or a document."""

import argparse
import json
import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from hf_lld.cli.insertion_options import add_model_options, load_inserter
from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError
from hf_lld.io.storage import require_own_file, write_text
from hf_lld.wording import counted

if TYPE_CHECKING:
    from hf_lld.insertion.jobs.answers import Answer, GappedAnswer
    from hf_lld.insertion.text.files import Entry
    from hf_lld.insertion.text.questions import GappedText, Question

    # An item of the input with its answer, which a broken question lacks.
    Outcome = tuple[Entry, Answer | GappedAnswer | None]

logger = logging.getLogger(__name__)

TEXT_SUFFIXES = (".txt", ".md", ".markdown")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to its parser."""
    add = parser.add_argument
    add("questions", nargs="?", metavar="QUESTIONS", help="JSON Lines, a table or TOEFL text of questions")
    add("--passage", metavar="TEXT", help="mark slots with [A], [B]... or leave it to try every sentence boundary")
    add("--document", metavar="FILE", help="plain text or Markdown, which is changed by the sentences alone")
    add("--sentence", nargs="+", metavar="TEXT", help="what to insert; one or several, each quoted")
    add("--section", metavar="HEADING", help="search only under this heading of the document")
    add("--force", action="store_true", help="place a sentence even if it does not seem to belong")
    add("--output", metavar="FILE", help="write the finished document, or for questions their answers as JSON Lines")
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Place the sentences, print where they went, and write the document or the answers."""
    texts = [text for text in (arguments.questions, arguments.passage, arguments.document) if text is not None]
    if len(texts) != 1 or (arguments.questions is None) == (arguments.sentence is None):
        raise InputError("Give a file of questions, both --passage and --sentence, or both --document and --sentence.")
    if arguments.questions is not None and arguments.section is not None:
        raise InputError('--section is for one text. In a file of questions, give each document a "section" field.')
    if arguments.output:
        require_own_file(arguments.output, filter(None, [arguments.questions, arguments.document]))
    if arguments.document is not None:
        _insert_in_document(arguments)
    else:
        _answer_questions(_entries(arguments), arguments)


def _insert_in_document(arguments: argparse.Namespace) -> None:
    from hf_lld.insertion.jobs.answers import GappedAnswer, format_placings, slots_of
    from hf_lld.insertion.text.files import DocumentFile
    from hf_lld.insertion.text.questions import GappedText, checked_sentence

    file = DocumentFile.read(arguments.document, arguments.encoding, arguments.section)
    text = GappedText(file.document, tuple(map(checked_sentence, arguments.sentence)))
    file.encode("".join(text.sentences))
    (answer,) = load_inserter(arguments).answer([text], arguments.force)
    if not is_main_process():
        return
    print(format_placings(text, cast(GappedAnswer, answer)))
    _offer_force([text], [answer], arguments)
    is_changed = any(slots_of(answer))
    if arguments.output:
        file.write(arguments.output, answer["passage"])
        print(f"Wrote {arguments.output}" if is_changed else f"Wrote {arguments.output}, an unchanged copy.")
    elif is_changed:
        print("Add --output FILE to write the document.")


def _offer_force(
    items: Sequence["Question | GappedText"], answers: Sequence["Answer | GappedAnswer"], arguments: argparse.Namespace
) -> None:
    """Say how many more sentences --force would place. It has no room for the spare ones of a gapped text."""
    from hf_lld.insertion.jobs.answers import slots_of

    unplaced = 0
    for item, answer in zip(items, answers, strict=True):
        slots = slots_of(answer)
        spare = max(len(slots) - item.questions[0].slot_count, 0)
        unplaced += slots.count(None) - spare
    if unplaced and not arguments.force:
        print(f"Left out {counted(unplaced, 'sentence')}. Add --force to insert every sentence anyway.")


def _entries(arguments: argparse.Namespace) -> list["Entry"]:
    from hf_lld.insertion.text.files import Entry, read_questions
    from hf_lld.insertion.text.questions import read_record

    if arguments.questions is not None:
        return read_questions(arguments.questions, encoding=arguments.encoding)
    passage, sentences = arguments.passage, arguments.sentence
    if os.path.isfile(passage) or (len(passage.split()) == 1 and passage.lower().endswith(TEXT_SUFFIXES)):
        raise InputError(f"--passage takes the text itself, and {passage} is a file's name. Use --document {passage}.")
    asked = {"sentence": sentences[0]} if len(sentences) == 1 else {"sentences": sentences}
    return [Entry(read_record({"context": passage, **asked}, section=arguments.section))]


def _answer_questions(entries: list["Entry"], arguments: argparse.Namespace) -> None:
    from hf_lld.insertion.jobs.answers import format_accuracy

    errors = [entry.error for entry in entries if entry.error]
    if len(errors) == len(entries):
        raise InputError(errors[0])
    for error in errors:
        logger.warning(f"Skipping: {error}")
    questions = [entry.question for entry in entries if entry.question is not None]
    inserter = load_inserter(arguments, cache=arguments.questions is not None)
    answers = inserter.answer(questions, arguments.force)
    if not is_main_process():
        return

    remaining = iter(answers)
    outcomes = [(entry, None if entry.question is None else next(remaining)) for entry in entries]
    _print_answers(outcomes, arguments)
    if arguments.output:
        _write_answers(outcomes, arguments)
    _offer_force(questions, answers, arguments)
    marks = [mark for entry, answer in outcomes if answer is not None for mark in entry.marks(answer)]
    if marks:
        print(format_accuracy(marks))
    if errors:
        raise InputError(f"{len(errors)} of {len(entries)} questions went unanswered; the rest are done. {errors[0]}")


def _print_answers(outcomes: Sequence["Outcome"], arguments: argparse.Namespace) -> None:
    """Print each answer, unless a file of questions is being answered into another file."""
    from hf_lld.insertion.jobs.answers import format_either

    is_from_file = arguments.questions is not None
    if is_from_file and arguments.output:
        return
    for number, (entry, answer) in enumerate(outcomes, start=1):
        if entry.question is not None and answer is not None:
            shown = format_either(entry.question, answer)
            print(f"Question {number}\n{shown}\n" if is_from_file else shown)


def _write_answers(outcomes: Sequence["Outcome"], arguments: argparse.Namespace) -> None:
    records = [entry.record(answer or {"error": entry.error}) for entry, answer in outcomes]
    write_text(arguments.output, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))
    if arguments.questions is not None:
        noticed = sum(bool(record.get("notices")) for record in records)
        advice = f'. See the "notices" of {noticed} of its answers.' if noticed else ""
        print(f"Wrote {arguments.output}{advice}")
