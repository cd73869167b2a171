"""Recovering words and their tags from a token classifier's rows.

The audit judges words with IOB2 tags, while a token classifier trains on subwords, with tags in the model's own order.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import datasets
import numpy as np
from tokenizers import Encoding
from transformers import PreTrainedTokenizerBase

from hf_lld.features.encoder import words_at
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.iob import ModelTags
from hf_lld.labels.kinds.words import WordTask
from hf_lld.trainers.batches import TokenRows
from hf_lld.trainers.rows.texts import written_classes

# Outputs without names are in the usual order of O, B- and I- if this share of the I- tags then continue an entity.
FITS_THE_USUAL_ORDER = 0.95
ROWS_PER_CALL = 2_048
SAMPLE_ROWS = 20
# Truncation keeps the special tokens at a row's end.
MOST_CLOSING_TOKENS = 2
WORD_START_PREFIXES = ("Ġ", "▁")
CONTINUATION_PREFIX = "##"


class Words(NamedTuple):
    """A row's words, and for each of its tokens the position of its word, or -1."""

    words: Sequence[str]
    word_of: np.ndarray


@dataclass(frozen=True)
class WordDecoder:
    """Makes words from tokens alone, for a dataset that has not kept its words.

    Attributes:
        tokenizer: Spells the words. Without one, a word is spelled as its token ids.
        continues_word: For each token id, whether the token is the middle or end of a word.
        is_special: For each token id, whether the token is no part of the text.
    """

    tokenizer: PreTrainedTokenizerBase | None
    continues_word: np.ndarray
    is_special: np.ndarray

    @classmethod
    def for_rows(cls, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None) -> Self:
        """Make a decoder that knows the tokens in these rows."""
        used = np.unique(np.concatenate(token_ids))
        continues_word = np.zeros(used.max() + 1, dtype=bool)
        is_special = np.zeros(used.max() + 1, dtype=bool)
        if tokenizer is not None:
            pieces = [piece or "" for piece in tokenizer.convert_ids_to_tokens(used.tolist())]
            # A vocabulary flags either the pieces that start a word, or those that continue one.
            starts_word = np.array([piece.startswith(WORD_START_PREFIXES) for piece in pieces])
            if starts_word.any():
                continues_word[used] = ~starts_word
            else:
                continues_word[used] = [piece.startswith(CONTINUATION_PREFIX) for piece in pieces]
            is_special[used] = np.isin(used, tokenizer.all_special_ids) & (used != tokenizer.unk_token_id)
        return cls(tokenizer, continues_word, is_special)

    def words(self, row: np.ndarray, tags: np.ndarray) -> Words:
        """Group a row's tokens into words. `tags` has each token's class in `iob`, or -1.

        A word starts at each labelled token, unless both its spelling and its tag continue the token before.
        """
        is_text = ~self.is_special[row]
        tags = np.where(is_text, tags, -1)
        before = np.append(-1, tags[:-1])
        continues_tag = (before >= 0) & ((tags == before) | (tags == as_inside(before)))
        is_start = (tags >= 0) & ~(self.continues_word[row] & continues_tag)
        word_of = np.where(is_text, is_start.cumsum() - 1, -1)
        pieces = [row[word_of == word].tolist() for word in range(np.count_nonzero(is_start))]
        if self.tokenizer is None or not pieces:
            return Words(["_".join(map(str, word)) for word in pieces], word_of)
        return Words([word.strip() for word in self.tokenizer.batch_decode(pieces)], word_of)

    def recoded(self, sentence: str) -> str:
        """Return what is left of a sentence once its words have been tokenized and decoded."""
        assert self.tokenizer is not None
        pieces = self.tokenizer(sentence.split() or [""], add_special_tokens=False, verbose=False)["input_ids"]
        return " ".join(word.strip() for word in self.tokenizer.batch_decode(pieces))


