"""Turn the labels that a reviewer wrote into the data's class names, or into new classes."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.table_writing import unescape_formula
from hf_lld.labels.classes import label_ids, marks_no_label, unknown_labels
from hf_lld.labels.kinds.lists import ListTask
from hf_lld.labels.reviews.lines import ReviewLine
from hf_lld.labels.reviews.spreadsheets import number_or_nan
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

# Only the same signs on both sides are decoration, since A* and C# are classes of their own.
_DECORATED = re.compile(r"""([*_`"']*)(.+?)\.?\1\.?""")


def as_class_name(label: str, data: LabelledTexts) -> str:
    """Return the class in a reviewer's one-hot list, if the data's labels are such lists. Any other is unchanged."""
    if data.one_hot is None:
        return label
    return data.one_hot.name_in(label) or label


def given_label_test(data: LabelledTexts) -> Callable[[str, int], bool]:
    """Return a function that tells whether a reviewed file's cell states the label that the data gives a row."""
    if isinstance(data.task, ListTask):
        return _given_list_test(data, data.task)

    @cache
    def class_id(label: str) -> int:
        """Return the id of the class that a reviewer's label names, or -1."""
        return _written_class_ids([as_class_name(label, data)], data.classes)[0]

    return lambda label, row: bool(class_id(label) == data.given[row])


def _given_list_test(data: LabelledTexts, task: ListTask) -> Callable[[str, int], bool]:
    """Return a function that tells whether a reviewed file's cell has just the tags or spans given for a row."""
    given = data.given_names

    def is_given(label: str, row: int) -> bool:
        """Return whether a written list equals the row's given one and moves no span. An unreadable one does not."""
        try:
            written = task.row_label(unescape_formula(label), row, data.classes) if label else None
            return given[row] == written and not task.moves_spans(label, row)
        except InputError:
            return False

    return is_given


def with_class_names(
    lines: Sequence[ReviewLine], classes: list[str], source: str, accept_ids: bool
) -> tuple[list[ReviewLine], list[str]]:
    """Spell each line's label as its class does. Return those lines, and the classes with any that they add.

    Lines with a label such as `NA` are left out. With `accept_ids`, a label may be a class id, and none may be new.
    """
    labels = [line.label for line in lines]
    ids = np.array(_written_class_ids(labels, classes), dtype=np.int64)
    if accept_ids:
        numbers = [str(class_id) for class_id in range(len(classes))]
        ids = np.where(ids >= 0, ids, label_ids(labels, numbers))
    unescaped = list(map(unescape_formula, labels))
    unknown = [label for label, class_id in zip(unescaped, ids, strict=True) if class_id < 0]
    missing = [label for label in unknown if marks_no_label(label)]
    if missing:
        logger.warning(
            f"{source} has {listed(set(missing))} for {counted(len(missing), 'row')}, so those rows do not count as "
            "reviewed."
        )
    new = [label for label in dict.fromkeys(unknown) if not marks_no_label(label)]
    if new:
        _check_new_classes(new, classes, source, accept_ids, knows_a_class=bool((ids >= 0).any()))
        classes = _with_new_classes(classes, new)
    ids = np.where(ids >= 0, ids, label_ids(unescaped, classes))
    named = [line._replace(label=classes[class_id]) for line, class_id in zip(lines, ids, strict=True) if class_id >= 0]
    return named, classes


def _with_new_classes(classes: list[str], labels: list[str]) -> list[str]:
    """Return the classes followed by the new `labels`. Of several spellings of one, only the first is added."""
    extended = list(classes)
    for label in labels:
        if unknown_labels([label], extended):
            # pandas writes 2 as 2.0 once a column has a blank.
            are_numbers = all(map(str.isdecimal, extended))
            extended.append(label.removesuffix(".0") if are_numbers else label)
    return extended


def _check_new_classes(new: list[str], classes: list[str], source: str, accept_ids: bool, knows_a_class: bool) -> None:
    """Refuse `new` labels that cannot be meant as new classes.

    Those are any that a model has no output for, question marks, ids among names, and a whole other set of names.
    `knows_a_class` says whether the file also has a label that is one of the `classes`.
    """
    if accept_ids:
        raise InputError(
            f"{source} has the label {listed(new)}, for which the model has no output. Use one of {listed(classes)}, "
            "or load the model with the new class in num_labels and id2label."
        )
    question_marks = [label for label in new if not label.strip("? ")]
    if question_marks:
        raise InputError(
            f"{source} has the label {listed(question_marks)}. Leave the cell blank if you are unsure. If a "
            "spreadsheet put question marks for letters, save the file as CSV UTF-8."
        )
    renames_all_classes = not knows_a_class and len(new) >= min(len(classes), 3)
    if _are_ids_among_names(new, classes) or renames_all_classes:
        raise InputError(f"{source} has the label {listed(new)}. Name the classes as the data does: {listed(classes)}.")


def _are_ids_among_names(new: Sequence[str], classes: Sequence[str]) -> bool:
    """Return whether some `new` label is a number, though none of the classes is."""
    return any(map(str.isdecimal, new)) and not any(map(str.isdecimal, classes))


def read_lists(
    texts: Mapping[int, str], task: ListTask, classes: list[str], source: str, accept_ids: bool
) -> tuple[dict[int, list[str]], list[str]]:
    """Read the tags or spans that a reviewer wrote for some rows. Return each row's list, and the classes they need.

    With `accept_ids` the classes are a model's outputs, so that a new one is refused.
    """
    lists = {}
    for row, text in texts.items():
        try:
            lists[row] = task.row_label(unescape_formula(text), row, classes)
        except InputError as error:
            raise InputError(f"The label of row {row} in {source} cannot be read. {error}") from None
        new = unknown_labels(lists[row], classes)
        if not new:
            continue
        if accept_ids or _are_ids_among_names(new, classes):
            raise InputError(f"{source} gives row {row} the tag {listed(new)}. Use those of {listed(classes)}.")
        classes = task.class_order([*classes, *new])
    return lists, classes


def _written_class_ids(labels: Sequence[str], classes: Sequence[str]) -> list[int]:
    """Return each label's class id, or -1, even if we escaped it, a spreadsheet wrote 01 as 1, or it is in bold."""
    distinct = list(set(labels))
    as_written = label_ids(distinct, classes)
    unescaped = label_ids(list(map(unescape_formula, distinct)), classes)
    id_of = {}
    for label, class_id in zip(distinct, np.maximum(as_written, unescaped).tolist(), strict=True):
        id_of[label] = class_id if class_id >= 0 else _id_of_altered_label(label, classes)
    return [id_of[label] for label in labels]


def _id_of_altered_label(label: str, classes: Sequence[str]) -> int:
    """Return the id of the one class that is the same number as a label, or that it is without decoration, or -1."""
    number = number_or_nan(label.replace(",", "."))
    same_number = [class_id for class_id, name in enumerate(classes) if number_or_nan(name) == number]
    if len(same_number) == 1:
        return same_number[0]
    decorated = _DECORATED.fullmatch(label.strip())
    if decorated:
        return int(label_ids([decorated[2]], classes)[0])
    return -1
