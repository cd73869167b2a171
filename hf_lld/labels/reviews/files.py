"""`with_reviews` adds the labels that people have checked to the data. It is the way into this package."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Union

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike
from hf_lld.io.table_writing import unescape_formula
from hf_lld.labels.annotations import Picked, Reviews
from hf_lld.labels.classes import unknown_labels
from hf_lld.labels.kinds.lists import ListTask
from hf_lld.labels.reviews.lines import ReviewLine
from hf_lld.labels.reviews.rows import Recode, lines_by_row
from hf_lld.labels.reviews.sources import read_review
from hf_lld.labels.reviews.spelling import as_class_name, read_lists, with_class_names
from hf_lld.labels.reviews.typos import require_no_typos
from hf_lld.labels.task import RowLabel, Task
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

if TYPE_CHECKING:
    from datasets import Dataset
    from transformers import PreTrainedTokenizerBase

logger = logging.getLogger(__name__)

OneReview = Union[PathLike, Mapping[int, object], pd.DataFrame, "Dataset"]
Reviewed = OneReview | Sequence[OneReview]


class _Decision(NamedTuple):
    """What a reviewer decided about one row.

    Attributes:
        label: The right label in class names. Junk has none.
        picked: How the row came to be reviewed.
        position: The row's place in the review queue, from 1, or 0 if none is recorded.
    """

    label: RowLabel
    picked: Picked
    position: int = 0


class _Outcome(NamedTuple):
    """The decision on each row of one review, the classes with any that it adds, and the task with any exact spans."""

    decisions: dict[int, _Decision]
    classes: list[str]
    task: Task


def with_reviews(
    data: LabelledTexts, reviewed: Reviewed | None, *, accept_ids: bool = False, recode: Recode | None = None
) -> LabelledTexts:
    """Return the data with some labels checked, and with any class that a reviewer added.

    Args:
        data: Rows whose own reviews stay, unless a new one differs. A row that their table marks as reviewed counts
            as checked by hand.
        reviewed: A reviewed file or table, `{row: label}`, or a list of those, in which the later wins.
        accept_ids: Whether the classes are a model's outputs. None can then be added, and a label may be a class id.
            An integer in a mapping always is.
        recode: What became of each text, if the data has them only as decoded tokens or cut short.
    """
    marked_labels = data.origin.marked_reviews if data.origin else {}
    if reviewed is None and (not marked_labels or len(data.reviews.item)):
        return data
    decisions = {row: _Decision(label, Picked.HAND) for row, label in marked_labels.items()}
    decisions |= _earlier_decisions(data)
    # A class that was added in a marked row is in use, whatever it looks like.
    known_classes = [*data.classes, *unknown_labels(_classes_in(marked_labels.values()), data.classes)]
    classes = known_classes
    for review in _each_review(reviewed):
        source, lines = read_review(review, data, accept_ids, recode)
        if isinstance(data.task, ListTask):
            outcome = _decide_lists(lines, data, data.task, classes, source, accept_ids, recode)
        else:
            outcome = _decide_classes(lines, data, classes, source, accept_ids, recode)
        classes = outcome.classes
        data = replace(data, task=outcome.task)
        _require_no_typos(data, known_classes, classes, source)
        decisions = _merged(decisions, outcome.decisions, marked_labels, source)
    return _with_decisions(data, decisions)


def recoded(tokenizer: "PreTrainedTokenizerBase", text: str) -> str:
    """Return what is left of a reviewed file's text after it is tokenized and decoded again."""
    token_ids = tokenizer(unescape_formula(text), verbose=False)["input_ids"]
    return tokenizer.decode(token_ids, skip_special_tokens=True)


def _each_review(reviewed: Reviewed | None) -> Sequence[object]:
    """Return the reviews as a sequence, whether there are none, one or several."""
    if reviewed is None:
        return []
    return reviewed if isinstance(reviewed, list | tuple) else [reviewed]


def _classes_in(labels: Iterable[RowLabel]) -> set[str]:
    """Return the class names that occur in some rows' labels, each of which is a name, a list of names or `None`."""
    names = set()
    for label in labels:
        if isinstance(label, str):
            names.add(label)
        elif label is not None:
            names.update(label)
    return names


def _earlier_decisions(data: LabelledTexts) -> dict[int, _Decision]:
    """Return the decision on each row that the data already has a review for, or has marked as junk."""
    reviews = data.reviews
    rows, first_entries = np.unique(data.task.row_of(reviews.item), return_index=True)
    task, items = data.task.select(rows)
    labels = task.names(data.reviewed[items], data.classes)
    decisions = {}
    for row, entry, label in zip(rows.tolist(), first_entries, labels, strict=True):
        decisions[row] = _Decision(label, Picked(reviews.picked[entry]), int(reviews.position[entry]))
    for row, picked, position in zip(data.drops.item.tolist(), data.drops.picked, data.drops.position, strict=True):
        decisions[row] = _Decision(None, Picked(picked), int(position))
    return decisions


