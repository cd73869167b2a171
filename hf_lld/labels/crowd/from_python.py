"""The forms in which `audit_labels` takes several annotators' answers, other than in a table."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values, text_column
from hf_lld.io.tables import Table
from hf_lld.labels.answers import Answers, LabelField
from hf_lld.labels.crowd.answer_lists import holds_lists, mapped_answers, paired_answers
from hf_lld.labels.crowd.columns import CrowdLabels, are_annotators, column_answers, lists_refused
from hf_lld.labels.fields import Field
from hf_lld.labels.label_lists import has_several
from hf_lld.labels.options import ReadingOptions
from hf_lld.wording import listed


def crowd_in(
    labels: Iterable[object], annotators: Iterable[object] | None, options: ReadingOptions
) -> tuple[int, CrowdLabels] | None:
    """The number of rows and their answers, if `labels` are those of several annotators."""
    names = None if annotators is None else plain_values(annotators)
    if isinstance(labels, pd.DataFrame | Mapping):
        if absent := [name for name in names or () if name not in labels]:
            raise InputError(f"labels has no column {listed(absent)}. Its columns are {listed(labels, 30)}.")
        return _columns(
            {cell_text(name): labels[name] for name in (labels if names is None else names)}, names, options
        )
    if names is None and isinstance(labels, np.ndarray) and labels.ndim == 2 and pd.isna(labels).any():
        names = list(range(labels.shape[1]))
    cells = plain_values(labels)
    if names is None:
        answers = mapped_answers(cells)
        return None if answers is None else (len(cells), CrowdLabels(answers))
    if not holds_lists(names) and all(isinstance(cell, list | tuple) and len(cell) == len(names) for cell in cells):
        return _columns(dict(zip(map(cell_text, names), zip(*cells, strict=True), strict=False)), names, options)
    if len(names) != len(cells):
        raise InputError(
            f"Got {len(cells):,} labels and {len(names):,} annotators. Say who gave each label, or pass a row of "
            "labels for each text and a name for each of their columns."
        )
    if holds_lists(names):
        found = CrowdLabels(paired_answers(cells, names, "labels"))
    else:
        found = CrowdLabels(Answers(range(len(cells)), list(map(cell_text, names)), cells), is_long=True)
    if options.label_separator or has_several(found.answers.label):
        raise lists_refused()
    return len(cells), found


def _columns(
    columns: Mapping[str, Iterable[object]], names: list[object] | None, options: ReadingOptions
) -> tuple[int, CrowdLabels]:
    table = Table("labels", {name: text_column(plain_values(column)) for name, column in columns.items()})
    if len(set(map(len, table.columns.values()))) != 1 or len(columns) < len(names or ()):
        raise InputError("Each annotator needs a name of their own, and a label or None for each text.")
    fields = [LabelField(Field(name)) for name in table.columns]
    if names is None and not are_annotators(table, fields, options):
        raise InputError(
            "The columns of labels may be tags. If they are annotators, name them in annotators=. If they are tags, "
            "pass one table with the texts, and name them in label_column=."
        )
    return len(table), CrowdLabels(column_answers(table, fields, options))
