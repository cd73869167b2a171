"""Gather several annotators' answers, so that each text is one row with all of its answers."""

import logging
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.labels.annotations import Annotations, Crowd
from hf_lld.labels.copies import group_copies, normalise
from hf_lld.labels.reading.crowd_labels import CrowdLabels
from hf_lld.labels.reading.hierarchy import require_one_question
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

NAMELESS = "(no name)"
# With this many answers beside others', an annotator who never uses anyone else's class has other names for them.
_ANSWERS_TO_COMPARE = 20
# If more answers are overruled than this, and than a quarter of all, they are no changes of mind.
_FEW_SECOND_ANSWERS = 5


def gathered(
    rows: LabelledTexts, found: CrowdLabels, answer_rows: LabelledTexts, keys: Sequence[Hashable] | None, source: str
) -> LabelledTexts:
    """Return a row for each text, in the order in which they first occur, with all of its answers.

    Args:
        rows: The rows of the input, without labels.
        found: Who answered on which of them.
        answer_rows: A row for each of those answers, with its class and its typed label.
        keys: Values that are equal for the rows that are one text. Without them, each row is a text.
        source: The input's name, for messages.
    """
    assert answer_rows.typed_labels is not None
    classes = answer_rows.classes
    text_of_row = np.arange(len(rows)) if keys is None else _numbered(keys)
    _, first_rows = np.unique(text_of_row, return_index=True)
    _require_one_text_an_id(rows, first_rows[text_of_row], source)

    labelled = np.flatnonzero(answer_rows.given >= 0)
    names, annotators = _numbered_annotators([found.answers.annotator[answer] for answer in labelled.tolist()], source)
    row_of_answer = np.array(found.answers.row, dtype=np.int64)
    answers = Annotations(text_of_row[row_of_answer[labelled]], annotators, answer_rows.given[labelled])
    is_counted = _one_answer_an_annotator(answers, row_of_answer[labelled], names, classes, source)
    annotations = Annotations(answers.item[is_counted], answers.annotator[is_counted], answers.label[is_counted])
    if found.is_wide:
        require_one_question(annotations, names, classes, source)
    _require_common_classes(annotations, names, classes, source)

    # A text is shown by a row on which the majority's label was given, and has that label as it was typed there.
    winners = annotations.winners()
    winning_answers = labelled[is_counted][winners]
    shown_rows = first_rows.copy()
    typed: list[object] = [None] * len(first_rows)
    for text, answer in zip(annotations.item[winners].tolist(), winning_answers.tolist(), strict=True):
        shown_rows[text] = row_of_answer[answer]
        typed[text] = answer_rows.typed_labels[answer]
    return replace(
        rows.select(shown_rows),
        classes=classes,
        allowed_classes=answer_rows.allowed_classes,
        annotations=annotations,
        typed_labels=typed,
        crowd=Crowd(names, text_of_row, shown_rows, needs_label_column=not _has_a_label_cell_a_row(found)),
    )


def _has_a_label_cell_a_row(found: CrowdLabels) -> bool:
    """Return whether each row of the input has at most one answer, in a cell to which a label can be written back."""
    if found.is_long:
        return True
    return found.labels is not None and len(set(found.answers.row)) == len(found.answers.row)


def text_keys(rows: LabelledTexts, vectors: np.ndarray | None = None) -> Sequence[Hashable]:
    """Return a key for each row, which is equal for rows with the same texts, or without texts the same `vectors`.

    A row whose texts are blank, or that has neither, gets a key of its own.
    """
    if not rows.columns:
        if vectors is None or vectors.shape[:1] != (len(rows),):
            return range(len(rows))
        _, groups = group_copies(vector.tobytes() for vector in vectors)
        return groups.tolist()
    stripped_columns = [map(str.strip, column) for column in rows.columns.values()]
    return [texts if any(texts) else row for row, texts in enumerate(zip(*stripped_columns, strict=True))]


def first_differing_row(cells: Sequence[str], other_rows: np.ndarray) -> int | None:
    """Return the first row whose cell differs, beyond case and spacing, from that of its row in `other_rows`."""
    for row, (cell, other_row) in enumerate(zip(cells, other_rows.tolist(), strict=True)):
        other = cells[other_row]
        if cell != other and normalise(cell) != normalise(other):
            return row
    return None


