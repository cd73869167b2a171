"""The texts behind a tokenized training set, for the audit: one column, or two for sentence pairs."""

import copy
from itertools import permutations

import datasets
import numpy as np
from transformers import PreTrainedTokenizerBase

from hf_lld.trainers.batches import TokenRows

SAMPLE_ROWS = 50
# A tokenizer cannot cut a pair to fewer tokens than it adds.
MIN_CHECKED_TOKENS = 5

Columns = dict[str, list[str]]


def original_texts(
    dataset: object, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None, paired: bool
) -> Columns | None:
    """The dataset's own columns, if they are surely the model's input. Decoding would lose case and spacing."""
    if not isinstance(dataset, datasets.Dataset):
        return None
    strings = [name for name, kind in dataset.features.items() if "string" in str(getattr(kind, "dtype", ""))]
    table = dataset.with_format(None).select_columns(strings)
    found: tuple[str, ...] | None = ("text",) if strings == ["text"] and not paired else None
    if not found and strings and tokenizer is not None:
        found = _columns_that_encode_to(table, token_ids, tokenizer, paired)
    return None if found is None else {name: [text or "" for text in table[name][:]] for name in found}


def token_columns(token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None) -> dict[str, TokenRows]:
    """The rows, cut in two at the separator if most of them have words after it."""
    sample = [token_ids[row] for row in _spread(len(token_ids)) if len(token_ids[row])]
    special = [] if tokenizer is None else tokenizer.all_special_ids
    separator = getattr(tokenizer, "sep_token_id", None)
    if separator is None:
        # Tokenizers that separate a pair end every row with the same token.
        endings = {int(row[-1]) for row in sample}
        if len(endings) != 1 or (special and not endings <= set(special)):
            return {"text": token_ids}
        separator = endings.pop()

    def halves(row: np.ndarray) -> list[np.ndarray]:
        return np.split(row, [np.append(np.flatnonzero(row[1:] == separator) + 1, len(row))[0]])

    if sum(not np.isin(halves(row)[1], [separator, *special]).all() for row in sample) <= len(sample) / 2:
        return {"text": token_ids}
    first, second = zip(*map(halves, token_ids), strict=True)
    return {"text": list(first), "text_pair": list(second)}


def _columns_that_encode_to(
    table: datasets.Dataset, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase, paired: bool
) -> tuple[str, ...] | None:
    rows = [row for row in _spread(len(token_ids)) if len(token_ids[row]) >= MIN_CHECKED_TOKENS]
    # A tokenizer keeps the limit of its last call, and would be saved with it.
    tokenizer = copy.deepcopy(tokenizer)

    def encodes(names: tuple[str, ...], row: int) -> bool:
        texts = [text or "" for text in map(table[row].get, names)]
        encoded = tokenizer(*([text] for text in texts), truncation=True, max_length=len(token_ids[row]))["input_ids"]
        return [token for token in encoded[0] if token != tokenizer.pad_token_id] == token_ids[row].tolist()

    # A decoder's tokenizer puts nothing between the two texts, so only the columns can show such a pair.
    choices = (names for count in ([2] if paired else [1, 2]) for names in permutations(table.column_names, count))
    return next((names for names in choices if rows and all(encodes(names, row) for row in rows)), None)


def _spread(rows: int) -> list[int]:
    return np.linspace(0, rows - 1, min(rows, SAMPLE_ROWS), dtype=int).tolist()
