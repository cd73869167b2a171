"""Lists that hold a vote from each of several rules, as Snorkel's label matrix does."""

from collections.abc import Sequence

from hf_lld.io.cells import cell_text
from hf_lld.labels.fields import spread
from hf_lld.labels.kinds.lists import items_of

_ABSTENTIONS = ("", "-1")


def abstains(vote: object) -> bool:
    return cell_text(vote).strip() in _ABSTENTIONS


def voters_in(cells: Sequence[object]) -> int:
    """The length of the lists, if each has a place for every voter, of whom some abstain. Otherwise 0."""
    lists = [items_of(cell) for cell in spread(cells) if cell_text(cell).strip()]
    widths = {len(own or ()) for own in lists}
    if len(widths) != 1:
        return 0
    if any(isinstance(vote, list | tuple | dict) for own in lists for vote in own or ()):
        return 0
    return widths.pop() if any(_shows_votes(own or []) for own in lists) else 0


def _shows_votes(entries: Sequence[object]) -> bool:
    """Tags may be padded with -1 too, but only at the end of a list in which none repeats."""
    votes = [cell_text(entry) for entry in entries if not abstains(entry)]
    if len(votes) == len(entries):
        return False
    return len(set(votes)) < len(votes) or any(map(abstains, entries[: len(votes)]))
