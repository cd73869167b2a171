"""Token data: a tag for each word, which together mark entities."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values
from hf_lld.labels.classes import label_ids, numbered_classes, report_stray_labels, unknown_labels
from hf_lld.labels.copies import normalise
from hf_lld.labels.fields import spread
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.lists import ListFormat, ListTask, items_of
from hf_lld.labels.kinds.offsets import CHARACTERS, UTF16
from hf_lld.labels.kinds.spans import SpanFormat, SpannedText, span_entries, spanned_texts, word_bounds
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.task import Marks, RowLabel
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

MAX_TYPES = 200
_SCHEME = "Use IOB, BIOES or BILOU: O, and a letter such as B- or I- before a type, as in B-PER."
# doccano and Argilla store a browser's offsets, and their exports have such a column.
_COLUMN_OF_UTF16_TOOL = re.compile(r"Comments|_server_id|.+\.responses")
_BETWEEN_TAGS = re.compile(r"\s*[,;|]\s*|\s+")


@dataclass(frozen=True, eq=False)
class WordTask(ListTask):
    """An item is a word, and its class an IOB2 tag, numbered as in `iob`.

    Attributes:
        words: Each row's words.
        is_iob1: Whether the user writes IOB1.
        cut_rows: Those that may lack their last words, as a model's input does. A review of one may have more tags.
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
        return np.cumsum([0, *map(len, self.words)])

    @cached_property
    def is_first(self) -> np.ndarray:
        """Whether each word starts its sentence."""
        return np.bincount(self.starts, minlength=self.items + 1)[:-1] > 0

    def select(self, rows: np.ndarray) -> tuple[Self, np.ndarray]:
        words, spans = [self.words[row] for row in rows], self.spans and [self.spans[row] for row in rows]
        return replace(self, rows=len(rows), words=words, cut_rows=frozenset(), spans=spans), self.items_of(rows)

    def row_scores(self, item_scores: np.ndarray) -> np.ndarray:
        # The words of an entity are wrong together, so only a rise in doubt is another chance of an error.
        before = np.where(self.is_first, 0, np.roll(item_scores, 1))
        fresh = (item_scores - before).clip(0) / np.maximum(1 - before, 1e-12)
        with np.errstate(divide="ignore"):
            right = np.bincount(self.for_items(np.arange(self.rows)), np.log1p(-fresh.clip(max=1)), self.rows)
        return 0 - np.expm1(right)

    def names(self, item_classes: np.ndarray, classes: Sequence[str]) -> list[RowLabel]:
        tags = [classes[tag] for tag in item_classes.tolist()] if classes else []
        labelled, bounds = self.any_item(item_classes >= 0), pairwise(self.starts.tolist())
        return [tags[start:stop] if known else None for known, (start, stop) in zip(labelled, bounds, strict=True)]

    def item_classes(self, labels: Sequence[RowLabel], classes: Sequence[str]) -> np.ndarray:
        rows = (label or [""] * len(words) for label, words in zip(labels, self.words, strict=True))
        return label_ids(list(chain.from_iterable(rows)), classes)

    def class_order(self, names: Iterable[str]) -> list[str]:
        return iob.tag_order(names)

    def kinds(self, classes: Sequence[str]) -> list[str]:
        return [name[2:] for name in classes[1::2]]

    def marks(self, item_classes: np.ndarray) -> Marks:
        first = np.flatnonzero(iob.is_begin(item_classes))
        last = np.flatnonzero((item_classes > 0) & ~np.append(iob.is_inside(item_classes)[1:], False))
        return Marks(first, last, iob.type_of(item_classes[first]))

    def described(self, marks: Marks, kinds: Sequence[str]) -> list[str]:
        words = list(chain.from_iterable(self.words))
        return [
            f"{' '.join(words[first : last + 1])} ({kinds[kind]})" for first, last, kind in zip(*marks, strict=True)
        ]

    def shown(self, item_scores: np.ndarray) -> dict[str, list[object]]:
        scores = [float(f"{score:.3g}") for score in item_scores.tolist()]
        return {"word_scores": [scores[start:stop] for start, stop in pairwise(self.starts.tolist())]}

    def row_label(self, text: str, row: int, classes: Sequence[str]) -> list[str]:
        if self.spans and (spans := span_entries(text)) is not None:
            own = self.spans[row].with_review(spans, "It")
            entries = own.tags(own.reviewed, "It")
        else:
            entries = self._named(items_of(text) or text.split((self.list_format.separator or "").strip() or None))
        if row in self.cut_rows:
            entries = entries[: len(self.words[row])]
        if len(entries) != len(self.words[row]):
            advice = ' Write spans, such as [[0, 4, "LOC"]], or [] for none.' if self.spans else ""
            raise InputError(
                f"It has {counted(len(entries), 'tag')} for {counted(len(self.words[row]), 'word')}.{advice}"
            )
        tags = [iob.any_spelling(entry) or "" for entry in entries]
        if "" in tags:
            raise InputError(f"It has the tag {listed([entries[tags.index('')]])}. {_SCHEME}")
        tags = iob.from_scheme(tags)
        known = [*classes, *iob.tag_order(unknown_labels(tags, classes))[1:]]
        return [known[tag] for tag in iob.as_iob2(label_ids(tags, known), np.arange(len(tags)) == 0)]

    def says_more(self, text: str, row: int) -> bool:
        spans = span_entries(text) if self.spans else None
        return spans is not None and self.spans[row].with_review(spans, "It").is_moved_by_review

    def with_reviews(self, texts: Mapping[int, str]) -> Self:
        spans = list(self.spans)
        for row, text in texts.items() if spans else ():
            spans[row] = spans[row].with_review(span_entries(text) or [], "It")
        return replace(self, spans=spans)

    def typed(
        self, item_classes: np.ndarray, classes: Sequence[str], given: np.ndarray, before: Sequence[object]
    ) -> list[object]:
        if isinstance(self.list_format, SpanFormat):
            rows = zip(before, self.to_review(item_classes, classes), self.any_item(item_classes >= 0), strict=True)
            return [new if is_known and not _are_same(old, new) else old for old, new, is_known in rows]
        forms = self._forms(classes)

        def edited(old: object, names: Sequence[str]) -> list[object]:
            entries = old if isinstance(old, list) and old else [None] * len(names)
            pairs = zip(entries, names if self.is_iob1 else iob.in_scheme(names, self.scheme), strict=True)
            return [entry if self.class_of.get(entry) == name else forms.get(name, name) for entry, name in pairs]

        labels = self.names(iob.as_iob1(item_classes, self.is_first) if self.is_iob1 else item_classes, classes)
        return [old if names is None else edited(old, names) for old, names in zip(before, labels, strict=True)]

    def to_review(self, item_classes: np.ndarray, classes: Sequence[str]) -> Sequence[object]:
        """Spans, if the user has those. Each row is taken to have a label."""
        if not isinstance(self.list_format, SpanFormat):
            return self.names(item_classes, classes)
        rows = zip(self.spans, self.names(item_classes, classes), strict=True)
        return [row.entries(tags or [], self.list_format.example) for row, tags in rows]


