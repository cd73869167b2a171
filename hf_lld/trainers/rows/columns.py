"""What a training set's other columns tell the audit."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import datasets

from hf_lld.distributed import is_main_process
from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values
from hf_lld.io.tables import Table
from hf_lld.labels.cleaned import LABEL_SOURCE, ORIGINAL_LABEL, LabelSource, cleaned_columns
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import with_second_opinion
from hf_lld.labels.texts import LabelledTexts, Origin
from hf_lld.trainers.rows.tokenized import TokenizedRows
from hf_lld.wording import counted

logger = logging.getLogger(__name__)


def class_titles(rows: TokenizedRows) -> dict[str, str]:
    """Map outputs that the model only numbers to their names in the dataset's `ClassLabel`, if it has one."""
    features = getattr(rows.dataset, "features", None) or {}
    titles = getattr(features.get("label", features.get("labels")), "names", [])
    if rows.names != [str(position) for position in range(len(titles))]:
        return {}
    return dict(zip(rows.names, titles, strict=True))


def with_marked_reviews(data: LabelledTexts, rows: TokenizedRows) -> LabelledTexts:
    """Note which labels of the `data` that was made of `rows` an earlier `clean` marked as reviewed, to keep them."""
    if not isinstance(rows.dataset, datasets.Dataset):
        return data
    dataset = rows.dataset.with_format(None)
    names = [name for name in dataset.column_names if name.endswith((LABEL_SOURCE, ORIGINAL_LABEL))]
    if not names:
        return data
    table = Table("The dataset", {name: [cell_text(cell) for cell in dataset[name][:]] for name in names})
    column = cleaned_columns(table).source
    if column is None:
        return data
    marked = {
        row: label
        for row, (label, source) in enumerate(zip(data.given_names, table.columns[column], strict=True))
        if label is not None and source.strip().lower() == LabelSource.REVIEWED
    }
    if not marked:
        return data
    if is_main_process():
        logger.warning(f"The column {column!r} marks {counted(len(marked), 'label')} as reviewed. Each is kept.")
    return replace(data, origin=Origin(table, None, ReadingOptions(), is_stored=False, marked_reviews=marked))


def with_opinions(data: LabelledTexts, rows: TokenizedRows, opinions: str | Sequence[object]) -> LabelledTexts:
    """Add a second opinion to the `data` that was made of `rows`. It is a column's name, or a class for each row."""
    if isinstance(opinions, str):
        try:
            opinions = [row[opinions] for row in islice(rows.dataset, len(rows))]  # type: ignore[call-overload]
        except (KeyError, TypeError):
            raise InputError(f"The train_dataset has no column {opinions!r}. Keep it, or pass a list.") from None
    name_of_title = {title: name for name, title in class_titles(rows).items()}
    cells = [name_of_title.get(cell, cell) if isinstance(cell, str) else cell for cell in plain_values(opinions)]
    return with_second_opinion(data, cells, rows.names)
