"""Two models' predictions in, a comparison out."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hf_lld.audit.comparison.difference import FIRST, NEITHER, SECOND, paired_difference
from hf_lld.audit.comparison.numbering import require_same_numbering
from hf_lld.audit.comparison.result import Comparison
from hf_lld.audit.review.queue import Queue
from hf_lld.audit.review.sample import fair_sample
from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import Table, is_table, read_table, table_of
from hf_lld.labels.annotations import Picked, Reviews
from hf_lld.labels.classes import class_names, label_ids
from hf_lld.labels.copies import group_texts
from hf_lld.labels.fields import Field
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.columns import require_field
from hf_lld.labels.reading.from_python import as_names, class_id_order
from hf_lld.labels.reading.tables import labelled_rows
from hf_lld.labels.reviews.files import Reviewed, with_reviews
from hf_lld.labels.texts import LabelledTexts
from hf_lld.python_wording import worded_for_python
from hf_lld.wording import counted, listed

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)


@worded_for_python(*asdict(ReadingOptions()))
def compare_models(
    data: "pd.DataFrame | Dataset | PathLike",
    prediction_column: Sequence[str],
    *,
    reviewed: Reviewed | None = None,
    trust_labels: bool = False,
    **reading: object,
) -> Comparison:
    """Tell which of two models is the more accurate, on test labels that may be wrong.

    The labels alone name no winner, since wrong ones can favour either model. Review the top of the comparison's queue
    and pass it as `reviewed`, or say that the labels are right with `trust_labels`.

    Args:
        data: A table or a file with texts, one class for each, and two models' predictions.
        prediction_column: The names of the two columns of predictions. The difference is the second less the first.
        reviewed: Checked labels, as for [`audit_labels`]. Those that follow the comparison's queue speak for the rest.
        trust_labels: Whether to name a winner by the labels alone. A fair sample of reviews still overrules them.
        reading: The flags for reading, by their names: `text_column`, `label_column`, `id_column`, `classes` and so on.

    Example:
    ```python
    comparison = compare_models(frame, ["old", "new"])
    comparison.save("comparison")  # queue.csv, summary.json, report.html
    compare_models(frame, ["old", "new"], reviewed="reviewed.csv").summary["better"]
    ```
    """
    options = ReadingOptions(**reading)  # type: ignore[arg-type]
    return run_comparison(data, prediction_column, options, reviewed, trust_labels)


def run_comparison(
    data: "pd.DataFrame | Dataset | PathLike",
    prediction_column: Sequence[str],
    options: ReadingOptions,
    reviewed: Reviewed | None,
    trust_labels: bool,
) -> Comparison:
    """Read the data and compare the two models, for the commands and for [`compare_models`]."""
    names = as_names(prediction_column)
    table = table_of(data) if is_table(data) else read_table(data, encoding=options.encoding)
    fields = [require_field(table, name, "prediction") for name in names]
    if len(fields) != 2 or fields[0] == fields[1]:
        raise InputError(f"Name two different columns, with a --prediction-column for each; got {listed(names)}.")
    rows = _rows_without_predictions(table, fields, options, is_stored=not is_table(data))

    classes_by_id = class_id_order(data, rows)
    first, second = (
        _predicted_names(_cells_of_each_text(field, table, rows), name, rows, options, classes_by_id)
        for field, name in zip(fields, names, strict=True)
    )
    rows = rows.with_classes([name for name in first + second if name])
    rows = with_reviews(rows, reviewed)
    predictions = np.stack([label_ids(first, rows.classes), label_ids(second, rows.classes)])
    return _compare(rows, names, predictions, trust_labels)


def with_more_reviews(comparison: Comparison, reviewed: Reviewed) -> Comparison:
    """Return a comparison with these reviews added to its own, without reading the data again."""
    rows = with_reviews(comparison.data, reviewed)
    # A review may add a class, which moves the others. The id -1, for no answer, takes the last entry.
    new_ids = np.append(label_ids(comparison.data.classes, rows.classes), -1)
    return _compare(rows, comparison.names, new_ids[comparison.predictions], comparison.trust_labels)


def _rows_without_predictions(
    table: Table, prediction_fields: Sequence[Field], options: ReadingOptions, is_stored: bool
) -> LabelledTexts:
    """Read a table's texts and labels, without the columns of predictions, which could be taken for either.

    `is_stored` says whether the table came from a path, so that a command could read it again.
    """
    prediction_names = {field.name for field in prediction_fields}
    other_columns = {name: cells for name, cells in table.columns.items() if name not in prediction_names}
    rows = labelled_rows(Table(table.source, other_columns), options)
    if rows.task.marks_name:
        raise InputError(f"A comparison needs one class for each text, and these rows have {rows.task.marks_name}.")
    if rows.origin is None:
        return rows
    return replace(rows, origin=replace(rows.origin, is_stored=is_stored))


def _cells_of_each_text(field: Field, table: Table, rows: LabelledTexts) -> list[str]:
    """Return a field's cell for each of the `rows`. With several annotators, the table has more lines than that."""
    cells = field.texts(table)
    table_rows = rows.crowd.shown_rows if rows.crowd else range(len(rows))
    return [cells[row] for row in table_rows]