def _are_same(old: Any, new: Any) -> bool:
    """The order of spans, and a repeat of one, are no change."""
    return old is not None and set(map(repr, old)) == set(map(repr, new))


def unlabelled_words(column: str, cells: Sequence[object], source: str) -> LabelledTexts:
    """Rows whose `cells` hold lists of words."""
    words = []
    for row, cell in enumerate(cells):
        if (entries := items_of(cell)) is None and cell_text(cell).strip():
            raise InputError(f"Row {row} of {source} has {listed([cell])} in {column!r}. Give it a list of words.")
        words.append([entry if type(entry) is str else cell_text(entry) for entry in entries or ()])
    task = WordTask(len(words), words)
    return LabelledTexts({column: list(map(" ".join, words))}, task)


def spanned_words(data: LabelledTexts, cells: Sequence[object], options: ReadingOptions, source: str) -> LabelledTexts:
    """Unlabelled texts, with the spans in `cells`."""
    if len(data.columns) != 1 or isinstance(data.task, WordTask):
        raise InputError(f"The spans of {source} count the characters of one text. Name it with one --text-column.")
    columns, span_format = data.origin.table.columns if data.origin else {}, SpanFormat.like(cells)
    # Offsets count a carriage return too.
    texts = getattr(columns.get(next(iter(data.columns))), "exact", data.texts)
    lists = [span_format.entries(cell, f"Row {row} of {source}") for row, cell in enumerate(cells)]
    usual_unit = UTF16 if any(map(_COLUMN_OF_UTF16_TOOL.fullmatch, columns)) else CHARACTERS
    rows = spanned_texts(texts, lists, plain_values(columns.get("tokens", ())), usual_unit, source)
    tags = [None if lists[at] is None else row.tags(row.given, f"Row {at} of {source}") for at, row in enumerate(rows)]
    data = tagged_words(replace(data, task=WordTask(len(rows), [row.words for row in rows])), tags, options, source)
    assert isinstance(data.task, WordTask)
    return replace(data, task=replace(data.task, list_format=span_format, spans=rows), typed_labels=lists)


def split_texts(texts: Sequence[str]) -> WordTask:
    """Plain texts as words, which know their offsets."""
    rows = [SpannedText(text, bounds) for text, bounds in zip(texts, word_bounds(texts), strict=True)]
    return WordTask(len(rows), [row.words for row in rows], spans=rows)


