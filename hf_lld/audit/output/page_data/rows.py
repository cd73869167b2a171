"""What the page knows of the rows before any review: their texts, labels and copies."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hf_lld.audit.result import AuditResult
from hf_lld.audit.review.queue import MIN_SAMPLE
from hf_lld.audit.review.sample import MAX_ONE_SIDED_GAPS
from hf_lld.io.cells import cell_text
from hf_lld.labels.classes import NO_LABEL_MARKS
from hf_lld.labels.kinds.offsets import UTF16
from hf_lld.labels.kinds.spans import SpannedText
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.reviews.lines import id_heading
from hf_lld.labels.texts import LabelledTexts

# The page parses a chunk of texts when it first needs one, so it opens without reading them all.
CHUNK_ROWS = 1_000
# A browser's tab cannot hold much more. Beyond this, the longest texts outside the review queue are cut.
MAX_TEXT_CHARACTERS = 150_000_000
PREVIEW_CHARACTERS = 300
MOST_TEST_COPIES = 1_000


def audit_facts(audit: AuditResult, summary: dict[str, Any]) -> dict[str, object]:
    """Gather what only an audit's page knows of the rows."""
    duplicates = [{**group, "text": group["text"][:PREVIEW_CHARACTERS]} for group in summary["conflicting_duplicates"]]
    return {
        "fingerprint": fingerprint(audit.data, audit.labels),
        "copies": _groups_of_copies(audit),
        "conflictingDuplicates": duplicates,
        "checks": _check_findings(audit),
    }


def comparison_facts(data: LabelledTexts, predictions: np.ndarray) -> dict[str, object]:
    """Gather what only a comparison's page knows. `predictions` is `(2, rows)`, with class ids or -1 for no answer."""
    # Sorting hides which model gave which answer.
    options = np.sort(predictions, axis=0).T
    differing = np.flatnonzero(options[:, 0] != options[:, 1])
    names = np.array([*data.classes, ""], dtype=object)
    labels_and_options = zip(data.given_names, names[options].tolist(), strict=True)
    return {
        # Other models, or an audit, draw another queue from the same rows, and so keep their decisions apart.
        "fingerprint": f"comparison-{fingerprint(data, map(list, labels_and_options))}",
        "options": dict(zip(differing.tolist(), options[differing].tolist(), strict=True)),
        # A review counts for its own row alone here.
        "copies": [],
    }


def fingerprint(data: LabelledTexts, labels: Iterable[object]) -> str:
    """Hash the texts and their labels, so that decisions carry over to a later page of the same data."""
    digest = hashlib.sha256()
    for text, label in zip(data.texts or [""] * len(data), map(cell_text, labels), strict=True):
        digest.update(f"{len(text)},{len(label)},{text}{label}".encode(errors="surrogatepass"))
    return digest.hexdigest()[:32]


def _groups_of_copies(audit: AuditResult) -> list[list[int]]:
    """List the groups of rows in which a review of one decides all: those with the same text and as many items."""
    item_counts = np.diff(audit.data.task.starts)
    keys = audit.copies * (item_counts.max() + 1) + item_counts
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    rows_of_group: dict[int, list[int]] = {}
    for row in np.flatnonzero(sizes[groups] > 1).tolist():
        rows_of_group.setdefault(int(groups[row]), []).append(row)
    return list(rows_of_group.values())


def _check_findings(audit: AuditResult) -> dict[str, list[Any]]:
    """List the outliers, strangest first; each duplicate with its first row; and the test rows that are copies."""
    strangest_first = np.argsort(-audit.outliers.scores, kind="stable")
    outlier_count = np.count_nonzero(audit.outliers.is_outlier)
    return {
        "strays": strangest_first[:outlier_count].tolist(),
        "duplicates": [(row, first) for row, first in enumerate(audit.duplicate_of.tolist()) if first >= 0],
        "testCopies": _test_copies(audit.test),
    }


def _test_copies(test: AuditResult | None) -> list[tuple[int, str, int]]:
    """List the test rows that copy a training row, each as its number, the start of its text, and that training row."""
    if test is None or test.train_rows is None:
        return []
    copied = np.flatnonzero(test.train_rows >= 0)[:MOST_TEST_COPIES].tolist()
    return [(row, test.data.texts[row][:PREVIEW_CHARACTERS], int(test.train_rows[row])) for row in copied]


