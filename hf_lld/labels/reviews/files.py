"""Adding the labels that people have checked to the data."""

import json
import logging
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Union

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.decoding import EncodingError
from hf_lld.io.storage import PathLike
from hf_lld.io.table_writing import unescape_formula
from hf_lld.io.tables import Table, is_table, read_table, table_of
from hf_lld.labels.annotations import Picked, Reviews
from hf_lld.labels.classes import label_ids, marks_no_label, unknown_labels
from hf_lld.labels.kinds import iob
from hf_lld.labels.kinds.lists import ListTask
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.reviews.lines import OUR_COLUMNS, Line, Place, cells, lines_of_table, row_number
from hf_lld.labels.reviews.rows import (
    GONE,
    Recode,
    as_class_name,
    find_rows,
    given_label_test,
    has_text,
    written_class_ids,
)
from hf_lld.labels.reviews.slips import require_no_slips
from hf_lld.labels.task import RowLabel
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

if TYPE_CHECKING:
    from datasets import Dataset
    from transformers import PreTrainedTokenizerBase

logger = logging.getLogger(__name__)

OneReview = Union[PathLike, Mapping[int, object], pd.DataFrame, "Dataset"]
Reviewed = OneReview | Sequence[OneReview]


def with_reviews(
    data: LabelledTexts, reviewed: Reviewed | None, *, accept_ids: bool = False, recode: Recode | None = None
) -> LabelledTexts:
    """The data with some labels checked, and with any class that a reviewer added.

    Args:
        data: Rows whose own reviews stay, unless a new one differs. A row that their table marks as reviewed counts
            as checked by hand.
        reviewed: A reviewed file or table, `{row: label}`, or a list of those, in which the later wins.
        accept_ids: Whether the classes are a model's outputs. None can then be added, and a label may be a class id.
            An integer in a mapping always is.
        recode: What became of each text, if the data has them only as decoded tokens or cut short.
    """
    marked = _marked_lines(data)
    if reviewed is None and (not marked or len(data.reviews.item)):
        return data
    names = list(data.classes)
    if not data.task.marks_name:
        # A class that an earlier review added is in use, whatever it looks like.
        names += unknown_labels([line.label for line in marked.values()], names)
    first_names = list(names)
    decided = marked | _earlier_lines(data)
    for review in _each_review(reviewed):
        source, lines = _read(review, data, accept_ids, recode)
        if isinstance(data.task, ListTask):
            by_row = _by_row(lines, data, source, recode)
            written = {row: line.label for row, line in by_row.items() if line.label}
            by_row |= _with_class_lists({row: by_row[row] for row in written}, data.task, names, source, accept_ids)
            data = replace(data, task=data.task.with_reviews(written))
        else:
            labelled = [line._replace(label=as_class_name(line.label, data)) for line in lines if line.label]
            named = _with_class_names(labelled, names, source, accept_ids)
            by_row = _by_row(named + [line for line in lines if line.is_junk], data, source, recode)
        _require_no_slips(data, first_names, names, source)
        if changed := sorted(row for row, line in by_row.items() if decided.get(row, line).label != line.label):
            logger.warning(
                f"{source} differs from an earlier review on {counted(len(changed), 'row')}, and wins: "
                f"{listed(changed, 5)} (counted from 0)."
            )
        for row, line in by_row.items():
            # A second look does not change how the row was picked. A marked row already has its right label, so in a
            # sample it would hide an error.
            first = decided.get(row, line)
            keeps_pick = first.position or row in marked
            decided[row] = first._replace(label=line.label, is_junk=line.is_junk) if keeps_pick else line
    junk = [(row, -1, line.picked, line.position) for row, line in sorted(decided.items()) if line.is_junk]
    rows = np.array(sorted(row for row in decided if not decided[row].is_junk), dtype=np.int64)
    lines = [decided[row] for row in rows.tolist()]
    labels = [json.loads(line.label) if isinstance(data.task, ListTask) else line.label for line in lines]
    used = {name for label in labels for name in ([label] if isinstance(label, str) else label)}
    if new := sorted(used - set(data.classes)):
        logger.warning(
            f"The reviews add the class {listed(new)}, which no given label has. If it is a slip, correct it."
        )
        data = data.with_classes(new)
    task, items = data.task.select(rows)
    reviews = Reviews(
        item=items,
        label=task.item_classes(labels, data.classes),
        picked=task.for_items(np.array([line.picked for line in lines], dtype=np.int64)),
        position=task.for_items(np.array([line.position for line in lines], dtype=np.int64)),
    )
    if junk and set(np.flatnonzero(data.is_labelled).tolist()) <= {row for row, *_ in junk}:
        raise InputError("The reviews drop every labelled row. Under 'drop', mark only the rows that are junk.")
    return replace(data, reviews=reviews, drops=Reviews(*np.array(junk, dtype=np.int64).reshape(-1, 4).T))


