"""In token data each word has a tag, and together the tags mark entities."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.labels.cells import items_of
from hf_lld.labels.classes import label_ids, unknown_labels
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.lists import ListTask
from hf_lld.labels.kinds.span_entries import SpanFormat, span_entries
from hf_lld.labels.kinds.spans import SpannedText
from hf_lld.labels.task import Marks, RowLabel
from hf_lld.wording import counted, listed

SCHEME_ADVICE = "Use IOB, BIOES or BILOU: O, and a letter such as B- or I- before a type, as in B-PER."


@dataclass(frozen=True, eq=False)
class WordTask(ListTask):
    """The task of finding entities. An item is a word, and its class is an IOB2 tag, numbered as in `iob`.

    Attributes:
        words: Each row's words.
        is_iob1: Whether the user writes IOB1.
        cut_rows: The rows that may lack their last words, as a model's input does. A review of one may have more tags.
        scheme: The one of `iob.SCHEMES` that the user writes.
        spans: Each row's text with its spans, if the user writes those and not tags.
    """

    name = "tokens"
    judged_unit = "sentences"
    marks_name = "entities"

    words: Sequence[Sequence[str]]
    is_iob1: bool = False
    cut_rows: frozenset[int] = frozenset()
    scheme: str = iob.IOB
    spans: Sequence[SpannedText] = ()

    @cached_property
    def starts(self) -> np.ndarray:
        """Return the number of each row's first word among all words, followed by the number of words."""
        return np.cumsum([0, *map(len, self.words)])

    @cached_property
    def is_first(self) -> np.ndarray:
        """Return whether each word starts its sentence."""
        is_start = np.zeros(self.items + 1, dtype=bool)
        is_start[self.starts] = True
        return is_start[:-1]

    def select(self, rows: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return a task that has only these rows, and the numbers that their words have in this one."""
        words = [self.words[row] for row in rows]
        spans = [self.spans[row] for row in rows] if self.spans else ()
        task = replace(self, rows=len(rows), words=words, cut_rows=frozenset(), spans=spans)
        return task, self.items_of(rows)

    def row_scores(self, item_scores: np.ndarray) -> np.ndarray:
        """Return the probability that each sentence has a wrong tag, given that of each word.

        The words of an entity are wrong together, so only a rise from one word's score to the next counts as another
        chance of an error.
        """
        before = np.where(self.is_first, 0, np.roll(item_scores, 1))
        new_chances = (item_scores - before).clip(0) / np.maximum(1 - before, 1e-12)
        with np.errstate(divide="ignore"):
            log_right = np.log1p(-new_chances.clip(max=1))
        row_of_word = self.for_items(np.arange(self.rows))
        log_all_right = np.bincount(row_of_word, weights=log_right, minlength=self.rows)
        # A bare minus sign would give -0.0 for a row that is surely right.
        return 0 - np.expm1(log_all_right)

    def names(self, item_classes: np.ndarray, classes: Sequence[str]) -> list[RowLabel]:
        """Return each row's list of tags, with one for each word, or `None` if it has no label."""
        tags = [classes[tag] for tag in item_classes.tolist()] if classes else []
        labelled = self.any_item(item_classes >= 0)
        return [own if is_labelled else None for own, is_labelled in zip(self._by_row(tags), labelled, strict=True)]

    def item_classes(self, labels: Sequence[RowLabel], classes: Sequence[str]) -> np.ndarray:
        """Return each word's tag id, from the rows' lists of tags. The words of a row without a label get -1."""
        tags: list[str] = []
        for label, words in zip(labels, self.words, strict=True):
            tags += label or [""] * len(words)
        return label_ids(tags, classes)

    def class_order(self, names: Iterable[str]) -> list[str]:
        """Return `O`, and then `B-` and `I-` for each type of entity in these tags."""
        return iob.tag_order(names)

    def kinds(self, classes: Sequence[str]) -> list[str]:
        """Return the types of entity, such as `PER`, in the order of their tags among `classes`."""
        begin_tags = classes[1::2]
        return [tag[2:] for tag in begin_tags]

    def kinds_named(self, names: Sequence[str]) -> list[str]:
        """Return the types of entity that a user may mean by these names, each of which is a type or a tag."""
        tags = filter(None, map(iob.any_spelling, names))
        return [*names, *(tag[2:] for tag in tags)]

    def marks(self, item_classes: np.ndarray) -> Marks:
        """Return the entities in the words' IOB2 tag ids, each with its first word, its last word and its type."""
        first = np.flatnonzero(iob.is_begin(item_classes))
        is_continued = np.append(iob.is_inside(item_classes)[1:], False)
        last = np.flatnonzero((item_classes > 0) & ~is_continued)
        return Marks(first, last, iob.type_of(item_classes[first]))

    def marking_classes(self, classes: Sequence[str]) -> list[str]:
        """Return the tags other than `O`."""
        return [tag for tag in classes if tag != iob.OUTSIDE]

    def text_in(self, cell: str) -> str:
        """Return the text in a cell. A list of words is joined with spaces."""
        return " ".join(map(cell_text, items_of(cell) or [cell]))

    def described(self, marks: Marks, kinds: Sequence[str]) -> list[str]:
        """Describe each entity by its words and its type, as in "Ada Lovelace (PER)"."""
        words = list(chain.from_iterable(self.words))
        descriptions = []
        for first, last, kind in zip(marks.first, marks.last, marks.kind, strict=True):
            name = " ".join(words[first : last + 1])
            descriptions.append(f"{name} ({kinds[kind]})")
        return descriptions

    def shown(self, item_scores: np.ndarray) -> dict[str, list[object]]:
        """Return the column `word_scores` for `issues.csv`, with each row's scores to three significant digits."""
        scores = [float(f"{score:.3g}") for score in item_scores.tolist()]
        return {"word_scores": list(self._by_row(scores))}

    def row_label(self, text: str, row: int, classes: Sequence[str]) -> list[str]:
        """Read the tags or spans that a reviewer wrote for a row as an IOB2 tag for each word. A type may be new."""
        entries = self._written_tags(text, row)
        word_count = len(self.words[row])
        if row in self.cut_rows:
            entries = entries[:word_count]
        if len(entries) != word_count:
            advice = ' Write spans, such as [[0, 4, "LOC"]], or [] for none.' if self.spans else ""
            raise InputError(f"It has {counted(len(entries), 'tag')} for {counted(word_count, 'word')}.{advice}")
        tags = []
        for entry in entries:
            tag = iob.any_spelling(entry)
            if tag is None:
                raise InputError(f"It has the tag {listed([entry])}. {SCHEME_ADVICE}")
            tags.append(tag)
        return _as_iob2_classes(tags, classes)

    def moves_spans(self, text: str, row: int) -> bool:
        """Return whether a reviewer wrote spans for a row, and some have offsets that none of its given spans has."""
        reviewed = self._with_written_spans(text, row)
        return reviewed is not None and reviewed.is_moved_by_review

    def with_reviewed_spans(self, texts: Mapping[int, str]) -> Self:
        """Return the task with the exact spans that a reviewer wrote for some rows, so that they are written back."""
        if not self.spans:
            return self
        spans = list(self.spans)
        for row, text in texts.items():
            spans[row] = spans[row].with_review(span_entries(text) or [])
        return replace(self, spans=spans)

    def typed(
        self, item_classes: np.ndarray, classes: Sequence[str], given: np.ndarray, before: Sequence[object]
    ) -> list[object]:
        """Return each row's spans or tags as the user writes them. What has not changed stays as it was `before`."""
        if isinstance(self.list_format, SpanFormat):
            return self._typed_spans(item_classes, classes, before)
        return self._typed_tags(item_classes, classes, before)

    def to_review(self, item_classes: np.ndarray, classes: Sequence[str]) -> Sequence[object]:
        """Return each row's spans if the user writes spans, and else its tags. A row without a label has no spans."""
        labels = self.names(item_classes, classes)
        if not isinstance(self.list_format, SpanFormat):
            return labels
        example = self.list_format.example
        return [row.entries(tags or [], example) for row, tags in zip(self.spans, labels, strict=True)]

    def _by_row(self, word_values: list[Any]) -> list[list[Any]]:
        """Split a list with a value for every word into a list for each row."""
        return [word_values[start:stop] for start, stop in pairwise(self.starts.tolist())]

    def _with_written_spans(self, text: str, row: int) -> SpannedText | None:
        """Return a row's text with the spans in a reviewer's `text`, or `None` if that or the data has none."""
        entries = span_entries(text) if self.spans else None
        return None if entries is None else self.spans[row].with_review(entries)

    def _written_tags(self, text: str, row: int) -> list[str]:
        """Return the unchecked tags in a reviewer's `text`, which holds spans, a list, or tags with a separator."""
        reviewed = self._with_written_spans(text, row)
        if reviewed is not None:
            return reviewed.tags(reviewed.reviewed, "It")
        separator = (self.list_format.separator or "").strip()
        parts = text.split(separator) if separator else text.split()
        return self._class_names_of(items_of(text) or parts)

    def _typed_spans(self, item_classes: np.ndarray, classes: Sequence[str], before: Sequence[object]) -> list[object]:
        """Return each row's spans in the user's form. A row without a label or a change keeps what it had `before`."""
        labelled = self.any_item(item_classes >= 0)
        rows = zip(before, self.to_review(item_classes, classes), labelled, strict=True)
        return [new if is_labelled and not _are_same_spans(old, new) else old for old, new, is_labelled in rows]

    def _typed_tags(self, item_classes: np.ndarray, classes: Sequence[str], before: Sequence[object]) -> list[object]:
        """Return each row's tags in the user's scheme and spelling. An unchanged tag stays as it was `before`."""
        if self.is_iob1:
            item_classes = iob.as_iob1(item_classes, self.is_first)
        entry_of_class = self._entry_of_class(classes)
        lists = []
        for old, names in zip(before, self.names(item_classes, classes), strict=True):
            if names is None:
                lists.append(old)
                continue
            tags = names if self.is_iob1 else iob.in_scheme(names, self.scheme)
            old_entries = old if isinstance(old, list) and old else [None] * len(tags)
            entries = []
            for entry, tag in zip(old_entries, tags, strict=True):
                is_unchanged = self.class_of.get(entry) == tag
                entries.append(entry if is_unchanged else entry_of_class.get(tag, tag))
            lists.append(entries)
        return lists


def _as_iob2_classes(tags: list[str], classes: Sequence[str]) -> list[str]:
    """Convert one sentence's tags from any scheme to IOB2, spelled as in `classes` wherever their type is known."""
    tags = iob.from_scheme(tags)
    _outside, *new_classes = iob.tag_order(unknown_labels(tags, classes))
    all_classes = [*classes, *new_classes]
    is_first = np.arange(len(tags)) == 0
    return [all_classes[tag] for tag in iob.as_iob2(label_ids(tags, all_classes), is_first)]


def _are_same_spans(old: Any, new: Any) -> bool:
    """Return whether two lists have the same spans, whatever their order and repeats. `old` may be `None`."""
    return old is not None and set(map(repr, old)) == set(map(repr, new))