def words_to_tag(texts: Sequence[str], cells: Sequence[object]) -> WordTask | None:
    """The words of the texts, if the cells are not classes or a text's tags, but a tag for each word."""

    def entries(cell: object) -> list[str]:
        return list(map(cell_text, items_of(cell) or filter(None, _BETWEEN_TAGS.split(cell_text(cell).strip("[]")))))

    def words(text: str, count: int) -> list[str]:
        plain = list(map(cell_text, items_of(text) or text.split()))
        return plain if len(plain) == count or len(own := split_texts([text]).words[0]) != count else list(own)

    pairs = [(text, own) for text, cell in zip(spread(texts), spread(cells), strict=False) if (own := entries(cell))]
    tagged = [own for _, own in pairs if len(own) > 1 and iob.OUTSIDE in own and all(map(iob.any_spelling, own))]
    lengths = [len(own) for text, own in pairs if len(own) == len(text.split())]
    if 2 * len(tagged) <= len(pairs) and (len(lengths) < 0.9 * len(pairs) or len(set(lengths)) < 3):
        return None
    return WordTask(len(texts), [words(text, len(entries(cell))) for text, cell in zip(texts, cells, strict=True)])


def tagged_words(data: LabelledTexts, cells: Sequence[object], options: ReadingOptions, source: str) -> LabelledTexts:
    """The rows of `unlabelled_words`, with the lists of tags in `cells`."""
    task = data.task
    assert isinstance(task, WordTask)
    joined = "".join(cell for cell in spread(cells) if isinstance(cell, str) and items_of(cell) is None)
    list_format = ListFormat(options.label_separator or next((mark for mark in ",;|" if mark in joined), " "))
    lists = [list_format.entries(cell, f"Row {row} of {source}") or None for row, cell in enumerate(cells)]
    for row, (words, own) in enumerate(zip(task.words, lists, strict=True)):
        if own and len(own) != len(words):
            counts = f"{counted(len(words), 'word')} and {counted(len(own), 'tag')}"
            raise InputError(f"Row {row} of {source} has {counts}. Give one for each.")
    if unlabelled := lists.count(None):
        logger.warning(f"Set aside {counted(unlabelled, 'unlabelled row')}.")
    class_of = _classes_of(lists, options, source)
    names = [[class_of[entry] for entry in own or ()] for own in lists]
    classes, scheme = iob.tag_order(class_of.values()), iob.scheme_of(spread(names))
    for row, sentence in enumerate(names):
        if stray := [tag for tag in sentence if tag[0] not in scheme + iob.OUTSIDE]:
            raise InputError(f"Row {row} of {source} has the tag {stray[0]!r}, unlike the others. {_SCHEME}")
    if len(classes) > 2 * MAX_TYPES + 1:
        raise InputError(f"{source} has {len(classes) // 2:,} types of entity, and the limit is {MAX_TYPES}.")
    tags = task.item_classes(list(map(iob.from_scheme, names)), classes)
    is_iob1 = scheme == iob.IOB and iob.is_iob1(tags, task.is_first)
    task = replace(task, class_of=class_of, list_format=list_format, is_iob1=is_iob1, scheme=scheme)
    valid = iob.as_iob2(tags, task.is_first)
    if not task.is_iob1 and (rows := np.flatnonzero(task.any_item(valid != tags)).tolist()):
        logger.warning(f"An entity starts with I- in row {listed(rows, 5)} of {source}. That is read as B-.")
    return replace(data, task=task).with_labels(classes, valid, lists)


def _classes_of(lists: Sequence[list[object] | None], options: ReadingOptions, source: str) -> dict[object, str]:
    entries = [entry for entry, _ in Counter(chain.from_iterable(filter(None, lists))).most_common()]
    written = numbered_classes(entries, options.classes) or {entry: cell_text(entry) for entry in entries}
    names = {entry: iob.any_spelling(name) or "" for entry, name in written.items()}
    if options.classes:
        allowed = {iob.any_spelling(name) for name in options.classes} | {f"B-{name}" for name in options.classes}
        others = {name for name in names.values() if name[2:] and not allowed & {name, f"B-{name[2:]}"}}
        names = {entry: "" if name in others else name for entry, name in names.items()}
    for row, tags in enumerate(lists if "" in names.values() else ()):
        if unknown := [written[tag] for tag in tags or () if not names[tag]]:
            advice = "It is not among --classes." if iob.any_spelling(unknown[0]) else _SCHEME
            advice = "Name the tags in order, as in --classes O B-PER I-PER." if unknown[0].isdecimal() else advice
            raise InputError(f"Row {row} of {source} has the tag {listed(unknown[:1])}. {advice}")
    # Of types that differ only in case or form, the commonest spelling stands.
    types = {normalise(name[2:]): name[2:] for name in reversed(names.values())}
    report_stray_labels(filter(None, types.values()))
    return {entry: name[:2] + types[normalise(name[2:])] for entry, name in names.items() if name}
