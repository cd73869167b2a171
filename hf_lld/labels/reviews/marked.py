"""A table carries reviews of its own if an earlier `clean` marked some of its rows as reviewed."""

import logging

from hf_lld.io.cells import cell_text
from hf_lld.io.tables import Table
from hf_lld.labels.classes import label_ids, marks_no_label
from hf_lld.labels.cleaned import LabelSource, cleaned_columns, earlier_sources
from hf_lld.labels.reading.crowd_rows import earlier_label_column
from hf_lld.labels.task import RowLabel
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted

logger = logging.getLogger(__name__)


def marked_reviews(data: LabelledTexts, table: Table) -> dict[int, RowLabel]:
    """Return the label of each row that `clean` marked as reviewed in the `table` from which `data` was read."""
    columns = cleaned_columns(table)
    if not columns.names:
        return {}
    assert data.origin is not None and data.origin.labels is not None
    labels = data.given_names
    by_text = data.origin.table
    typed = data.origin.labels.answers(by_text).by_row(by_text)
    majority_column = earlier_label_column(data.crowd, table) if data.crowd else None
    if data.crowd and majority_column:
        # The annotators' answers were left as they were, so a reviewed label is only in this column.
        typed = [table.columns[majority_column][row] for row in data.crowd.shown_rows]
        labels = [_class_name(cell_text(cell).strip(), data.classes) for cell in typed]
    sources = earlier_sources(by_text, typed, [label is not None for label in labels])
    rows = [row for row, source in enumerate(sources) if source == LabelSource.REVIEWED]
    reviews: dict[int, RowLabel] = {row: labels[row] for row in rows if labels[row] is not None}
    if reviews:
        sign = f"the value 'reviewed' in {columns.source!r}" if columns.source else "a score of exactly 0 or 1"
        logger.warning(
            f"{table.source} has {counted(len(reviews), 'reviewed label')}, recognised by {sign}. Each is kept."
        )
    return reviews


def _class_name(label: str, classes: list[str]) -> str | None:
    """Return a label as its class is spelled, or `None` if it means no label.

    Any other label stays as it is, since a reviewer may have added a class that no annotator used.
    """
    [class_id] = label_ids([label], classes)
    if class_id >= 0:
        return classes[class_id]
    return None if marks_no_label(label) else label
