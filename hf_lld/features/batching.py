"""Batches whose size is counted in characters or tokens, so that long texts take no more memory than short ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

# Tokens and n-grams take 50 to 100 bytes for each character.
CHARACTERS_AT_ONCE = 500_000
TEXTS_AT_ONCE = 1_024


def batches_of_texts(lengths: Iterable[int]) -> Iterator[slice]:
    """Yield a slice for each batch of texts with these lengths. A text that is too long for a batch is alone in one."""
    start = stop = characters = 0
    for length in lengths:
        is_full = stop - start == TEXTS_AT_ONCE or characters + length > CHARACTERS_AT_ONCE
        if is_full and stop > start:
            yield slice(start, stop)
            start = stop
            characters = 0
        stop += 1
        characters += length
    if stop > start:
        yield slice(start, stop)


def of_equal_length(token_ids: Sequence[Sequence[int]], budget: int) -> Iterator[list[int]]:
    """Yield batches of rows that need no padding, with at most `budget` tokens. Rows without tokens are left out."""
    rows_of_length = defaultdict(list)
    for row, ids in enumerate(token_ids):
        if ids:
            rows_of_length[len(ids)].append(row)
    for length, rows in rows_of_length.items():
        size = max(budget // length, 1)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
