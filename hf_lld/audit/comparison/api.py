"""Two models' predictions in, a comparison out."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hf_lld.audit.comparison.difference import paired_difference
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
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.columns import require_field
from hf_lld.labels.reading.from_python import as_names, class_id_order
from hf_lld.labels.reading.tables import labelled_rows
from hf_lld.labels.reviews.files import Reviewed, with_reviews
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)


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
    options, names = ReadingOptions(**reading), as_names(prediction_column)  # type: ignore[arg-type]
    table = table_of(data) if is_table(data) else read_table(data, encoding=options.encoding)
    fields = [require_field(table, name, "prediction") for name in names]
    if len(fields) != 2 or fields[0] == fields[1]:
        raise InputError(f"Name two different columns, with a --prediction-column for each; got {listed(names)}.")
    # Predictions must not be taken for the labels or the texts.
    others = {name: cells for name, cells in table.columns.items() if name not in (field.name for field in fields)}
    rows = labelled_rows(Table(table.source, others), options)
    if rows.task.marks_name:
        raise InputError(f"compare is for one class a text, and these rows have {rows.task.marks_name}.")
    rows = replace(rows, origin=rows.origin and replace(rows.origin, is_stored=not is_table(data)))
    shown, by_id = rows.crowd.shown_rows if rows.crowd else range(len(rows)), class_id_order(data, rows)
    cells = [field.texts(table) for field in fields]
    answers = [
        _answers([own[row] for row in shown], name, rows, options, by_id)
        for own, name in zip(cells, names, strict=True)
    ]
    rows = with_reviews(rows.with_classes([*filter(None, answers[0] + answers[1])]), reviewed)
    predictions = np.stack([label_ids(own, rows.classes) for own in answers])
    return _compare(rows, names, predictions, trust_labels)


def _answers(
    cells: list[str], column: str, data: LabelledTexts, options: ReadingOptions, by_id: Sequence[str]
) -> list[str | None]:
    """Each row's predicted class. `by_id` has the classes as a `ClassLabel` numbers them."""
    labels = [data.classes[label] if label >= 0 else "" for label in data.given.tolist()]
    if by_id and (label_ids(cells, data.classes) < 0).all():
        id_of = {name: str(position) for position, name in enumerate(by_id)}
        require_same_numbering(column, cells, [id_of.get(name, "") for name in labels])
        name_of = {number: name for name, number in id_of.items()}
        cells = [name_of.get(cell, cell) for cell in cells]
    elif (label_ids(cells, data.classes) >= 0).any():
        require_same_numbering(column, cells, labels)
    answers = class_names(cells, replace(options, minus_one_is_label="-1" in data.classes), "answer")
    if (is_unknown := label_ids(answers, data.classes) < 0).all():
        raise InputError(
            f"No prediction in {column!r} ({listed(dict.fromkeys(cells), 5)}) is a class ({listed(data.classes, 5)}). "
            "Write predictions as the labels are written."
        )
    if is_unknown.any():
        unknown = listed(dict.fromkeys(cells[row] for row in np.flatnonzero(is_unknown)), 5)
        logger.warning(f"{column!r} is wrong in {counted(is_unknown.sum(), 'row')}, as no row has the label {unknown}.")
    return answers


def _compare(data: LabelledTexts, names: list[str], predictions: np.ndarray, trust_labels: bool) -> Comparison:
    is_scored = (data.is_labelled | data.is_reviewed) & ~data.dropped
    differing = np.flatnonzero(is_scored & (predictions[0] != predictions[1]))
    # A row that was chosen for its looks says nothing of the others, and so has no place in the queue.
    chosen = data.reviews.item[np.isin(data.reviews.picked, (Picked.HAND, Picked.DISPUTE, Picked.UNCERTAIN))]
    drawn = differing[~np.isin(differing, chosen) & data.is_labelled[differing]]
    drawn = drawn[np.argsort(group_texts(_numbered(data.texts[row] for row in drawn))[1])]
    positions = np.zeros(len(data), dtype=np.int64)
    positions[drawn] = np.arange(len(drawn)) + 1
    reviews, drops = (_placed(each, positions) for each in (data.reviews, data.drops))
    as_drawn = replace(reviews, picked=np.where(reviews.position, Picked.RANDOM, Picked.HAND))
    is_sampled = np.isin(differing, reviews.item[fair_sample(as_drawn, data.given)])

    def outcomes(labels: np.ndarray) -> np.ndarray:
        return np.select([labels < 0, *(predictions == labels)], [-1, 0, 1], 2)[differing]

    classes = len(data.classes)
    if (predictions < 0).any():
        # A blank answer is like one more class, which lets both models be wrong on a row.
        classes += 1
    difference = paired_difference(
        outcomes(data.given), outcomes(data.reviewed), is_sampled, int(is_scored.sum()), classes, trust_labels
    )
    data, rows = replace(data, reviews=reviews, drops=drops), drawn[~data.is_reviewed[drawn]]
    queue = Queue(rows, np.full(len(rows), Picked.COMPARISON), positions[rows])
    return Comparison(data, names, predictions, is_scored, queue, int(is_sampled.sum()), difference, trust_labels)


def _placed(reviews: Reviews, positions: np.ndarray) -> Reviews:
    """With their places in this queue, whichever they came from."""
    places = positions[reviews.item]
    return replace(reviews, picked=np.where(places, Picked.COMPARISON, Picked.HAND), position=places)


def _numbered(texts: Iterable[str]) -> Iterator[str]:
    """Their hashes give an order that is random, even among copies, and that the order of the rows does not change."""
    seen: Counter[str] = Counter()
    for text in texts:
        seen[text] += 1
        yield f"{seen[text]} {text}"
