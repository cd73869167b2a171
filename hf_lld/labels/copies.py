"""Find the rows that are copies of each other."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

# A number is rare if at most this many distinct texts have it.
RARE_NUMBER_TEXTS = 3
# Near-copies are joined if that leaves this many texts, or at least half of them.
ENOUGH_TEXTS = 200
# A number runs from its first digit to the end of the word.
_NUMBER = re.compile(r"\d\w*", re.ASCII)


class Copies(NamedTuple):
    """The rows in groups, each of which holds the copies and near-copies of one text.

    Attributes:
        first_rows: One row of each group.
        groups: Each row's group.
        exact: Each row's group if texts that differ in a number are kept apart.
    """

    first_rows: np.ndarray
    groups: np.ndarray
    exact: np.ndarray


def find_copies(rows: Sequence[str] | np.ndarray) -> Copies:
    """Group the copies among some texts, or among the vectors that stand for them."""
    if isinstance(rows, np.ndarray):
        first_rows, groups = group_copies(row.tobytes() for row in rows)
        return Copies(first_rows, groups, groups)
    exact_first_rows, exact_groups = group_texts(rows)
    first_rows, groups = _join_near_copies(rows, exact_first_rows, exact_groups)
    return Copies(first_rows, groups, exact_groups)


def normalise(text: str) -> str:
    """Return the form in which two texts that differ only in case, spacing or Unicode spelling are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def group_copies(contents: Iterable[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each group of equal contents, and each row's group.

    Groups are numbered by a hash of their content: an order that is as good as random, and that does not depend on
    the order of the rows.
    """
    digests = b"".join(hashlib.blake2b(content, digest_size=8).digest() for content in contents)
    _, first_rows, groups = np.unique(np.frombuffer(digests, dtype="<u8"), return_index=True, return_inverse=True)
    return first_rows, groups


def group_texts(texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Group equal texts, whatever their case and spacing. Return each group's first row, and each row's group."""
    return group_copies(normalise(text).encode("utf-8", "surrogatepass") for text in texts)


def _join_near_copies(
    texts: Sequence[str], first_rows: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Join the groups of equal texts that differ only in a rare number, such as a ticket's or an order's.

    It takes and returns one row of each group, and each row's group.
    """
    texts_with_number = Counter(number for row in first_rows for number in set(_NUMBER.findall(texts[row])))
    if not texts_with_number:
        return first_rows, groups

    def zero_if_rare(number: re.Match[str]) -> str:
        """Return "0" in place of a number that few texts have, and any other number as it is."""
        return "0" if texts_with_number[number[0]] <= RARE_NUMBER_TEXTS else number[0]

    first_groups, joined_groups = group_texts(_NUMBER.sub(zero_if_rare, texts[row]) for row in first_rows)
    # Where numbers are most of what tells texts apart, they are the content.
    if len(first_groups) < min(ENOUGH_TEXTS, len(first_rows) / 2):
        return first_rows, groups
    return first_rows[first_groups], joined_groups[groups]