@dataclass(frozen=True)
class Sentences:
    """Tokenized rows as words with tags. A tag is a class id of `iob`, or -1. Arrays run through all the rows.

    Attributes:
        task: The words of each row.
        model_tags: Ties the model's outputs to the tags.
        word_tags: Each word's tag as the script writes it, which is that of its first labelled token.
        token_tags: Each token's tag.
        word_of: Each token's position in `word_tags`, or -1.
        decoder: What made words from tokens, if the dataset did not have the words of every row.
    """

    task: WordTask
    model_tags: ModelTags
    word_tags: np.ndarray
    token_tags: np.ndarray
    word_of: np.ndarray
    decoder: WordDecoder | None

    @property
    def iob2_tags(self) -> np.ndarray:
        """Each word's tag, with `B-` at the start of every entity."""
        return iob.as_iob2(self.word_tags, self.task.is_first)


def as_inside(tags: np.ndarray) -> np.ndarray:
    """Turn each `B-` tag into the `I-` tag of its type, and leave the others."""
    return np.where(iob.is_begin(tags), tags + 1, tags)


def read_sentences(
    dataset: object,
    token_ids: TokenRows,
    labels: np.ndarray,
    names: list[str],
    tokenizer: PreTrainedTokenizerBase | None,
) -> Sentences:
    """Find the words of each row, and their tags. `labels` has each token's position in the output `names`, or -1."""
    model_tags = ModelTags(_tag_names(names, dataset, labels))
    token_tags = np.where(labels >= 0, model_tags.class_of[labels], -1)
    lengths = np.array([len(row) for row in token_ids])
    originals = original_words(dataset, token_ids, tokenizer)
    decoder = WordDecoder.for_rows(token_ids, tokenizer)

    words, word_tags, word_of = [], [], []
    word_count = 0
    for row, original, tags in zip(token_ids, originals, np.split(token_tags, lengths.cumsum()[:-1]), strict=True):
        kept, kept_tags = _labelled_words(original or decoder.words(row, tags), tags)
        words.append(kept.words)
        word_tags.append(kept_tags)
        word_of.append(np.where(kept.word_of >= 0, kept.word_of + word_count, -1))
        word_count += len(kept_tags)

    output_classes = [model_tags.classes[tag] for tag in model_tags.class_of]
    class_of = {name: name for name in model_tags.classes} | written_classes(names, output_classes)
    return Sentences(
        task=WordTask(len(words), words, class_of=class_of, cut_rows=_cut_rows(originals, words, lengths)),
        model_tags=model_tags,
        word_tags=np.concatenate(word_tags),
        token_tags=token_tags,
        word_of=np.concatenate(word_of),
        decoder=decoder if None in originals else None,
    )


def _cut_rows(originals: list[Words | None], kept: list[Sequence[str]], lengths: np.ndarray) -> frozenset[int]:
    """Find the rows that truncation may have cut. Where the original words are unknown, those are the longest rows."""
    is_cut = lengths == lengths.max()
    for row, original in enumerate(originals):
        if original is not None:
            is_cut[row] = len(original.words) > len(kept[row])
    return frozenset(np.flatnonzero(is_cut).tolist())


def _tag_names(names: list[str], dataset: object, labels: np.ndarray) -> list[str]:
    """Name the model's outputs as tags. If it only numbers them, ask the dataset's features, and then the labels."""
    if not all(name.isdecimal() for name in names):
        return names
    for column in (getattr(dataset, "features", None) or {}).values():
        candidates = getattr(getattr(column, "feature", None), "names", [])
        if len(candidates) == len(names) and all(iob.usual_spelling(name) for name in candidates):
            return candidates
    if not _are_in_usual_order(labels[labels >= 0]):
        return names
    made_up = [f"{prefix}-TYPE{number}" for number in range(1, len(names)) for prefix in "BI"]
    return [iob.OUTSIDE, *made_up][: len(names)]


