"""The lists of tags that reviewers write."""

import json
from collections.abc import Mapping

from hf_lld.errors import InputError
from hf_lld.io.table_writing import unescape_formula
from hf_lld.labels.classes import label_ids
from hf_lld.labels.list_task import ListTask
from hf_lld.labels.review_lines import Line
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import listed


def written_list(text: str, row: int, data: LabelledTexts, names: list[str]) -> list[str]:
    """A cell of a reviewed file as a row's label."""
    assert isinstance(data.task, ListTask)
    return data.task.row_label(unescape_formula(text), row, names)


def with_class_lists(
    lines: Mapping[int, Line], data: LabelledTexts, names: list[str], source: str, accept_ids: bool
) -> dict[int, Line]:
    """Write each row's label as JSON, in the spelling of the classes. `names` gains the classes that are new."""
    spelled = {}
    for row, line in lines.items():
        try:
            label = written_list(line.label, row, data, names)
        except InputError as error:
            raise InputError(f"The label of row {row} in {source} cannot be read. {error}") from None
        if new := [name for name, found in zip(label, label_ids(label, names), strict=True) if found < 0]:
            if accept_ids or any(name.isdecimal() > any(map(str.isdecimal, names)) for name in new):
                raise InputError(f"{source} gives row {row} the tag {listed(new)}. Use those of {listed(names)}.")
            names[:] = data.task.class_order([*names, *new])
        spelled[row] = line._replace(label=json.dumps(label, ensure_ascii=False))
    return spelled
