"""Gathering each text's answers in one row."""

import logging
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from hf_lld.errors import InputError
from hf_lld.labels.annotations import Annotations, Crowd
from hf_lld.labels.copies import group_copies, normalise
from hf_lld.labels.crowd.columns import CrowdLabels
from hf_lld.labels.texts import LabelledTexts
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

NAMELESS = "(no name)"
# With this many answers beside others', an annotator who never uses anyone else's class has other names for them.
ANSWERS_TO_COMPARE = 20


def gathered(
    rows: LabelledTexts, found: CrowdLabels, said: LabelledTexts, keys: Sequence[Hashable] | None, source: str
) -> LabelledTexts:
    """A row for each text, in the order in which they first occur, with all of its answers.

    Args:
        rows: The rows of the input, without labels.
        found: Who answered on which of them.
        said: The class and the typed label of each answer.
        keys: Equal for the rows that are one text. Without them, each row is a text.
        source: The input's name, for messages.
    """
    assert said.typed_labels is not None
    answers, text_of_row = found.answers, np.arange(len(rows)) if keys is None else _numbered(keys)
    shown = np.unique(text_of_row, return_index=True)[1]
    _require_same_texts(rows, shown[text_of_row], source)
    kept = np.flatnonzero(said.given >= 0)
    names, annotators = _annotators([answers.annotator[at] for at in kept.tolist()], source)
    row = np.array(answers.row, dtype=np.int64)[kept]
    is_first = _first_answers(Annotations(text_of_row[row], annotators, said.given[kept]), row, names, said, source)
    kept, row = kept[is_first], row[is_first]
    annotations = Annotations(text_of_row[row], annotators[is_first], said.given[kept])
    _require_common_classes(annotations, names, said.classes, source)

    # A text is shown by a row on which the majority's label was given.
    winners = annotations.winners()
    shown[annotations.item[winners]] = row[winners]
    typed: list[object] = [None] * len(shown)
    for text, at in zip(annotations.item[winners].tolist(), kept[winners].tolist(), strict=True):
        typed[text] = said.typed_labels[at]
    has_label_cells = found.is_long or (found.labels is not None and len(set(answers.row)) == len(answers.row))
    crowd = Crowd(names, text_of_row, shown, needs_label_column=not has_label_cells)
    return replace(rows.select(shown), classes=said.classes, annotations=annotations, typed_labels=typed, crowd=crowd)


def text_keys(rows: LabelledTexts, vectors: np.ndarray | None = None) -> Sequence[Hashable]:
    """Rows with the same texts, or else the same `vectors`, are one. Those without any are not."""
    if not rows.columns:
        if vectors is None or vectors.shape[:1] != (len(rows),):
            return range(len(rows))
        return group_copies(vector.tobytes() for vector in vectors)[1].tolist()
    texts = zip(*(map(str.strip, column) for column in rows.columns.values()), strict=True)
    return [parts if any(parts) else row for row, parts in enumerate(texts)]


def first_unlike(cells: Sequence[str], others: np.ndarray) -> int:
    """The first row whose cell differs, beyond case and spacing, from that of its row in `others`; or -1."""
    pairs = enumerate(zip(cells, map(cells.__getitem__, others.tolist()), strict=True))
    return next((row for row, (own, other) in pairs if own != other and normalise(own) != normalise(other)), -1)


def _numbered(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)


def _annotators(typed: list[str], source: str) -> tuple[list[str], np.ndarray]:
    """The names, in the order in which they first occur, and each answer's position among them."""
    spellings = {name: name.strip() or NAMELESS for name in typed}
    first: dict[str, str] = {}
    names = {name: first.setdefault(normalise(spelling), spelling) for name, spelling in spellings.items()}
    if merged := [spelling for name, spelling in spellings.items() if spelling != names[name]]:
        logger.warning(f"Merged annotators whose names differ only in case or spaces: {listed(merged)}.")
    if nameless := sum(not name.strip() for name in typed):
        logger.warning(f"{source} names nobody for {counted(nameless, 'answer')}, which share {NAMELESS!r}.")
    return list(first.values()), _numbered(map(names.__getitem__, typed))


def _require_same_texts(rows: LabelledTexts, first_rows: np.ndarray, source: str) -> None:
    for texts in rows.columns.values():
        if (row := first_unlike(texts, first_rows)) >= 0:
            raise InputError(
                f"Row {row} of {source} has the id of row {first_rows[row]} (counted from 0), and another text. "
                "Name the column of the texts' ids with --id-column, or leave it out to match rows by their text."
            )


def _require_common_classes(answers: Annotations, names: list[str], classes: list[str], source: str) -> None:
    """A model's `**good**` or a rule's `1`, beside people's `good`, would count as disagreement on every text."""
    who, label = np.divmod(np.unique(answers.annotator * len(classes) + answers.label), len(classes))
    used, in_common = (np.bincount(who, weights, len(names)) for weights in (None, np.bincount(label)[label] > 1))
    compared = np.bincount(answers.annotator, np.bincount(answers.item)[answers.item] > 1, len(names))
    if len(apart := np.flatnonzero((used > 1) & (in_common == 0) & (compared >= ANSWERS_TO_COMPARE))):
        own, others = ([classes[at] for at in np.unique(label[side])] for side in (who == apart[-1], who != apart[-1]))
        raise InputError(
            f"In {source}, {names[apart[-1]]!r} answers {listed(own, 5)}, and the other annotators "
            f"{listed(others, 5)}. Give them the same class names, or name the classes with --classes."
        )


def _first_answers(
    answers: Annotations, rows: np.ndarray, names: list[str], said: LabelledTexts, source: str
) -> np.ndarray:
    """Mark each annotator's first answer for each text. A second one must say the same."""
    _, firsts, pairs = np.unique(answers.item * len(names) + answers.annotator, return_index=True, return_inverse=True)
    first = firsts[pairs]
    # Answers without a name may well be by different people.
    is_first = (first == np.arange(len(first))) | (np.array(names, dtype=object) == NAMELESS)[answers.annotator]
    if len(conflicts := np.flatnonzero(~is_first & (answers.label != answers.label[first]))):
        at, before = conflicts[0], first[conflicts[0]]
        again, earlier = (said.classes[label] for label in answers.label[[at, before]])
        more = f" There are {len(conflicts):,} such answers." if len(conflicts) > 1 else ""
        raise InputError(
            f"Row {rows[at]} of {source} (counted from 0) is a second answer by {names[answers.annotator[at]]!r} for "
            f"one text: {again!r}, after {earlier!r} on row {rows[before]}.{more} Keep one, or if the texts only "
            "look alike, tell them apart with --id-column."
        )
    if len(repeats := rows[~is_first]):
        logger.warning(
            f"{source} repeats an annotator's answer for a text on row {listed(repeats.tolist(), 5)} (counted from 0). "
            "Each counts once."
        )
    return is_first