def _each_review(reviewed: Reviewed | None) -> Sequence[object]:
    if reviewed is None:
        return []
    return reviewed if isinstance(reviewed, list | tuple) else [reviewed]


def _require_no_slips(data: LabelledTexts, before: list[str], names: list[str], source: str) -> None:
    """`names` are the classes from `before` the reviews, and those that they add."""
    known = data.task.kinds(before)
    allowed = list(data.allowed_classes)
    if isinstance(data.task, WordTask):
        allowed += [tag[2:] for tag in map(iob.any_spelling, allowed) if tag]
    require_no_slips([kind for kind in data.task.kinds(names) if kind not in known], known, allowed, source)


def _earlier_lines(data: LabelledTexts) -> dict[int, Line]:
    """Turn the reviews that the data already has back into the lines of a file."""
    rows, entries = np.unique(data.task.row_of(data.reviews.item), return_index=True)
    task, items = data.task.select(rows)
    labels = task.names(data.reviewed[items], data.classes)
    lines = {}
    for row, entry, label in zip(rows.tolist(), entries, labels, strict=True):
        picked = Picked(data.reviews.picked[entry])
        lines[row] = Line(Place(row), _as_written(label), picked, int(data.reviews.position[entry]))
    for row, picked, position in zip(data.drops.item.tolist(), data.drops.picked, data.drops.position, strict=True):
        lines[row] = Line(Place(row), "", Picked(picked), int(position), is_junk=True)
    return lines


def _as_written(label: RowLabel) -> str:
    """Write a row's label as a `Line` holds it: a class by its name, and a list as JSON."""
    return label if isinstance(label, str) else json.dumps(label, ensure_ascii=False)


def _marked_lines(data: LabelledTexts) -> dict[int, Line]:
    lines = {}
    for row, label in data.origin.marked_reviews.items() if data.origin else ():
        lines[row] = Line(Place(row), _as_written(label), Picked.HAND)
    return lines


def recoded(tokenizer: "PreTrainedTokenizerBase", text: str) -> str:
    """What decoding leaves of a text."""
    return tokenizer.decode(tokenizer(unescape_formula(text), verbose=False)["input_ids"], skip_special_tokens=True)


def _read(review: object, data: LabelledTexts, accept_ids: bool, recode: Recode | None) -> tuple[str, list[Line]]:
    """A name for messages, and the lines that hold a review."""
    if isinstance(review, Mapping) and not is_table(review):
        by_id: dict[object, str] = dict(enumerate(data.classes)) if accept_ids else {}
        lines = []
        for row, label in review.items():
            name = cell_text(by_id.get(label, label) if isinstance(label, Hashable) else label).strip()
            lines.append(Line(Place(row_number(cell_text(row), len(data), "reviewed")), name))
        return "reviewed", [line for line in lines if line.label]
    if isinstance(review, pd.DataFrame) or is_table(review):
        table = table_of(review, OUR_COLUMNS)
    elif isinstance(review, str | os.PathLike):
        table = _read_file(review, data)
    else:
        kinds = "a file's path, a dict {row: label}, a DataFrame, a Dataset, or a list of those"
        raise InputError(f"reviewed must be {kinds}; got {type(review).__name__}.")
    lines = lines_of_table(table, data)
    if cells(table, "reviewed_label") is None and any(line.label for line in lines):
        if cells(table, "suggested_label") or (cells(table, "score") and cells(table, "flagged")):
            return table.source, _edits(lines, table, data, recode)
        is_cleaned = cells(table, "score") and cells(table, "original_label")
        is_own_row = data.origin and cells(data.origin.table, "row") and all(cells(table, own) for own in data.columns)
        names_rows = cells(table, "row") and not is_own_row
        if is_cleaned or (len(lines) >= len(data) and not names_rows):
            raise InputError(
                f"{table.source} looks like the whole data, and would confirm every label in it. Keep only the rows "
                "that were checked, or put their right labels in a column 'reviewed_label'."
            )
        if 2 * len(lines) > len(data) and not names_rows:
            logger.warning(
                f"{table.source} has {len(lines):,} of the data's {len(data):,} rows, and all are taken as checked. "
                "If it is only an older copy of the data, leave it out."
            )
    elif cells(table, "suggested_label"):
        _report_unread_edits(
            [line.place for line in lines if not (line.label or line.is_junk)], data, table.source, recode
        )
    if not (lines := [line for line in lines if line.label or line.is_junk]):
        logger.warning(f"{table.source} has no reviewed label filled in. Write them under 'reviewed_label', and save.")
    return table.source, lines


