"""What a training set's other columns tell the audit."""

from collections.abc import Sequence
from itertools import islice

from hf_lld.errors import InputError
from hf_lld.io.cells import plain_values
from hf_lld.labels.reading.tables import with_second_opinion
from hf_lld.labels.texts import LabelledTexts
from hf_lld.trainers.rows.tokenized import TokenizedRows


def class_titles(rows: TokenizedRows) -> dict[str, str]:
    """Map outputs that the model only numbers to their names in the dataset's `ClassLabel`, if it has one."""
    features = getattr(rows.dataset, "features", None) or {}
    titles = getattr(features.get("label", features.get("labels")), "names", [])
    if rows.names != [str(position) for position in range(len(titles))]:
        return {}
    return dict(zip(rows.names, titles, strict=True))


def with_opinions(data: LabelledTexts, rows: TokenizedRows, opinions: str | Sequence[object]) -> LabelledTexts:
    """Add a second opinion to the `data` that was made of `rows`. It is a column's name, or a class for each row."""
    if isinstance(opinions, str):
        try:
            opinions = [row[opinions] for row in islice(rows.dataset, len(rows))]  # type: ignore[call-overload]
        except (KeyError, TypeError):
            raise InputError(f"train_dataset has no column {opinions!r}. Keep it, or pass a list.") from None
    name_of_title = {title: name for name, title in class_titles(rows).items()}
    cells = [name_of_title.get(cell, cell) if isinstance(cell, str) else cell for cell in plain_values(opinions)]
    return with_second_opinion(data, cells, rows.names)
