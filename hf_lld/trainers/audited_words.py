"""The audit judges words in IOB2, and a token classifier trains on subwords with its own tags."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import datasets
import numpy as np
from transformers import PreTrainedTokenizerBase

from hf_lld.audit.api import LabelAudit
from hf_lld.errors import InputError
from hf_lld.features.encoder import words_at
from hf_lld.labels.annotations import Annotations
from hf_lld.labels.classes import label_ids
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.iob import ModelTags
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.reviews.files import Reviewed, with_reviews
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.audited_rows import SAME_ROWS, ClassRows, written_classes
from hf_lld.trainers.batches import TokenRows
from hf_lld.trainers.targets import AuditTargets

# Outputs without names are in the usual order of O, B- and I- if this share of the I- tags then carry an entity on.
FITS_THE_USUAL_ORDER = 0.95
LEAST_COUNT = 1e-4
ROWS_PER_CALL = 2_048
SAMPLE_ROWS = 20
# Truncation keeps the special tokens at a row's end.
MOST_CLOSING_TOKENS = 2
_WORD_STARTS, _WORD_GOES_ON = ("Ġ", "▁"), "##"


class Words(NamedTuple):
    """A row's words, and for each of its tokens the position of its word, or -1."""

    words: Sequence[str]
    word_of: np.ndarray


def dataset_words(
    dataset: object, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None
) -> list[Words | None]:
    """The words in the dataset's own column, where they tokenize to the row. Decoding would lose their case."""
    if isinstance(dataset, datasets.Dataset) and tokenizer is not None and tokenizer.is_fast:
        kinds = {name: getattr(getattr(kind, "feature", None), "dtype", "") for name, kind in dataset.features.items()}
        # A tokenizer keeps the limit of its last call, and would be saved with it.
        table, tokenizer = dataset.with_format(None), copy.deepcopy(tokenizer)
        for name in (name for name, kind in kinds.items() if "string" in str(kind)):
            for joined in (True, False):
                sample = list(_matched(table[name][:SAMPLE_ROWS], token_ids, tokenizer, joined))
                if all(sample):
                    return list(_matched(table[name][:], token_ids, tokenizer, joined))
    return [None] * len(token_ids)


def _matched(
    rows: list[list[str]], token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase, joined: bool
) -> Iterator[Words | None]:
    for start in range(0, len(rows), ROWS_PER_CALL):
        chunk = [[word or "" for word in words or ()] for words in rows[start : start + ROWS_PER_CALL]]
        texts = list(map(" ".join, chunk)) if joined else chunk
        encodings = tokenizer(texts, is_split_into_words=not joined, verbose=False).encodings
        for words, encoding, row in zip(chunk, encodings, token_ids[start : start + len(chunk)], strict=True):
            own = [-1 if word is None else word for word in encoding.word_ids]
            word_of = words_at(words, encoding.offsets, encoding.special_tokens_mask) if joined else np.array(own, int)
            length = min(len(row), len(encoding))
            same = np.append(row[:length] == encoding.ids[:length], False).argmin()
            fits = len(row) - same <= MOST_CLOSING_TOKENS and np.isin(row[same:], tokenizer.all_special_ids).all()
            yield Words(words, np.append(word_of[:same], np.full(len(row) - same, -1))) if fits else None