def _read_file(path: PathLike, data: LabelledTexts) -> Table:
    """`--encoding` is first of all the data's, and the files that we write for review are UTF-8."""
    try:
        return read_table(path)
    except EncodingError:
        if data.origin is None or data.origin.options.encoding is None:
            raise
        return read_table(path, encoding=data.origin.options.encoding)


def _edits(lines: list[Line], table: Table, data: LabelledTexts, recode: Recode | None) -> list[Line]:
    """The lines of `issues.csv` whose label was changed. Nothing shows that the others were even read."""
    is_given, suggested = given_label_test(data), cells(table, "suggested_label") or [""] * len(lines)
    flagged = cells(table, "flagged") or [""] * len(lines)
    rows = find_rows([line.place._replace(given_label=line.label) for line in lines], data, recode)
    advice = "Put the right labels in a new column 'reviewed_label', or fill in queue.csv."
    edits = []
    for line, row, suggestion, flag in zip(lines, rows, suggested, flagged, strict=True):
        if row != GONE and line.is_junk:
            edits.append(line._replace(place=Place(row), picked=Picked.HAND))
        if row == GONE or _is_as_typed(line.label, data, row) or (data.is_labelled[row] and is_given(line.label, row)):
            continue
        # As it was written, a line's suggestion is the data's label just when the row is not flagged.
        if flag and data.is_labelled[row] and (flag.lower() == "true") == is_given(suggestion, row):
            raise InputError(
                f"{table.source} does not fit the data's label of row {row}, so its edits cannot be told. {advice}"
            )
        edits.append(line._replace(place=Place(row), picked=Picked.HAND))
    if not edits:
        raise InputError(f"{table.source} lists suspects, and nothing in its column 'label' was changed. {advice}")
    gone = f" Left out {counted(rows.count(GONE), 'line')} whose row is gone from the data." if GONE in rows else ""
    logger.warning(
        f"Read {counted(len(edits), 'change')} in the column 'label' of {table.source}. Its other lines are not taken "
        f"as checked. Changes to 'suggested_label' are not read.{gone}"
    )
    return edits


def _report_unread_edits(places: list[Place], data: LabelledTexts, source: str, recode: Recode | None) -> None:
    """Beside a column 'reviewed_label', another 'label' could as well mean that the data has changed since."""
    is_given = given_label_test(data)
    edited = [
        row
        for place, row in zip(places, find_rows(places, data, recode), strict=True)
        if row != GONE and not (_is_as_typed(place.given_label, data, row) or is_given(place.given_label, row))
    ]
    if edited:
        logger.warning(
            f"'label' in {source} is not the data's in {counted(len(edited), 'row')}: {listed(sorted(edited), 5)}. "
            "Changes to that column are not read. Write them under 'reviewed_label'."
        )


def _is_as_typed(label: str, data: LabelledTexts, row: int) -> bool:
    typed = "" if data.typed_labels is None else cell_text(data.typed_labels[row])
    return not label or unescape_formula(label) == typed.strip()