def _are_in_usual_order(tags: np.ndarray) -> bool:
    """Say whether a run of tags makes sense if 0 is `O`, and each type then has its `B-` and its `I-`."""
    if np.bincount(tags).argmax() != 0:
        return False
    has_type_of_previous = iob.type_of(np.roll(tags, 1)) == iob.type_of(tags)
    continues_entity = has_type_of_previous[iob.is_inside(tags)]
    return not len(continues_entity) or continues_entity.mean() >= FITS_THE_USUAL_ORDER


def original_words(
    dataset: object, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None
) -> list[Words | None]:
    """Return each row's words from a column of the dataset, or `None` for a row that no column tokenizes to.

    They are better than decoded words, which lose their case.
    """
    if not isinstance(dataset, datasets.Dataset) or tokenizer is None or not tokenizer.is_fast:
        return [None] * len(token_ids)
    table = dataset.with_format(None)
    # A tokenizer keeps the limit of its last call, and would be saved with it.
    tokenizer = copy.deepcopy(tokenizer)
    for name, column in dataset.features.items():
        if "string" not in str(getattr(getattr(column, "feature", None), "dtype", "")):
            continue
        for joined in (True, False):
            if all(_matched_words(table[name][:SAMPLE_ROWS], token_ids, tokenizer, joined)):
                return list(_matched_words(table[name][:], token_ids, tokenizer, joined))
    return [None] * len(token_ids)


def _matched_words(
    sentences: list[list[str]], token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase, joined: bool
) -> Iterator[Words | None]:
    """Tokenize each sentence, and yield its words if that gives the row's `token_ids`, or else `None`.

    A script may have tokenized the words `joined` by spaces, or as a list.
    """
    for start in range(0, len(sentences), ROWS_PER_CALL):
        chunk = [[word or "" for word in words or ()] for words in sentences[start : start + ROWS_PER_CALL]]
        texts = [" ".join(words) for words in chunk] if joined else chunk
        encodings = tokenizer(texts, is_split_into_words=not joined, verbose=False).encodings
        for words, encoding, row in zip(chunk, encodings, token_ids[start : start + len(chunk)], strict=True):
            shared = _shared_length(row, encoding)
            rest = row[shared:]
            if len(rest) > MOST_CLOSING_TOKENS or not np.isin(rest, tokenizer.all_special_ids).all():
                yield None
                continue
            if joined:
                word_of = words_at(words, encoding.offsets, encoding.special_tokens_mask)
            else:
                word_of = np.array([-1 if word is None else word for word in encoding.word_ids], dtype=int)
            yield Words(words, np.append(word_of[:shared], np.full(len(rest), -1)))


def _shared_length(row: np.ndarray, encoding: Encoding) -> int:
    """Count the tokens at the start of a row that are the same as the encoding's."""
    length = min(len(row), len(encoding))
    differences = np.flatnonzero(row[:length] != encoding.ids[:length])
    return int(differences[0]) if len(differences) else length


def _labelled_words(row: Words, token_tags: np.ndarray) -> tuple[Words, np.ndarray]:
    """Keep those of a row's words that have a labelled token, and return them with the tag of the first such token."""
    tags = np.full(len(row.words), -1)
    labelled = np.flatnonzero((row.word_of >= 0) & (token_tags >= 0))
    if not len(labelled):
        return row, tags
    tagged_words, first = np.unique(row.word_of[labelled], return_index=True)
    tags[tagged_words] = token_tags[labelled[first]]

    # A word of which the tokenizer keeps nothing stays too, so that the sentence is the one that a reviewer saw.
    # It is outside any entity, unless the next word continues one.
    last_word = row.word_of[labelled[-1]]
    for word in np.setdiff1d(np.arange(last_word), row.word_of)[::-1]:
        tags[word] = tags[word + 1] if iob.is_inside(tags[word + 1]) else 0

    is_kept = tags >= 0
    new_position = np.where(is_kept, is_kept.cumsum() - 1, -1)
    words = [row.words[word] for word in np.flatnonzero(is_kept).tolist()]
    return Words(words, np.where(row.word_of >= 0, new_position[row.word_of], -1)), tags[is_kept]