def _require_one_text_an_id(rows: LabelledTexts, first_row_with_id: np.ndarray, source: str) -> None:
    """Refuse a row whose text differs from that of the first row with the same id."""
    for texts in rows.columns.values():
        row = first_differing_row(texts, first_row_with_id)
        if row is not None:
            raise InputError(
                f"Row {row} of {source} has the id of row {first_row_with_id[row]} (counted from 0), and another "
                "text. Name the column of the texts' ids with --id-column, or leave it out to match rows by their text."
            )


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Replace each key by a number from 0, in the order in which the distinct keys first occur."""
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def _numbered_annotators(typed_names: list[str], source: str) -> tuple[list[str], np.ndarray]:
    """Return the annotators' names in the order in which they first occur, and each answer's position among them.

    Names that differ only in case or spacing are one annotator, and so are all blank ones.
    """
    first_spellings: dict[str, str] = {}
    name_of = {}
    merged = []
    for typed in dict.fromkeys(typed_names):
        spelling = typed.strip() or NAMELESS
        name_of[typed] = first_spellings.setdefault(normalise(spelling), spelling)
        if name_of[typed] != spelling:
            merged.append(spelling)
    if merged:
        logger.warning(f"Merged annotators whose names differ only in case or spaces: {listed(merged)}.")
    nameless = [typed for typed in typed_names if not typed.strip()]
    if nameless:
        logger.warning(
            f"{source} names no annotator for {counted(len(nameless), 'answer')}. All such answers count as those of "
            f"{NAMELESS!r}."
        )
    return list(first_spellings.values()), _numbered(name_of[typed] for typed in typed_names)


def _require_common_classes(answers: Annotations, names: list[str], classes: list[str], source: str) -> None:
    """Refuse an annotator who gives several classes to texts that others label too, and shares no class with them.

    A model's `**good**` or a rule's `1`, beside people's `good`, would count as disagreement on every text.
    """
    # These two arrays list each distinct pair of an annotator and a class that they use.
    users, used_classes = np.divmod(np.unique(answers.annotator * len(classes) + answers.label), len(classes))
    is_shared_class = np.bincount(used_classes)[used_classes] > 1
    is_shared_text = np.bincount(answers.item)[answers.item] > 1
    class_counts = np.bincount(users, minlength=len(names))
    shared_class_counts = np.bincount(users[is_shared_class], minlength=len(names))
    shared_text_counts = np.bincount(answers.annotator[is_shared_text], minlength=len(names))
    is_apart = (class_counts > 1) & (shared_class_counts == 0) & (shared_text_counts >= _ANSWERS_TO_COMPARE)
    if not is_apart.any():
        return
    annotator = np.flatnonzero(is_apart)[-1]
    theirs = [classes[label] for label in np.unique(used_classes[users == annotator])]
    others = [classes[label] for label in np.unique(used_classes[users != annotator])]
    raise InputError(
        f"In {source}, {names[annotator]!r} answers {listed(theirs, 5)}, and the other annotators "
        f"{listed(others, 5)}. Give them the same class names, or name the classes with --classes."
    )


def _one_answer_an_annotator(
    answers: Annotations, rows: np.ndarray, names: list[str], classes: list[str], source: str
) -> np.ndarray:
    """Mark the answers that count, so that an annotator has one for a text. Where theirs differ, the later stands.

    `rows` has the row of the input on which each answer was given, for the notices.
    """
    last = _last_answers(answers, names)
    agrees_with_last = answers.label == answers.label[last]
    overruled = np.flatnonzero(~agrees_with_last)
    if len(overruled):
        earlier = overruled[0]
        later = last[earlier]
        problem = (
            f"Row {rows[later]} of {source} (counted from 0) is a second answer by "
            f"{names[answers.annotator[earlier]]!r} for one text: {classes[answers.label[later]]!r}, after "
            f"{classes[answers.label[earlier]]!r} on row {rows[earlier]} ({len(overruled):,} in all)."
        )
        advice = "If the texts only look alike, tell them apart with --id-column."
        if len(overruled) > max(_FEW_SECOND_ANSWERS, len(rows) / 4):
            raise InputError(f"{problem} Check --annotator-column, and that a text has one class. {advice}")
        logger.warning(f"{problem} The later ones count. {advice}")
    is_repeat = np.zeros(len(rows), dtype=bool)
    is_repeat[agrees_with_last] = pd.Series(last[agrees_with_last]).duplicated().to_numpy()
    if is_repeat.any():
        logger.warning(
            f"{source} repeats an annotator's answer for a text on row {listed(rows[is_repeat].tolist(), 5)} "
            "(counted from 0). Each counts once."
        )
    return agrees_with_last & ~is_repeat


def _last_answers(answers: Annotations, names: list[str]) -> np.ndarray:
    """Return for each answer the position of the last one by the same annotator for the same text.

    Answers without a name may well be by different people, so each of those is its own last one.
    """
    positions = np.arange(len(answers.item))
    text_annotator_pairs = answers.item * len(names) + answers.annotator
    last = pd.Series(positions).groupby(text_annotator_pairs).transform("max").to_numpy()
    is_nameless = np.array(names, dtype=object)[answers.annotator] == NAMELESS
    return np.where(is_nameless, positions, last)