class TextCuts(NamedTuple):
    """The `rows` whose texts the page cuts, and the most characters that each of those texts keeps."""

    rows: set[int]
    length: int

    def shown(self, text: str, row: int) -> str:
        """Return one of a row's texts as the page shows it."""
        if row in self.rows and len(text) > self.length:
            return text[: self.length] + "…"
        return text


def text_cuts(data: LabelledTexts, kept_whole: np.ndarray) -> TextCuts:
    """Find a length at which all texts fit in the page, and the rows, apart from `kept_whole`, that exceed it."""
    if not data.columns:
        return TextCuts(set(), 0)
    lengths = np.array([[len(text) for text in texts] for texts in data.columns.values()], dtype=np.int64)
    limit = int(lengths.max(initial=0))
    while np.minimum(lengths, limit).sum() > MAX_TEXT_CHARACTERS:
        limit = limit * 9 // 10
    too_long = np.flatnonzero((lengths > limit).any(axis=0))
    return TextCuts(set(too_long.tolist()) - set(kept_whole.tolist()), limit)


def row_facts(data: LabelledTexts, cuts: TextCuts) -> dict[str, object]:
    """Gather what any kind of page needs to know of the rows, apart from their texts."""
    return {
        "classes": data.classes,
        "classTitles": data.class_titles,
        "kinds": data.task.kinds(data.classes),
        "ownKinds": _own_kinds(data),
        "given": data.task.ids(data.given, data.classes),
        "leastReviews": MIN_SAMPLE,
        "harmlessSkipShare": MAX_ONE_SIDED_GAPS,
        "noLabelMarks": sorted(NO_LABEL_MARKS),
        "textColumns": list(data.columns),
        "idColumn": id_heading(data),
        "annotatorNames": list(data.crowd.names) if data.crowd else [],
        "chunkRows": CHUNK_ROWS,
        "cutRows": sorted(cuts.rows),
    }


def _own_kinds(data: LabelledTexts) -> list[str]:
    """Name the classes, tags or types that the given labels have or the user named, as opposed to a review."""
    used = set(data.task.marks(data.given).kind.tolist())
    kinds = data.task.kinds(data.classes)
    return [name for position, name in enumerate(kinds) if position in used or name in data.allowed_classes]


def text_chunks(data: LabelledTexts, cuts: TextCuts) -> Iterator[dict[str, object]]:
    """Yield the texts of `CHUNK_ROWS` rows at a time, with any ids, second opinions, annotators' answers and words."""
    answers = data.annotations.of_each_item(len(data)) if data.crowd else None
    for start in range(0, len(data), CHUNK_ROWS):
        stop = min(start + CHUNK_ROWS, len(data))
        rows = range(start, stop)
        chunk: dict[str, object] = {
            "texts": [[cuts.shown(texts[row], row) for row in rows] for texts in data.columns.values()],
            "ids": None if data.ids is None else [data.ids[row] for row in rows],
            "opinions": data.second_opinion[start:stop],
            "answers": None if answers is None else answers[start:stop],
        }
        if isinstance(data.task, WordTask):
            chunk["words"] = data.task.words[start:stop]
            if data.task.spans:
                chunk["spans"] = [_spans(data.task.spans[row], cuts.shown(data.texts[row], row)) for row in rows]
        yield chunk


def _spans(row: SpannedText, shown_text: str) -> dict[str, object]:
    """Say where a row's given spans lie, in the UTF-16 units that JavaScript counts.

    The record also has the `text` that they count if that is not the one shown, and `offsets` if the file counts in
    another unit. Those are the file's offset at each position of the text.
    """
    positions = UTF16.offsets(row.text)
    record: dict[str, object] = {
        "given": [(positions[span.start], positions[span.end]) for span in row.given if row.words_of(span)]
    }
    if row.text != shown_text:
        record["text"] = row.text
    offsets = row.unit.offsets(row.text)
    if offsets != positions:
        record["offsets"] = np.repeat(offsets, [*np.diff(positions), 1]).tolist()
    return record
