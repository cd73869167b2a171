"""Read Prodigy's exports.

Each row is a task. Its `answer` is a verdict, which accepts, rejects or ignores a proposed `label`, the options that
were chosen in `accept`, or the `spans`.
"""

import logging
import re
from typing import Any, NamedTuple

from hf_lld.io.cells import text_column
from hf_lld.io.tables import Table
from hf_lld.labels.fields import Field, LabelField
from hf_lld.labels.reading.layout import Layout
from hf_lld.wording import counted

logger = logging.getLogger(__name__)

_VERDICTS = {"accept", "reject", "ignore"}
_SESSION_TIME = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d$")
# With this many labels asked about for each text on average, the labels are tags.
_LEAST_LABELS_A_TEXT = 1.25


def prodigy_layout(table: Table, fields: list[Field]) -> Layout | None:
    """Return the layout of a Prodigy export with these `fields`, or `None` if the table is no such export."""
    columns = [name for name in ("accept", "label", "spans") if name in table.columns]
    verdicts = _distinct_values(table, "answer")
    if not columns or not verdicts or not verdicts <= _VERDICTS:
        return None
    views = _distinct_values(table, "_view_id")
    texts = [field for field in fields if not field.column.startswith(("_", "config"))]
    if views == {"ner"}:
        advice = "Merge them into whole annotations with `prodigy ner.silver-to-gold`."
        return Layout("Prodigy", texts, [], f"has Prodigy's verdicts on single spans. {advice}")
    verdict = Field("answer")
    annotator = _annotator_field(table)
    if columns[0] == "label" and len(set(table.columns["label"])) == 1:
        # Every row was asked about the same label, so the verdict is the class.
        return Layout("Prodigy", texts, [LabelField(verdict, annotator, verdict, rejections=("ignore",))])
    # Beside a class, spans only show what a pattern matched, unless one page asked for both.
    asked = columns if "blocks" in views else columns[:1]
    labels = [
        LabelField(Field(name), annotator, verdict, rejections=("reject", "ignore"), acceptance="accept")
        for name in asked
    ]
    return Layout("Prodigy", texts, labels)


def _distinct_values(table: Table, column: str) -> set[str]:
    """Return a column's values other than a blank. A column that the table lacks has none."""
    return set(table.columns.get(column, ())) - {""}


class _Sessions(Field):
    """The field that names each annotator's session."""

    def texts(self, table: Table) -> list[str]:
        """Return each row's annotator. Prodigy names an unnamed session by its time, and all of those count as one."""
        return [_SESSION_TIME.sub("default", name) for name in super().texts(table)]


def _annotator_field(table: Table) -> Field | None:
    """Return the field that says who answered, if the export has one."""
    return _Sessions("_annotator_id") if "_annotator_id" in table.columns else None


class _Verdicts(NamedTuple):
    """One annotator's verdict on each label of one text, and the first of the rows that hold them."""

    first_row: int
    by_label: dict[str, str]

    def accepted_labels(self) -> list[str]:
        """Return the labels that were accepted."""
        return [label for label, verdict in self.by_label.items() if verdict == "accept"]

    def judged_labels(self) -> list[str]:
        """Return the labels that were not ignored."""
        return [label for label, verdict in self.by_label.items() if verdict != "ignore"]


def merged_verdicts(table: Table) -> Table:
    """Turn verdicts on several labels of each text into a task for each text, with its accepted tags in `accept`.

    A table that has such tasks already, or about one label a text, is returned as it is.
    """
    tasks = _verdicts_of_each_text(table)
    label_count = sum(len(task.by_label) for task in tasks)
    if "accept" in table.columns or label_count < _LEAST_LABELS_A_TEXT * len(tasks):
        return table
    logger.warning(
        f"{table.source} has Prodigy's verdicts on several labels for each text, which are read as the tags of "
        f"{counted(len(tasks), 'row')}. A tag that was not asked about counts as absent."
    )
    columns: dict[str, list[Any]] = {}
    for name in table.columns:
        if name not in ("label", "_view_id"):
            cells = Field(name).values(table)
            columns[name] = [cells[task.first_row] for task in tasks]
    columns["options"] = [[{"id": label, "text": label} for label in task.judged_labels()] for task in tasks]
    columns["accept"] = [task.accepted_labels() for task in tasks]
    columns["answer"] = ["accept" if task.judged_labels() else "ignore" for task in tasks]
    return Table(table.source, {name: text_column(cells) for name, cells in columns.items()})


def _verdicts_of_each_text(table: Table) -> list[_Verdicts]:
    """Group the rows' verdicts by their text and annotator. A later verdict on a label replaces an earlier one."""
    annotator = _annotator_field(table)
    annotators = annotator.texts(table) if annotator else [""] * len(table)
    tasks: dict[tuple[str, str], _Verdicts] = {}
    for row, text in enumerate(table.columns["text"]):
        task = tasks.setdefault((text, annotators[row]), _Verdicts(row, {}))
        label = table.columns["label"][row]
        task.by_label[label] = table.columns["answer"][row]
    return list(tasks.values())
