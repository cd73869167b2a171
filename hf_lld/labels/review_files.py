"""Reading the labels that a person has checked."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text
from hf_lld.io.storage import PathLike
from hf_lld.io.table_writing import unescape_formula
from hf_lld.io.tables import read_table
from hf_lld.labels.classes import label_ids
from hf_lld.labels.copies import normalise
from hf_lld.labels.reviews import Reviews
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed

Reviewed = PathLike | Mapping[int, Any]


def with_reviews(
    data: LabelledTexts, reviewed: Reviewed | None, *, accept_ids: bool = False, tokenizer: Any = None
) -> LabelledTexts:
    """The data with some labels checked. A line with a blank label was not reviewed.

    Args:
        reviewed: A table with the columns `row`, `label` and optionally `text`, or `{row: label}`.
        accept_ids: Whether a label may also be a class id. An integer in a mapping then always is.
        tokenizer: The tokenizer that the texts were decoded with, if they are not the originals.
    """
    if reviewed is None:
        return data
    names, rows, texts = data.classes, len(data), data.texts if data.columns else None
    classes = np.full(rows, -1, dtype=np.int64)
    if isinstance(reviewed, Mapping) and accept_ids:
        by_id = dict(enumerate(names))
        reviewed = {row: by_id.get(label, label) for row, label in reviewed.items()}
    elif not isinstance(reviewed, Mapping | str | os.PathLike):
        raise InputError(f"reviewed must be a file's path or a dict {{row: label}}; got {type(reviewed).__name__}.")
    source = "reviewed" if isinstance(reviewed, Mapping) else str(reviewed)
    lines = [line for line in _lines(reviewed) if line[1].strip()]
    labels = [label for _, label, _ in lines]
    found = label_ids(labels, names)
    found = np.where(found >= 0, found, label_ids([unescape_formula(label) for label in labels], names))
    if accept_ids:
        found = np.where(found >= 0, found, label_ids(labels, [str(position) for position in range(len(names))]))

    for (number, label, text), class_id in zip(lines, found.tolist(), strict=True):
        digits = number.strip().removesuffix(".0")
        if not (digits.isdecimal() and len(digits) < 19 and int(digits) < rows):
            raise InputError(f"{source} names row {listed([number])}. The data's rows run from 0 to {rows - 1}.")
        row = int(digits)
        if class_id < 0:
            raise InputError(f"{source} gives row {row} the label {listed([label])}. Use one of {listed(names)}.")
        if text is not None and texts is not None and not _same_text(text, texts[row], tokenizer):
            raise InputError(
                f"{source} has {listed([text])} for row {row}, and the data has {listed([texts[row]])}. "
                "Use the data that was audited, with its rows in the same order."
            )
        if classes[row] not in (-1, class_id):
            raise InputError(f"{source} gives row {row} both {names[classes[row]]!r} and {label!r}. Keep one.")
        classes[row] = class_id
    return replace(data, reviews=Reviews.of_labels(classes))


def _lines(reviewed: Reviewed) -> list[tuple[str, str, str | None]]:
    if isinstance(reviewed, Mapping):
        return [(cell_text(row), cell_text(label), None) for row, label in reviewed.items()]
    table = read_table(reviewed)
    row, label, text = (table.find_column(name) for name in ("row", "label", "text"))
    if row is None or label is None:
        raise InputError(
            f"{reviewed} needs the columns 'row' and 'label', and has {listed(table.columns)}. "
            "Export it from the review queue of report.html."
        )
    texts = [None] * len(table) if text is None else table.columns[text]
    return list(zip(table.columns[row], table.columns[label], texts, strict=True))


def _same_text(reviewed: str, original: str, tokenizer: Any) -> bool:
    if tokenizer is not None and not _same_text(reviewed, original, None):
        token_ids = tokenizer(unescape_formula(reviewed), verbose=False)["input_ids"]
        decoded = normalise(tokenizer.decode(token_ids, skip_special_tokens=True))
        # The row may have been truncated, or joined with a second text.
        return decoded.startswith(normalise(original)) or decoded in normalise(original)
    # The page puts an apostrophe before a text that starts like a formula, and a spreadsheet may drop one.
    return normalise(original).lstrip("' ") == normalise(reviewed).lstrip("' ")
