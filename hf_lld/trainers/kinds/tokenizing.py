"""Turning texts and words into a model's input."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from datasets import Dataset
from transformers import BatchEncoding, PreTrainedTokenizerBase

from hf_lld.errors import InputError
from hf_lld.features.encoder import words_at
from hf_lld.labels.texts import LabelledTexts

TOKENIZE_ROWS = 4096


class EncodedWords(NamedTuple):
    """Sentences as a model's `inputs`, each token's word or -1, and the number of sentences that were cut short."""

    inputs: BatchEncoding
    word_of: list[np.ndarray]
    cut_rows: int


def model_texts(data: LabelledTexts) -> tuple[Sequence[str], ...]:
    """Return the one or two lists of texts that a tokenizer takes.

    Of more than two columns, all but the first make the second text, a line each.
    """
    first, *others = data.columns.values()
    if not others:
        return (first,)
    return first, ["\n".join(parts) for parts in zip(*others, strict=True)]


def tokenized(tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str], **columns: np.ndarray) -> Dataset:
    """Tokenize texts, or pairs of them, into a dataset with the other `columns` and a `length` to batch by."""
    inputs: dict[str, list[list[int]]] = {}
    for start in range(0, len(texts[0]), TOKENIZE_ROWS):
        first, *second = (list(column[start : start + TOKENIZE_ROWS]) for column in texts)
        encoded = tokenizer(first, *second, truncation=True)
        token_ids = encoded["input_ids"]
        # A tokenizer that adds no special tokens turns an empty text into no input at all.
        if not all(token_ids):
            first = [text if row else tokenizer.pad_token for text, row in zip(first, token_ids, strict=True)]
            encoded = tokenizer(first, *second, truncation=True)
        for name, values in encoded.items():
            inputs.setdefault(name, []).extend(values)
    return Dataset.from_dict({**inputs, "length": [len(row) for row in inputs["input_ids"]], **columns})


def count_cut_rows(tokenizer: PreTrainedTokenizerBase, *texts: Sequence[str]) -> int:
    """Count the texts, or pairs of them, that have more tokens than the tokenizer's limit."""
    limit = tokenizer.model_max_length
    # No tokenizer makes more than a token a byte, beside one that starts a text, so most rows need no tokenizing.
    most_added = tokenizer.num_special_tokens_to_add(pair=True) + len(texts)
    rows = [row for row in zip(*texts, strict=True) if len("".join(row).encode(errors="replace")) + most_added > limit]
    count = 0
    for start in range(0, len(rows), TOKENIZE_ROWS):
        columns = map(list, zip(*rows[start : start + TOKENIZE_ROWS], strict=True))
        token_ids = tokenizer(*columns, truncation=True, max_length=limit + 1)["input_ids"]
        count += len([row for row in token_ids if len(row) > limit])
    return count


def encoded_words(tokenizer: PreTrainedTokenizerBase, sentences: Sequence[Sequence[str]]) -> EncodedWords:
    """Tokenize sentences that are lists of words, and find the word that each token is from."""
    inputs = encode_sentences(tokenizer, sentences)
    word_of = [
        words_at(words, encoding.offsets, encoding.special_tokens_mask)
        for words, encoding in zip(sentences, inputs.encodings, strict=True)
    ]
    cut_rows = len([encoding for encoding in inputs.encodings if encoding.overflowing])
    return EncodedWords(inputs, word_of, cut_rows)


def encode_sentences(
    tokenizer: PreTrainedTokenizerBase, sentences: Sequence[Sequence[str]], **options: object
) -> BatchEncoding:
    """Tokenize lists of words joined by spaces, which is how the stock pipeline will see them."""
    if not tokenizer.is_fast:
        raise InputError(f"{tokenizer.name_or_path} cannot tell which word a token is from. Choose another model.")
    return tokenizer([" ".join(words) for words in sentences], truncation=True, **options)


def first_tokens(word_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Given each token's word or -1, return the words that have any token, and the first token of each."""
    words, tokens = np.unique(word_of, return_index=True)
    return words[words >= 0], tokens[words >= 0]
