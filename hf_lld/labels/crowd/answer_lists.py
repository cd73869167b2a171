"""Answers that come as a list or a dict for each text."""

from collections.abc import Mapping, Sequence

from hf_lld.errors import InputError
from hf_lld.labels.answers import Answers
from hf_lld.labels.label_lists import items_of


def paired_answers(labels: Sequence[object], annotators: Sequence[object], source: str) -> Answers:
    """From each row's list of labels, and its list of who gave them."""
    found: list[tuple[int, object, object, None]] = []
    for row, cells in enumerate(zip(labels, annotators, strict=True)):
        said, names = ([cell] * bool(cell) if (items := items_of(cell)) is None else items for cell in cells)
        if len(said) != len(names):
            raise InputError(
                f"Row {row} of {source} has {len(said)} labels and {len(names)} annotators. Name one for each label."
            )
        found += [(row, name, label, None) for name, label in zip(names, said, strict=True)]
    return Answers.of(found)


def mapped_answers(labels: Sequence[object]) -> Answers | None:
    """From `{annotator: label}` for each row, if that is what the labels are."""
    rows = [(row, cell) for row, cell in enumerate(labels) if cell is not None]
    mappings = [(row, cell) for row, cell in rows if isinstance(cell, Mapping) and "choices" not in cell]
    if not mappings or len(mappings) < len(rows):
        return None
    return Answers.of([(row, name, label, None) for row, cell in mappings for name, label in cell.items()])


def holds_lists(cells: Sequence[object]) -> bool:
    return any(items_of(cell) is not None for cell in cells)