def _predicted_names(
    cells: list[str], column: str, data: LabelledTexts, options: ReadingOptions, classes_by_id: Sequence[str]
) -> list[str | None]:
    """Read a column of predictions as class names, or `None` for a blank. Warn of any that are no class of `data`.

    Args:
        cells: Each row's prediction, as it is written.
        column: The column's name, for messages.
        data: The rows and their labels.
        options: How the labels were read.
        classes_by_id: The classes in the order in which a `ClassLabel` numbers them, if the data has one.
    """
    cells = _checked_numbering(cells, column, data, classes_by_id)
    names = class_names(cells, replace(options, minus_one_is_label="-1" in data.classes), "answer")
    unknown_rows = np.flatnonzero(label_ids(names, data.classes) < 0)
    if len(unknown_rows) == len(names):
        raise InputError(
            f"No prediction in {column!r} ({listed(dict.fromkeys(cells), 5)}) is a class ({listed(data.classes, 5)}). "
            "Write predictions as the labels are written."
        )
    if len(unknown_rows):
        unknown = listed(dict.fromkeys(cells[row] for row in unknown_rows), 5)
        count = counted(len(unknown_rows), "row")
        logger.warning(f"The column {column!r} counts as wrong in {count}, because no row has the label {unknown}.")
    return names


def _checked_numbering(cells: list[str], column: str, data: LabelledTexts, classes_by_id: Sequence[str]) -> list[str]:
    """Refuse predictions that are numbered otherwise than the labels, and turn a `ClassLabel`'s ids into its names."""
    labels = [data.classes[label] if label >= 0 else "" for label in data.given.tolist()]
    if (label_ids(cells, data.classes) >= 0).any():
        require_same_numbering(column, cells, labels)
        return cells
    if not classes_by_id:
        return cells
    id_of_name = {name: str(position) for position, name in enumerate(classes_by_id)}
    require_same_numbering(column, cells, [id_of_name.get(name, "") for name in labels])
    name_of_id = {class_id: name for name, class_id in id_of_name.items()}
    return [name_of_id.get(cell, cell) for cell in cells]


def _compare(data: LabelledTexts, names: list[str], predictions: np.ndarray, trust_labels: bool) -> Comparison:
    """Estimate the difference between two models by the reviews in `data`, and queue the rows that are still open.

    `predictions` is `(2, rows)`, with each model's class id for each row, or -1.
    """
    is_scored = (data.is_labelled | data.is_reviewed) & ~data.dropped
    differing = np.flatnonzero(is_scored & (predictions[0] != predictions[1]))
    queued = _queue_order(data, differing)
    positions = np.zeros(len(data), dtype=np.int64)
    positions[queued] = np.arange(1, len(queued) + 1)
    data = replace(data, reviews=_placed(data.reviews, positions), drops=_placed(data.drops, positions))

    is_sampled = np.isin(differing, _fairly_sampled_rows(data))
    possible_answers = len(data.classes)
    if (predictions < 0).any():
        # A blank answer is like one more class, which lets both models be wrong on a row.
        possible_answers += 1
    difference = paired_difference(
        claimed=_outcomes(predictions, data.given)[differing],
        reviewed=_outcomes(predictions, data.reviewed)[differing],
        sampled=is_sampled,
        rows=int(np.count_nonzero(is_scored)),
        classes=possible_answers,
        trust_labels=trust_labels,
    )

    still_open = queued[~data.is_reviewed[queued]]
    return Comparison(
        data=data,
        names=names,
        predictions=predictions,
        is_scored=is_scored,
        review_queue=Queue(still_open, np.full(len(still_open), Picked.COMPARISON), positions[still_open]),
        sampled_rows=int(np.count_nonzero(is_sampled)),
        difference=difference,
        trust_labels=trust_labels,
    )


def _queue_order(data: LabelledTexts, differing: np.ndarray) -> np.ndarray:
    """Shuffle the labelled rows on which the models differ, by hashes that the order of the rows does not change."""
    # A row that was reviewed because it looked wrong says nothing of the others, and so has no place in the queue.
    chosen = data.reviews.item[np.isin(data.reviews.picked, (Picked.HAND, Picked.DISPUTE, Picked.UNCERTAIN))]
    rows = differing[~np.isin(differing, chosen) & data.is_labelled[differing]]
    _, hash_ranks = group_texts(_with_copy_numbers(data.texts[row] for row in rows))
    return rows[np.argsort(hash_ranks)]


def _with_copy_numbers(texts: Iterable[str]) -> Iterator[str]:
    """Put before each text how often it has occurred so far, so that copies of a text get different hashes."""
    seen: Counter[str] = Counter()
    for text in texts:
        seen[text] += 1
        yield f"{seen[text]} {text}"


def _placed(reviews: Reviews, positions: np.ndarray) -> Reviews:
    """Give each review its row's position in the comparison's queue. One without any counts as picked by hand."""
    places = positions[reviews.item]
    return replace(reviews, picked=np.where(places > 0, Picked.COMPARISON, Picked.HAND), position=places)


def _fairly_sampled_rows(data: LabelledTexts) -> np.ndarray:
    """Return the reviewed rows that are a fair sample of the comparison's queue, all of which is drawn at random."""
    reviews = data.reviews
    as_drawn = replace(reviews, picked=np.where(reviews.position > 0, Picked.RANDOM, Picked.HAND))
    return reviews.item[fair_sample(as_drawn, data.given)]


def _outcomes(predictions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Say for each row which model is right by these `labels`: `FIRST`, `SECOND` or `NEITHER`, or -1 for no label."""
    conditions = [labels < 0, predictions[0] == labels, predictions[1] == labels]
    return np.select(conditions, [-1, FIRST, SECOND], default=NEITHER)