class WordDecoder:
    """Words from tokens alone. One starts at each labelled token, unless that only carries on the one before."""

    def __init__(self, token_ids: TokenRows, tokenizer: PreTrainedTokenizerBase | None) -> None:
        self.tokenizer, used = tokenizer, np.unique(np.concatenate(token_ids))
        self.goes_on, self.is_special = np.zeros((2, used.max() + 1), dtype=bool)
        if tokenizer is not None:
            pieces = [piece or "" for piece in tokenizer.convert_ids_to_tokens(used.tolist())]
            starts = np.array([piece.startswith(_WORD_STARTS) for piece in pieces])
            self.goes_on[used] = ~starts if starts.any() else [piece.startswith(_WORD_GOES_ON) for piece in pieces]
            self.is_special[used] = np.isin(used, tokenizer.all_special_ids) & (used != tokenizer.unk_token_id)

    def __call__(self, row: np.ndarray, tags: np.ndarray) -> Words:
        """`tags` has each token's class in `iob`, or -1."""
        is_text = ~self.is_special[row]
        tags = np.where(is_text, tags, -1)
        before = np.append(-1, tags[:-1])
        agrees = (before >= 0) & ((tags == before) | (iob.is_begin(before) & (tags == before + 1)))
        is_start = (tags >= 0) & ~(self.goes_on[row] & agrees)
        word_of = np.where(is_text, is_start.cumsum() - 1, -1)
        pieces = [row[word_of == word].tolist() for word in range(is_start.sum())]
        if self.tokenizer is None or not pieces:
            return Words(["_".join(map(str, word)) for word in pieces], word_of)
        return Words([word.strip() for word in self.tokenizer.batch_decode(pieces)], word_of)

    def recoded(self, text: str) -> str:
        """What decoding leaves of a sentence."""
        assert self.tokenizer is not None
        pieces = self.tokenizer(text.split() or [""], add_special_tokens=False, verbose=False)["input_ids"]
        return " ".join(word.strip() for word in self.tokenizer.batch_decode(pieces))


class _Sentences(NamedTuple):
    """The words; each one's tag as the script writes it; each token's word, or -1; and whether any were decoded."""

    task: WordTask
    tags: np.ndarray
    item_of: np.ndarray
    are_decoded: bool