def _by_row(lines: list[Line], data: LabelledTexts, source: str, recode: Recode | None) -> dict[int, Line]:
    by_row: dict[int, Line] = {}
    gone = []
    for line, row in zip(lines, find_rows([line.place for line in lines], data, recode), strict=True):
        if row == GONE:
            gone.append(line.place.id or line.place.text or line.place.row)
        elif by_row.setdefault(row, line).label != line.label:
            first, second = (own.label or "drop" for own in (by_row[row], line))
            raise InputError(f"{source} gives row {row} both {first!r} and {second!r}. Keep one.")
    if gone and not by_row:
        raise InputError(
            f"None of the rows of {source} is in the data: {listed(gone, 3)}. Use the data it was made for."
        )
    if gone:
        logger.warning(
            f"Left out {counted(len(gone), 'review')} of {source} whose row is gone from the data: {listed(gone, 5)}."
        )
    changed = [line.place.id for row, line in by_row.items() if not has_text(data, row, line.place.text, recode)]
    if any(changed):
        logger.warning(
            f"The text has changed since {source} reviewed it for the id {listed(changed, 5)}. The review stands."
        )
    return by_row


def _with_class_names(lines: list[Line], names: list[str], source: str, accept_ids: bool) -> list[Line]:
    """Spell each label as its class does. `names` gains the classes that are new."""
    labels = [line.label for line in lines]
    found = np.array(written_class_ids(labels, names), dtype=np.int64)
    if accept_ids:
        found = np.where(found >= 0, found, label_ids(labels, [str(position) for position in range(len(names))]))
    unknown = [unescape_formula(label) for label, class_id in zip(labels, found, strict=True) if class_id < 0]
    if blanks := [label for label in unknown if marks_no_label(label)]:
        logger.warning(f"{source} has {listed(set(blanks))} for {counted(len(blanks), 'row')}: not taken as reviewed.")
    if new := [label for label in dict.fromkeys(unknown) if not marks_no_label(label)]:
        _check_new_classes(new, names, source, accept_ids, knows_a_class=bool((found >= 0).any()))
    for label in new:
        if label_ids([label], names)[0] < 0:
            # pandas writes 2 as 2.0 once a column has a blank.
            names.append(label.removesuffix(".0") if all(map(str.isdecimal, names)) else label)
    found = np.where(found >= 0, found, label_ids([unescape_formula(label) for label in labels], names))
    return [line._replace(label=names[class_id]) for line, class_id in zip(lines, found, strict=True) if class_id >= 0]


def _check_new_classes(new: list[str], names: list[str], source: str, accept_ids: bool, knows_a_class: bool) -> None:
    if accept_ids:
        raise InputError(
            f"{source} has the label {listed(new)}, for which the model has no output. Use one of {listed(names)}, "
            "or load the model with the new class in num_labels and id2label."
        )
    if marks := [label for label in new if not label.strip("? ")]:
        raise InputError(
            f"{source} has the label {listed(marks)}. Leave the cell blank if you are unsure. If a spreadsheet put "
            "question marks for letters, save the file as CSV UTF-8."
        )
    are_class_ids = any(map(str.isdecimal, new)) and not any(map(str.isdecimal, names))
    if are_class_ids or (not knows_a_class and len(new) >= min(len(names), 3)):
        raise InputError(f"{source} has the label {listed(new)}. Name the classes as the data does: {listed(names)}.")


def _with_class_lists(
    lines: Mapping[int, Line], task: ListTask, names: list[str], source: str, accept_ids: bool
) -> dict[int, Line]:
    """Write each row's label as JSON, in the spelling of the classes. `names` gains the classes that are new."""
    spelled = {}
    for row, line in lines.items():
        try:
            label = task.row_label(unescape_formula(line.label), row, names)
        except InputError as error:
            raise InputError(f"The label of row {row} in {source} cannot be read. {error}") from None
        if new := unknown_labels(label, names):
            if accept_ids or any(name.isdecimal() > any(map(str.isdecimal, names)) for name in new):
                raise InputError(f"{source} gives row {row} the tag {listed(new)}. Use those of {listed(names)}.")
            names[:] = task.class_order([*names, *new])
        spelled[row] = line._replace(label=json.dumps(label, ensure_ascii=False))
    return spelled
