"""Recovering the texts of tokenized rows: from the dataset's own columns, or else from the tokens."""

import copy
from itertools import permutations

import datasets
import numpy as np
from transformers import PreTrainedTokenizerBase

from hf_lld.trainers.batches import TokenRows

SAMPLE_ROWS = 50
# A tokenizer cannot cut a pair to fewer tokens than it adds.
MIN_CHECKED_TOKENS = 5


def original_texts(
    dataset: object, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None, paired: bool
) -> dict[str, list[str]] | None:
    """Return the dataset's columns that are surely the model's input, or `None` if it has no such columns.

    They are better than decoded tokens, which lose case and spacing. `paired` says that each row has two texts.
    """
    if not isinstance(dataset, datasets.Dataset):
        return None
    strings = [name for name, feature in dataset.features.items() if "string" in str(getattr(feature, "dtype", ""))]
    table = dataset.with_format(None).select_columns(strings)
    names: tuple[str, ...] = ()
    if strings == ["text"] and not paired:
        names = ("text",)
    elif strings and tokenizer is not None:
        names = _columns_that_encode_to(table, token_ids, tokenizer, paired)
    if not names:
        return None
    return {name: [text or "" for text in table[name][:]] for name in names}


def _columns_that_encode_to(
    table: datasets.Dataset, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase, paired: bool
) -> tuple[str, ...]:
    """Name the column, or the two columns, whose texts tokenize to `token_ids` on a sample of rows. It may be none."""
    rows = [row for row in _sample_rows(len(token_ids)) if len(token_ids[row]) >= MIN_CHECKED_TOKENS]
    if not rows:
        return ()
    # A tokenizer keeps the limit of its last call, and would be saved with it.
    tokenizer = copy.deepcopy(tokenizer)

    def gives_tokens(names: tuple[str, ...], row: int) -> bool:
        example = table[row]
        texts = [[example[name] or ""] for name in names]
        [encoded] = tokenizer(*texts, truncation=True, max_length=len(token_ids[row]))["input_ids"]
        return [token for token in encoded if token != tokenizer.pad_token_id] == token_ids[row].tolist()

    candidates: list[tuple[str, ...]] = []
    if not paired:
        candidates += permutations(table.column_names, 1)
    # A decoder's tokenizer puts nothing between two texts, so rows that do not look paired may still be.
    candidates += permutations(table.column_names, 2)
    for names in candidates:
        if all(gives_tokens(names, row) for row in rows):
            return names
    return ()


def token_columns(token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None) -> dict[str, TokenRows]:
    """Return the rows as the column `text`, or as `text` and `text_pair` if most have words after a separator."""
    sample = [token_ids[row] for row in _sample_rows(len(token_ids)) if len(token_ids[row])]
    special_ids = [] if tokenizer is None else tokenizer.all_special_ids
    separator = getattr(tokenizer, "sep_token_id", None)
    if separator is None:
        separator = _closing_token(sample, special_ids)
    if separator is None:
        return {"text": token_ids}

    second_halves = [_halves(row, separator)[1] for row in sample]
    with_words = [half for half in second_halves if not np.isin(half, [separator, *special_ids]).all()]
    if len(with_words) <= len(sample) / 2:
        return {"text": token_ids}
    pairs = [_halves(row, separator) for row in token_ids]
    return {"text": [first for first, _ in pairs], "text_pair": [second for _, second in pairs]}


def _closing_token(rows: TokenRows, special_ids: list[int]) -> int | None:
    """Return the special token that ends every row, if there is one. A tokenizer also puts it between two texts."""
    endings = {int(row[-1]) for row in rows}
    if len(endings) != 1:
        return None
    [ending] = endings
    if special_ids and ending not in special_ids:
        return None
    return ending


def _halves(row: np.ndarray, separator: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut a row before its first separator. One that opens the row does not count."""
    positions = np.flatnonzero(row[1:] == separator) + 1
    cut = positions[0] if len(positions) else len(row)
    return row[:cut], row[cut:]


def _sample_rows(count: int) -> list[int]:
    """Pick a few of `count` rows, evenly spaced."""
    return np.linspace(0, count - 1, min(count, SAMPLE_ROWS), dtype=int).tolist()


def written_classes(names: list[str], classes: list[str]) -> dict[object, str]:
    """Map each way in which a reviewer may write a model's output, its name or its number, to that output's class."""
    class_of: dict[object, str] = dict(zip(names, classes, strict=True))
    for position, name in enumerate(classes):
        if str(position) not in names:
            class_of[position] = name
    return class_of