def _decide_classes(
    lines: list[ReviewLine],
    data: LabelledTexts,
    classes: list[str],
    source: str,
    accept_ids: bool,
    recode: Recode | None,
) -> _Outcome:
    """Turn the lines of one review into a decision for each row, where a label is one of `classes` or a new class."""
    labelled = [line._replace(label=as_class_name(line.label, data)) for line in lines if line.label]
    named, classes = with_class_names(labelled, classes, source, accept_ids)
    junk = [line for line in lines if line.is_junk]
    decisions = {}
    for row, line in lines_by_row(named + junk, data, source, recode).items():
        decisions[row] = _Decision(None if line.is_junk else line.label, line.picked, line.position)
    return _Outcome(decisions, classes, data.task)


def _decide_lists(
    lines: list[ReviewLine],
    data: LabelledTexts,
    task: ListTask,
    classes: list[str],
    source: str,
    accept_ids: bool,
    recode: Recode | None,
) -> _Outcome:
    """Turn the lines of one review into a decision for each row, where a label is a list of tags or spans."""
    by_row = lines_by_row(lines, data, source, recode)
    written = {row: line.label for row, line in by_row.items() if not line.is_junk}
    lists, classes = read_lists(written, task, classes, source, accept_ids)
    decisions = {row: _Decision(lists.get(row), line.picked, line.position) for row, line in by_row.items()}
    return _Outcome(decisions, classes, task.with_reviewed_spans(written))


def _require_no_typos(data: LabelledTexts, known_classes: list[str], classes: list[str], source: str) -> None:
    """Refuse a class, tag or type of entity that the reviews added to `classes` if it is nearly a known one."""
    known = data.task.kinds(known_classes)
    new = [kind for kind in data.task.kinds(classes) if kind not in known]
    require_no_typos(new, known, data.task.kinds_named(data.allowed_classes), source)


def _merged(
    earlier: Mapping[int, _Decision], later: Mapping[int, _Decision], marked_rows: Collection[int], source: str
) -> dict[int, _Decision]:
    """Return both sets of decisions, with the `later` label wherever they differ. A notice names those rows.

    A second look does not change how a row of the queue was picked. Nor does it for one of the `marked_rows`, which
    `clean` has given its right label already, so that in a sample it would hide an error.
    """
    changed = sorted(row for row in later if row in earlier and earlier[row].label != later[row].label)
    if changed:
        logger.warning(
            f"{source} differs from an earlier review on {counted(len(changed), 'row')}, and replaces it there: "
            f"{listed(changed, 5)} (counted from 0)."
        )
    merged = dict(earlier)
    for row, decision in later.items():
        keeps_pick = row in earlier and (earlier[row].position > 0 or row in marked_rows)
        merged[row] = earlier[row]._replace(label=decision.label) if keeps_pick else decision
    return merged


def _with_decisions(data: LabelledTexts, decisions: Mapping[int, _Decision]) -> LabelledTexts:
    """Return the data with just these decisions as its reviews and its junk, and with any class that they add."""
    in_order = sorted(decisions.items())
    labelled = {row: decision for row, decision in in_order if decision.label is not None}
    junk = {row: decision for row, decision in in_order if decision.label is None}
    labels = [decision.label for decision in labelled.values()]
    new = sorted(_classes_in(labels) - set(data.classes))
    if new:
        logger.warning(
            f"The reviews add the class {listed(new)}, which no given label has. If that is a typing mistake, correct "
            "it."
        )
        data = data.with_classes(new)
    if junk and set(np.flatnonzero(data.is_labelled).tolist()) <= junk.keys():
        raise InputError("The reviews drop every labelled row. Under 'drop', mark only the rows that are junk.")
    task, items = data.task.select(_integers(labelled))
    reviews = Reviews(
        item=items,
        label=task.item_classes(labels, data.classes),
        picked=task.for_items(_integers(decision.picked for decision in labelled.values())),
        position=task.for_items(_integers(decision.position for decision in labelled.values())),
    )
    drops = Reviews(
        item=_integers(junk),
        label=np.full(len(junk), -1, dtype=np.int64),
        picked=_integers(decision.picked for decision in junk.values()),
        position=_integers(decision.position for decision in junk.values()),
    )
    return replace(data, reviews=reviews, drops=drops)


def _integers(values: Iterable[int]) -> np.ndarray:
    """Return the values as an array of 64-bit integers, even if there are none."""
    return np.fromiter(values, dtype=np.int64)
