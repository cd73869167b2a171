"""Read lists that hold a vote from each of several rules, as Snorkel's label matrix does."""

import logging
from collections.abc import Sequence

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.labels.answers import Answer, Answers
from hf_lld.labels.cells import is_filled, items_of, sample_of
from hf_lld.labels.options import ReadingOptions
from hf_lld.wording import listed

logger = logging.getLogger(__name__)

_ABSTENTIONS = ("", "-1")


def listed_votes(cells: Sequence[object], column: str, options: ReadingOptions, source: str) -> Answers | None:
    """Return the votes as answers if each cell lists one from every rule, and else `None`.

    A rule is named by the `column` and its position in the lists, as in `votes.0`.
    """
    voters = _count_voters(cells)
    if not voters or options.label_separator:
        return None
    minus_one_is_class = options.minus_one_is_label or "-1" in options.classes
    gaps = "null" if minus_one_is_class else "-1 or null"
    logger.warning(
        f"Reading the lists in {column!r} as the votes of {voters} rules or annotators, where {gaps} means no vote. "
        "If they are tags, write only those that apply."
    )
    answers = []
    for row, cell in enumerate(cells):
        votes = items_of(cell) or []
        if len(votes) != voters and is_filled(cell):
            raise InputError(
                f"Row {row} of {source} has {listed([cell_text(cell)])}. Give it a list of {voters} votes."
            )
        for position, vote in enumerate(votes):
            is_cast = is_filled(vote) if minus_one_is_class else not _abstains(vote)
            if is_cast:
                answers.append(Answer(row, f"{column}.{position}", vote))
    return Answers.of(answers)


def _abstains(vote: object) -> bool:
    """Return whether a vote is blank or -1."""
    return cell_text(vote).strip() in _ABSTENTIONS


def _count_voters(cells: Sequence[object]) -> int:
    """Return the length of the cells' lists if they are flat, equally long and look like votes, and else 0."""
    lists = [items_of(cell) or [] for cell in sample_of(cells) if is_filled(cell)]
    if len(set(map(len, lists))) != 1:
        return 0
    if any(isinstance(vote, list | tuple | dict) for votes in lists for vote in votes):
        return 0
    return len(lists[0]) if any(map(_shows_votes, lists)) else 0


def _shows_votes(entries: Sequence[object]) -> bool:
    """Return whether a list has an abstention, and cannot be tags that are padded with -1.

    Such padding comes only at the end, and no tag repeats.
    """
    votes = [cell_text(entry) for entry in entries if not _abstains(entry)]
    if len(votes) == len(entries):
        return False
    has_repeats = len(set(votes)) < len(votes)
    abstains_before_a_vote = any(map(_abstains, entries[: len(votes)]))
    return has_repeats or abstains_before_a_vote
