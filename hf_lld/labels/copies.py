"""Which rows are copies of each other."""

import hashlib
import unicodedata
from collections.abc import Iterable

import numpy as np


def normalise(text: str) -> str:
    """The form in which two texts that differ only in case, spacing or Unicode spelling are equal."""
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
    """`group_copies` for texts, whatever their case and spacing."""
    return group_copies(normalise(text).encode("utf-8", "surrogatepass") for text in texts)
