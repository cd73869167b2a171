"""The columns of `issues.csv` and `queue.csv`."""

from collections.abc import Sequence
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
from hf_lld.labels.texts import LabelledTexts


def issue_columns(audit: AuditResult) -> dict[str, list[Any]]:
    order, suggested = np.argsort(-audit.scores, kind="stable").tolist(), audit.suggested_labels
    alternatives = audit.data.task.typed(audit.alternatives, audit.classes, audit.given, audit.labels)
    return {
        "row": order,
        "text": [""] * len(audit) if audit.texts is None else [audit.texts[row] for row in order],
        "label": [audit.labels[row] for row in order],
        "suggested_label": [suggested[row] for row in order],
        "score": [float(f"{score:.7g}") for score in audit.scores[order].tolist()],
        "flagged": audit.flagged[order].tolist(),
        **_list_columns(audit, order),
        "alternative": [alternatives[row] for row in order],
        **_check_columns(audit, order),
        **_other_columns(audit.data, order),
    }


def queue_columns(audit: AuditResult) -> dict[str, Sequence[object]]:
    data, queue = audit.data, audit.review_queue
    rows, (task, items) = queue.item.tolist(), data.task.select(queue.item)
    # A dispute is about another class, whether or not the row is flagged.
    is_open_dispute = np.isin(queue.picked, (Picked.DISPUTE, Picked.UNCERTAIN)) & ~audit.flagged[rows]
    suggested = np.where(task.for_items(is_open_dispute), audit.alternatives[items], audit.suggested[items])
    columns: dict[str, Sequence[object]] = {
        "row": rows,
        "text": [data.texts[row] if data.columns else "" for row in rows],
        "label": [audit.labels[row] for row in rows],
        "suggested_label": task.to_review(suggested, data.classes),
        "reviewed_label": [""] * len(rows),
        "picked": picked_names(queue.picked),
        "queue_position": [position or "" for position in queue.position.tolist()],
    }
    if data.ids is not None:
        columns[str(id_heading(data))] = [data.ids[row] for row in rows]
    return {**columns, "drop": [""] * len(rows)}


def _list_columns(audit: AuditResult, order: list[int]) -> dict[str, list[object]]:
    """Where a label is a list: what it lacks, what it has wrongly, and the scores of its items."""
    if not isinstance(task := audit.data.task, ListTask):
        return {}
    changes, kinds = Changes.of(audit), task.kinds(audit.classes)
    added = changes.suggested.where(changes.suggested.found_in(changes.given) != changes.suggested.kind)
    columns: dict[str, list[object]] = {}
    for name, marks in {"missing": added, "wrong": changes.wrong}.items():
        by_row: list[list[str]] = [[] for _ in order]
        for row, text in zip(task.row_of(marks.first).tolist(), task.described(marks, kinds), strict=True):
            by_row[row].append(text)
        columns[f"{name}_{task.marks_name}"] = [by_row[row] for row in order]
    return columns | {name: [values[row] for row in order] for name, values in task.shown(audit.item_scores).items()}


def _check_columns(audit: AuditResult, order: list[int]) -> dict[str, list[object]]:
    links = {"duplicate_of": audit.duplicate_of} | ({} if audit.train_rows is None else {"train_row": audit.train_rows})
    return {
        "outlier_score": audit.outliers.scores[order].round(4).tolist(),
        "outlier": audit.outliers.is_outlier[order].tolist(),
        **{name: [row if row >= 0 else None for row in rows[order].tolist()] for name, rows in links.items()},
    }


def _other_columns(data: LabelledTexts, order: list[int]) -> dict[str, list[object]]:
    """Any ids, and what `text` and `label` do not already show.

    The list may come back as a review, so a name that is read there gets `input_` before it.
    """
    if data.origin is None:
        return {}
    table, labels = data.origin.table, data.origin.labels
    shown = set(data.columns) if len(data.columns) == 1 else set()
    if labels and labels.holds_labels:
        shown.add(labels.field.name)
    columns: dict[str, list[object]] = {}
    if ids := data.id_column and find_field(table, data.id_column):
        columns[str(id_heading(data))] = ids.values(table)
        shown.add(ids.name)
    for own_name in (name for name in table.columns if name not in shown):
        name = own_name
        while name_key(name) in OUR_COLUMNS or name in columns or (name != own_name and name in table.columns):
            name = f"input_{name}"
        columns[name] = plain_values(table.columns[own_name])
    return {name: [values[row] for row in order] for name, values in columns.items()}
