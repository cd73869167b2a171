"""The columns of `issues.csv` and `queue.csv`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from hf_lld.audit.output.changes import Changes
from hf_lld.audit.result import AuditResult
from hf_lld.io.cells import plain_values
from hf_lld.io.headers import name_key
from hf_lld.labels.annotations import Picked
from hf_lld.labels.fields import find_field
from hf_lld.labels.kinds.lists import ListTask
from hf_lld.labels.reviews.lines import OUR_COLUMNS, id_heading, picked_names
from hf_lld.labels.task import Marks
from hf_lld.labels.texts import LabelledTexts


def issue_columns(audit: AuditResult) -> dict[str, list[Any]]:
    """Return the columns of `issues.csv`, which has every row, the most suspect first."""
    columns: dict[str, Sequence[Any]] = {
        "row": range(len(audit)),
        "text": [""] * len(audit) if audit.texts is None else audit.texts,
        "label": audit.labels,
        "suggested_label": audit.suggested_labels,
        "score": rounded_scores(audit),
        "flagged": audit.flagged.tolist(),
        **_list_columns(audit),
        "alternative": audit.data.task.typed(audit.alternatives, audit.classes, audit.given, audit.labels),
        **_check_columns(audit),
        **_input_columns(audit.data),
    }
    order = np.argsort(-audit.scores, kind="stable").tolist()
    return {name: [values[row] for row in order] for name, values in columns.items()}


def rounded_scores(audit: AuditResult) -> list[float]:
    """Return each row's score to seven significant digits, so that the tiniest scores still rank their rows."""
    return [float(f"{score:.7g}") for score in audit.scores.tolist()]


def queue_columns(audit: AuditResult) -> dict[str, Sequence[object]]:
    """Return the columns of `queue.csv`: the rows to review, in order, with blanks for the reviewer to fill in."""
    data = audit.data
    queue = audit.review_queue
    rows = queue.item.tolist()
    task, items = data.task.select(queue.item)
    # A disputed row that is not flagged has its own label for a suggestion, so its alternative is shown instead.
    shows_alternative = np.isin(queue.picked, (Picked.DISPUTE, Picked.UNCERTAIN)) & ~audit.flagged[rows]
    suggested = np.where(task.for_items(shows_alternative), audit.alternatives[items], audit.suggested[items])
    columns: dict[str, Sequence[object]] = {
        "row": rows,
        "text": [data.texts[row] if data.columns else "" for row in rows],
        "label": [audit.labels[row] for row in rows],
        "suggested_label": task.to_review(suggested, data.classes),
        "reviewed_label": [""] * len(rows),
        "picked": picked_names(queue.picked),
        # An unlabelled row has the position 0, as it is no part of a sample.
        "queue_position": [position or "" for position in queue.position.tolist()],
    }
    if data.ids is not None:
        columns[str(id_heading(data))] = [data.ids[row] for row in rows]
    columns["drop"] = [""] * len(rows)
    return columns


def _list_columns(audit: AuditResult) -> dict[str, Sequence[object]]:
    """Return the columns for labels that are lists: what each lacks, what it has wrongly, and its items' scores."""
    task = audit.data.task
    if not isinstance(task, ListTask):
        return {}
    changes = Changes.of(audit)
    kinds = task.kinds(audit.classes)
    return {
        f"missing_{task.marks_name}": _described_by_row(changes.added, task, kinds),
        f"wrong_{task.marks_name}": _described_by_row(changes.wrong, task, kinds),
        **task.shown(audit.item_scores),
    }


def _described_by_row(marks: Marks, task: ListTask, kinds: list[str]) -> list[list[str]]:
    """Describe some tags or entities in words, and return for each row the descriptions of those that it has."""
    by_row: list[list[str]] = [[] for _ in range(task.rows)]
    for row, description in zip(task.row_of(marks.first).tolist(), task.described(marks, kinds), strict=True):
        by_row[row].append(description)
    return by_row


def _check_columns(audit: AuditResult) -> dict[str, Sequence[object]]:
    """Return the columns that show outliers, duplicates and, in a test set, the copies of training rows."""
    columns: dict[str, Sequence[object]] = {
        "outlier_score": audit.outliers.scores.round(4).tolist(),
        "outlier": audit.outliers.is_outlier.tolist(),
        "duplicate_of": _rows_or_blanks(audit.duplicate_of),
    }
    if audit.train_rows is not None:
        columns["train_row"] = _rows_or_blanks(audit.train_rows)
    return columns


def _rows_or_blanks(rows: np.ndarray) -> list[int | None]:
    """Return row numbers as a list, with `None` in place of -1."""
    return [row if row >= 0 else None for row in rows.tolist()]


def _input_columns(data: LabelledTexts) -> dict[str, Sequence[object]]:
    """Return any ids, and then those columns of the user's table that `text` and `label` do not already show."""
    if data.origin is None:
        return {}
    table = data.origin.table
    labels = data.origin.labels
    already_shown = set(data.columns) if len(data.columns) == 1 else set()
    if labels and labels.holds_labels:
        already_shown.add(labels.field.name)
    columns: dict[str, Sequence[object]] = {}
    ids = find_field(table, data.id_column) if data.id_column else None
    if ids is not None:
        columns[str(id_heading(data))] = ids.values(table)
        already_shown.add(ids.name)
    for name, cells in table.columns.items():
        if name not in already_shown:
            columns[_safe_heading(name, used=columns, input_names=table.columns)] = plain_values(cells)
    return columns


def _safe_heading(name: str, used: Collection[str], input_names: Collection[str]) -> str:
    """Put `input_` before the name of a user's column until it clashes with no other heading.

    `issues.csv` may come back as a review, so a name that would be read there counts as a clash too.

    Args:
        name: The column's own name.
        used: The headings that have been given out.
        input_names: The names of all the user's columns.
    """
    heading = name
    while name_key(heading) in OUR_COLUMNS or heading in used or (heading != name and heading in input_names):
        heading = f"input_{heading}"
    return heading