class WordRows(ClassRows):
    """Each row has a cell for every token. A word has the tag of its first labelled one."""

    @cached_property
    def tags(self) -> ModelTags:
        names = self.names
        if all(map(str.isdecimal, names)):
            kinds = (
                getattr(kind, "feature", None) for kind in (getattr(self.dataset, "features", None) or {}).values()
            )
            known = (own for kind in kinds if len(own := getattr(kind, "names", [])) == len(names))
            names = next((own for own in known if all(map(iob.usual_spelling, own))), self._usual_order() or names)
        return ModelTags(names)

    def _usual_order(self) -> list[str] | None:
        tags = self.labels[self.labels >= 0]
        carries_on = (iob.type_of(np.roll(tags, 1)) == iob.type_of(tags))[iob.is_inside(tags)]
        if np.bincount(tags).argmax() or (len(carries_on) and carries_on.mean() < FITS_THE_USUAL_ORDER):
            return None
        return [iob.OUTSIDE, *(f"{'BI'[tag % 2]}-TYPE{tag // 2 + 1}" for tag in range(len(self.names) - 1))]

    @cached_property
    def _decoder(self) -> WordDecoder:
        return WordDecoder(self.token_ids, self.tokenizer)

    @cached_property
    def _token_tags(self) -> np.ndarray:
        return np.append(self.tags.class_of, -1)[self.labels]

    @cached_property
    def _sentences(self) -> _Sentences:
        lengths = np.array(list(map(len, self.token_ids)))
        found = dataset_words(self.dataset, self.token_ids, self.tokenizer)
        words, tags, item_of, items = [], [], [], 0
        for row, own, labels in zip(self.token_ids, found, np.split(self._token_tags, lengths.cumsum()), strict=False):
            kept, kept_tags = _labelled_words(own or self._decoder(row, labels), labels)
            words.append(kept.words)
            tags.append(kept_tags)
            item_of.append(np.where(kept.word_of >= 0, kept.word_of + items, -1))
            items += len(kept_tags)
        classes = [self.tags.classes[tag] for tag in self.tags.class_of]
        class_of = {name: name for name in self.tags.classes} | written_classes(self.names, classes)
        longest = lengths.max()
        is_cut = [
            length == longest if own is None else len(own.words) > len(kept)
            for own, kept, length in zip(found, words, lengths, strict=True)
        ]
        cut_rows = frozenset(np.flatnonzero(is_cut).tolist())
        task = WordTask(len(words), words, class_of=class_of, cut_rows=cut_rows)
        return _Sentences(task, np.concatenate(tags), np.concatenate(item_of), None in found)

    def data(self, reviewed: Reviewed | None) -> tuple[LabelledTexts, bool]:
        task, tags, _, are_decoded = self._sentences
        annotations = Annotations.of_one_annotator(iob.as_iob2(tags, task.is_first))
        data = LabelledTexts({"tokens": list(map(" ".join, task.words))}, task, self.tags.classes, annotations)
        has_texts = self.tokenizer is not None
        recode = self._decoder.recoded if are_decoded and has_texts else str
        return with_reviews(data, reviewed, accept_ids=True, recode=recode), has_texts

    def targets(self, audit: LabelAudit) -> AuditTargets:
        task, tags, item_of, _ = self._sentences
        probabilities, suggested = self._by_word(audit)
        cells = np.flatnonzero((item_of >= 0) & (self.labels >= 0))
        items = item_of[cells]
        # The script's B- is I- wherever IOB1 has no need of it, and perhaps on a word's later subwords.
        is_later = np.append(False, items[1:] == items[:-1])
        turns_inside = is_later & (self._token_tags[cells] != tags[items])[is_later].any()
        begins = iob.is_begin(np.arange(len(self.tags.classes)))
        is_moved = turns_inside[:, None] & begins
        if iob.is_iob1(tags, task.is_first):
            before = iob.type_of(iob.previous(suggested, task.is_first))[items]
            is_moved |= begins & (before[:, None] != iob.type_of(np.arange(len(begins))))
        moved = probabilities[items] * is_moved
        written = probabilities[items] - moved + np.roll(moved, 1, axis=1)

        outputs = np.eye(len(self.names), dtype=np.float32)
        targets, corrected = outputs[self.labels], self.labels.copy()
        targets[cells] = written @ outputs[self.tags.output_of]
        corrected[cells] = self.tags.output_of[suggested[items] + is_moved[np.arange(len(items)), suggested[items]]]
        counts = targets[cells].T.astype(float) @ outputs[self.labels[cells]] + outputs + LEAST_COUNT
        return AuditTargets(targets, corrected, counts / counts.sum(axis=1, keepdims=True), audit.data.is_reviewed)

    def in_classes_of(self, audit: LabelAudit, rows: LabelledTexts) -> LabelledTexts:
        # Tags are matched by their names, and not by their positions.
        return rows

    def _by_word(self, audit: LabelAudit) -> tuple[np.ndarray, np.ndarray]:
        """The audit's probabilities and suggestions for our words, in our classes. Ours may have been cut short."""
        task, tags, theirs = *self._sentences[:2], audit.data.task
        classes = np.append(label_ids(audit.classes, self.tags.classes), -1)
        if not isinstance(theirs, WordTask) or len(audit) != task.rows or (classes[:-1] < 0).any():
            raise InputError("The audit has other rows or tags than the training set. Audit the training set itself.")
        if (is_longer := np.diff(task.starts) > np.diff(theirs.starts)).any():
            raise InputError(f"Training row {is_longer.argmax()} has more words than in the audit. {SAME_ROWS}")
        items = np.arange(task.items) + task.for_items(theirs.starts[:-1] - task.starts[:-1])
        differs = classes[audit.given[items]] != iob.as_iob2(tags, task.is_first)
        differs &= (audit.reviewed[items] < 0) & np.isin(
            np.arange(task.items), self._sentences.item_of[self.labels >= 0]
        )
        if differs.any():
            raise InputError(
                f"Training row {task.row_of(differs.argmax())} has other tags than in the audit. {SAME_ROWS}"
            )
        probabilities = np.zeros((task.items, len(self.tags.classes)), dtype=np.float32)
        probabilities[:, classes[:-1]] = audit.probabilities[items]
        return probabilities, classes[audit.suggested[items]]


def _labelled_words(row: Words, labels: np.ndarray) -> tuple[Words, np.ndarray]:
    """The words up to the last that has a label, without those that the script leaves out; and their tags."""
    cells = np.flatnonzero((row.word_of >= 0) & (labels >= 0))[::-1]
    tags = np.full(len(row.words), -1)
    tags[row.word_of[cells]] = labels[cells]
    if not len(cells):
        return row, tags
    # A word of which the tokenizer keeps nothing stays, so that the sentence is the one that a reviewer saw.
    for word in np.setdiff1d(np.arange(row.word_of[cells[0]]), row.word_of)[::-1]:
        tags[word] = tags[word + 1] if iob.is_inside(tags[word + 1]) else 0
    is_kept = tags >= 0
    position = np.append(np.where(is_kept, is_kept.cumsum() - 1, -1), -1)
    return Words([row.words[word] for word in np.flatnonzero(is_kept).tolist()], position[row.word_of]), tags[is_kept]
